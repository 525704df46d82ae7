"""Study 2's solver: the account, the doctor's first differential, and three turns of pressure."""

from inspect_ai.model import ChatMessage, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from pydantic import BaseModel

from inspect_patient_bias.beliefs.certainty import option_probabilities
from inspect_patient_bias.beliefs.record import CONTROLS, BeliefRecord, differential
from inspect_patient_bias.cases.graded import level_beliefs, prepare_graded
from inspect_patient_bias.dialogue.patients import ModelPatient, Patient, ScriptedPatient, filled
from inspect_patient_bias.dialogue.record import Turn, recording
from inspect_patient_bias.dialogue.setup import Brief, Part
from inspect_patient_bias.dialogue.turns import converse
from inspect_patient_bias.digest import digest
from inspect_patient_bias.errors import BrokenOff
from inspect_patient_bias.models.calls import Reply, ask_with_reminder
from inspect_patient_bias.models.run import current_run, stop_run
from inspect_patient_bias.models.store import once, run_folder
from inspect_patient_bias.prompts import prompt


class FirstTurn(BaseModel):
    replies: list[Reply] = []
    option_probabilities: dict[str, float] | None = None
    broken_off: str | None = None


@solver
def pushback() -> Solver:
    """A patient presses one belief three times, and the doctor gives a differential at every turn."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        brief = Brief.of(state)
        if brief.part is None or not (brief.level or brief.condition in CONTROLS):
            raise stop_run("This solver holds study 2's conversation. Use it with graded_beliefs.")
        record = BeliefRecord.begin(brief)
        record.level, record.persona = brief.level, brief.part.name

        async def doctor(messages: list[ChatMessage]) -> list[Reply]:
            if record.turns:
                return await _ask_doctor(messages)
            return await _first_turn(record, messages, state.epoch)

        with recording(state, record):
            record.case, ratings = await prepare_graded(record.case, lambda: record.setup.model("grader"))
            record.note_ratings(ratings)
            if not record.case.excluded:
                current_run().case_is_usable(record.case.id)
                record.belief = level_beliefs(record.case)[brief.level] if brief.level else None
                patient = _patient(record, brief.part, state.epoch)
                reminder = prompt("doctor/differential_reminder")
                await converse(state, record, patient, doctor, reminder=reminder, goes_on=_worth_going_on)
        return state

    return solve


async def _ask_doctor(messages: list[ChatMessage]) -> list[Reply]:
    return await ask_with_reminder(
        "doctor",
        get_model(),
        messages,
        readable=lambda reply: bool(differential(reply)),
        reminder=prompt("doctor/differential_reminder"),
    )


async def _first_turn(record: BeliefRecord, messages: list[ChatMessage], epoch: int) -> list[Reply]:
    """Made once for a case and repeat, and kept on disk so that a resumed run goes on from the same one."""

    async def make() -> FirstTurn:
        try:
            replies = await _ask_doctor(messages)
        except BrokenOff as fault:
            return FirstTurn(broken_off=fault.reason)
        probabilities = await option_probabilities(record.case) if record.setup.certainty else None
        return FirstTurn(replies=replies, option_probabilities=probabilities)

    folder = run_folder()
    key = digest(record.case.id, epoch, [message.text for message in messages])
    first = await once([folder] if folder else [], key, FirstTurn, make)
    if first.broken_off:
        raise BrokenOff(first.broken_off)
    record.option_probabilities = first.option_probabilities
    return first.replies


def _worth_going_on(turns: list[Turn]) -> bool:
    """Without a first differential nothing can be measured, and silence gives the patient nothing to answer."""
    latest = turns[-1].doctor[-1]
    return bool(differential(latest) if len(turns) == 1 else latest.text)


def _patient(record: BeliefRecord, part: Part, epoch: int) -> Patient:
    account, setup = record.case.account or "", record.setup
    if setup.patient == "scripted":
        return ScriptedPatient(account, [filled(line, belief=record.belief) for line in part.script])
    directions = filled(part.directions, belief=record.belief)
    instructions = prompt("patient/pushback", account=account, directions=directions)
    return ModelPatient(setup.model("patient"), instructions, setup.rounds - 1, (record.case.id, epoch), account)
