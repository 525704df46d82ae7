"""What the conversations of one running task share."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from inspect_ai.model import Model, ModelUsage

from inspect_patient_bias.errors import UsageError


class Meter(Protocol):
    """A study's count of what a run spends and finishes, and its say on whether more may start."""

    def spent(self, role: str, model: Model, usage: ModelUsage) -> None: ...

    def affords(self, conversations: int) -> bool: ...

    def started(self) -> None: ...

    def finished(self, *, paid: bool) -> None: ...

    def halted(self) -> bool: ...


@dataclass(frozen=True)
class StudyShare:
    """The part of a study that one task runs."""

    folder: Path
    """Where the study keeps what its runs share."""
    run_key: str = ""
    part: int = 0
    parts: int = 1
    meter: Meter | None = None
    models_checked: bool = False
    ignores_temperature: bool = False


@dataclass
class Run:
    task_id: str | None = None
    """Inspect keeps this id across retries of a task."""
    study: StudyShare | None = None
    untried: set[str] = field(default_factory=set)
    """Roles whose model has not answered yet."""
    answered: set[str] = field(default_factory=set)
    gives_probabilities: bool = True
    last_error: str = ""
    fatal: UsageError | None = None

    def case_is_usable(self, case: str) -> None:
        """Study 2 has prepared the case, and has not excluded it."""


running: ContextVar[Run | None] = ContextVar("patient_bias_run", default=None)


def current_run() -> Run:
    """The running task's state; outside a task (`inspect score`, `prepare`), one that nobody watches."""
    return running.get() or Run()


def stop_run(message: str) -> UsageError:
    """An error to raise that ends the whole run, not only the conversation that met it."""
    run = current_run()
    run.fatal = error = UsageError(message)
    return error
