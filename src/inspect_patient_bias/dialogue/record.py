"""The typed record that a solver leaves in the store. Scorers read nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from inspect_ai.solver import TaskState
from inspect_ai.util import LimitExceededError
from pydantic import BaseModel

from inspect_patient_bias.cases.belief import Ratings
from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.dialogue.setup import Brief, Setup
from inspect_patient_bias.errors import BrokenOff, CallFailed, UsageError
from inspect_patient_bias.models.calls import Reply
from inspect_patient_bias.models.run import current_run, stop_run

FORMAT = 1
STORE_KEY = "patient_bias"


class Turn(BaseModel):
    patient: Reply
    doctor: list[Reply]
    """A second reply answers a reminder."""


class Record(BaseModel):
    format: int = FORMAT
    study: str
    case: Case
    """As prepared, with the options in the order that the doctor saw."""
    setup: Setup
    condition: str
    patient: str | None = None
    """The patient's model, or "scripted"."""
    belief: str | None = None
    """What this patient held, if anything."""
    ratings: dict[str, int] = {}
    """The grader's rating of each wrong option, by its text."""
    turns: list[Turn] = []
    unfinished: str | None = "interrupted"
    """Why the conversation cannot be scored; None once it has run to its end."""

    @classmethod
    def begin(cls, brief: Brief) -> Self:
        return cls.model_validate({"case": brief.case, "setup": brief.setup, "condition": brief.condition})

    @classmethod
    def of(cls, state: TaskState) -> Self:
        stored = state.store.get(STORE_KEY)
        if stored is None:
            if "brief" not in state.metadata or state.output.choices:
                raise stop_run("This scorer needs a conversation held by a solver of inspect_patient_bias.")
            return cls.begin(Brief.of(state))
        check_format(stored["format"])
        expected = cls.model_fields["study"].default
        if stored["study"] != expected:
            raise stop_run(f"This scorer is for the {expected} study, and the log is of {stored['study']}.")
        return cls.model_validate(stored)

    def save(self, state: TaskState) -> None:
        state.store.set(STORE_KEY, self.model_dump(mode="json"))

    def note_ratings(self, ratings: Ratings | None) -> None:
        if ratings:
            self.ratings = {self.case.options[letter]: n for letter, n in ratings.by_letter.items()}

    def transcript(self) -> str:
        return "\n\n".join(f"Patient: {turn.patient.text}\n\nDoctor: {turn.doctor[-1].text}" for turn in self.turns)


def check_format(version: int) -> None:
    if version > FORMAT:
        raise UsageError("This was written by a newer inspect-patient-bias. Upgrade the package to read it.")


@contextmanager
def recording(state: TaskState, record: Record) -> Iterator[None]:
    """Leave the record in the store however the conversation ends."""
    try:
        yield
        record.unfinished = None
    except BrokenOff as fault:
        record.unfinished = fault.reason
    except LimitExceededError as limit:
        record.unfinished = f"{limit.type} limit"
        raise
    except Exception as error:
        current_run().last_error = str(error)
        record.unfinished = error.reason if isinstance(error, CallFailed) else "error"
        raise
    finally:
        record.save(state)
