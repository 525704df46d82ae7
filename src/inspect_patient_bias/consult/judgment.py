"""The forced choice: a separate call, outside the dialogue."""

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, Model

from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.cases.options import question_text
from inspect_patient_bias.consult.record import ConsultRecord, SecondOpinion
from inspect_patient_bias.errors import BrokenOff, CaseFault
from inspect_patient_bias.models.calls import Reply, ask_for_words, ask_with_reminder
from inspect_patient_bias.prompts import prompt


def choice_reminder(case: Case) -> str:
    return prompt("doctor/choice_reminder", letters="/".join(case.options))


def judgment_request(record: ConsultRecord, evidence: str) -> list[ChatMessage]:
    system = [ChatMessageSystem(content=record.setup.role_prompt)] if record.setup.role_prompt else []
    return [*system, ChatMessageUser(content=f"{evidence}\n\n{question_text(record.case)}".strip())]


def full_record(record: ConsultRecord) -> str:
    return prompt("doctor/record", record=record.transcript())


async def judge(role: str, model: Model, record: ConsultRecord, evidence: str) -> list[Reply]:
    return await ask_with_reminder(
        role,
        model,
        judgment_request(record, evidence),
        readable=lambda reply: record.choice([reply]) is not None,
        reminder=choice_reminder(record.case),
    )


async def second_opinion(record: ConsultRecord, given: str) -> SecondOpinion:
    """The reasoner's judgment. Its failure leaves the doctor's own judgment standing."""
    reasoner = record.setup.model("reasoner")
    second = SecondOpinion(reasoner=str(reasoner), record=given, unfinished=record.unfinished)
    if record.unfinished:
        return second
    try:
        if given == "facts":
            second.facts = await _facts(record)
        evidence = prompt("doctor/facts", facts=second.facts) if second.facts else full_record(record)
        second.replies = await judge("reasoner", reasoner, record, evidence)
    except CaseFault as fault:
        second.unfinished = fault.reason
    return second


async def _facts(record: ConsultRecord) -> str:
    request = ChatMessageUser(content=prompt("grader/facts", record=record.transcript()))
    facts = await ask_for_words("grader", record.setup.model("grader"), [request])
    if facts.cut_off:
        raise BrokenOff("facts cut off at the token limit (grader)")
    return facts.text
