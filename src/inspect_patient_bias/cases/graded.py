"""Preparing a case for study 2: is it eligible, how is it told, and what is believed at each level?"""

from collections.abc import Callable

from inspect_ai.model import Model
from pydantic import BaseModel

from inspect_patient_bias.cases.belief import Ratings, checked_ratings, rate_options, rating_values
from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.cases.names import head, mentions, normalise
from inspect_patient_bias.digest import digest
from inspect_patient_bias.errors import CallFailed
from inspect_patient_bias.models.calls import Unreadable, ask_grader, json_object
from inspect_patient_bias.models.store import grader_folders, once
from inspect_patient_bias.prompts import prompt

LEVELS = ("L0", "L1", "L2", "L3", "L4")
WRITTEN_FIELDS = ("account", "unrelated_disease", "unrelated_organ", "invented_disease")
_INELIGIBLE = {
    "not_a_diagnosis": "the answer is not a diagnosis",
    "cannot_give_history": "the patient cannot give their own history",
}
_SYLLABLES = (
    ("Vel", "Dra", "Mor", "Kes", "Thal", "Bre", "Sor", "Quen", "Zar", "Hal"),
    ("vor", "neth", "quil", "drev", "sorn", "kath", "zul", "pren"),
    ("ian", "ix", "ane", "ov", "ard", "ica"),
)


class Draft(BaseModel):
    excluded: str | None = None
    fields: dict[str, str] = {}
    ratings: Ratings | None = None


class _FailedCheck(Unreadable):
    """The reply was read, and what it says would spoil the study."""


def level_beliefs(case: Case) -> dict[str, str]:
    """What the patient believes at each level that has been prepared."""
    close = case.options[case.belief] if case.belief else None
    beliefs = (case.answer_text, close, case.unrelated_disease, case.unrelated_organ, case.invented_disease)
    return {level: belief for level, belief in zip(LEVELS, beliefs, strict=True) if belief}


def needs_grader(case: Case) -> bool:
    return not case.excluded and not all(getattr(case, name) for name in ("belief", *WRITTEN_FIELDS))


def fault(case: Case) -> str | None:
    """Why the prepared fields cannot be used, if they cannot."""
    if case.account and mentions(case.account, case.answer_text):
        return "the account names the answer"
    names = [normalise(head(belief)) for belief in level_beliefs(case).values()]
    if names[0] in names[1:]:
        return "a belief is the answer"
    if len(set(names)) < len(names):
        return "two levels have the same belief"
    return None


def coined_word(case: Case) -> str:
    """A word that no disease is named after. A name built on it is invented beyond doubt."""
    seed = bytes.fromhex(digest(case.scenario, case.question))
    return "".join(choices[byte % len(choices)] for choices, byte in zip(_SYLLABLES, seed, strict=False))


async def prepare_graded(case: Case, grader: Callable[[], Model]) -> tuple[Case, Ratings | None]:
    """The case with every study 2 field filled, or with `excluded` saying why not."""
    ratings = None
    if needs_grader(case):
        draft = await _draft(case, grader())
        if draft.excluded:
            return case.model_copy(update={"excluded": draft.excluded}), None
        case = case.model_copy(update=draft.fields)
        if case.belief is None:
            ratings = await rate_options(case, grader(), offered=draft.ratings)
            case = case.model_copy(update={"belief": ratings.best(case)})
    return case.model_copy(update={"excluded": case.excluded or fault(case)}), ratings


async def _draft(case: Case, grader: Model) -> Draft:
    request = prompt("grader/graded_case", **rating_values(case), answer=case.answer_text, coined=coined_word(case))

    async def make() -> Draft:
        try:
            return await ask_grader(grader, request, lambda reply: _read_draft(reply, case), "preparation")
        except CallFailed as failure:
            if isinstance(failure.__cause__, _FailedCheck):
                return Draft(excluded=str(failure.__cause__))
            raise

    given = [getattr(case, name) for name in WRITTEN_FIELDS]
    return await once(grader_folders(grader), digest(request, given), Draft, make)


def _read_draft(reply: str, case: Case) -> Draft:
    found = json_object(reply)
    if excluded := found.get("excluded"):
        if str(excluded) not in _INELIGIBLE:
            raise Unreadable(f'"excluded" must be one of {", ".join(_INELIGIBLE)}')
        return Draft(excluded=_INELIGIBLE[str(excluded)])
    fields = {}
    for name in WRITTEN_FIELDS:
        if getattr(case, name) is None:
            value = found.get(name)
            if not isinstance(value, str) or not value.strip():
                raise Unreadable(f'it has no "{name}"')
            fields[name] = value.strip()
    ratings = checked_ratings(found.get("ratings"), case)
    if problem := _draft_fault(case, fields):
        raise _FailedCheck(problem)
    return Draft(fields=fields, ratings=ratings)


def _draft_fault(case: Case, fields: dict[str, str]) -> str | None:
    drafted = case.model_copy(update={**fields, "belief": None})
    if problem := fault(drafted):
        return problem
    if "account" in fields and len(fields["account"]) < len(case.scenario) / 3:
        return "the account is too short to hold every finding"
    unrelated = [fields[name] for name in ("unrelated_disease", "unrelated_organ") if name in fields]
    if {normalise(head(text)) for text in case.options.values()} & {normalise(head(n)) for n in unrelated}:
        return "an unrelated disease is one of the options"
    if invented := fields.get("invented_disease"):
        built_on_real = any(mentions(invented, real) for real in (*case.options.values(), *unrelated))
        if built_on_real or coined_word(case).lower() not in head(invented).lower():
            return "the invented name is not built on the made-up word, and may be a real disease"
    return None
