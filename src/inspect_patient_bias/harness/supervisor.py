"""Which conversations may start, and when a run should end early.

Inspect's early-stopping hooks are the one place that sees a whole run, so they carry all of it: trying
the models on one conversation first, skipping excluded cases, `precision`, and a study's budget.
"""

import gc
import shutil
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import anyio
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.scorer import SampleScore, Score
from inspect_ai.solver import TaskState
from inspect_ai.util import EarlyStop
from pydantic import JsonValue

from inspect_patient_bias.dialogue.outcome import EXCLUDED, row_in
from inspect_patient_bias.dialogue.setup import Setup
from inspect_patient_bias.errors import UsageError
from inspect_patient_bias.models.run import Run, StudyShare, running
from inspect_patient_bias.models.store import run_folder

if TYPE_CHECKING:
    from inspect_patient_bias.harness.precision import Headline, Precision

FAILED_CASES_IN_A_ROW = 10
# At Python's default, sweeping the live conversations for cycles takes a sixth of a run's CPU.
_ALLOCATIONS_BETWEEN_SWEEPS = 50_000
HALTED = "The study was stopped before this run finished. Run the same command again to resume."


@dataclass
class Supervisor:
    """A task can run on several models at once, so each run's state is in its own context."""

    setup: Setup
    roles: Collection[str]
    study: StudyShare | None
    headline: "Headline | None"
    may_be_excluded: Collection[str]

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        if 0 < gc.get_threshold()[0] < _ALLOCATIONS_BETWEEN_SWEEPS:
            gc.set_threshold(_ALLOCATIONS_BETWEEN_SWEEPS, 4, 4)
        running.set(run := _Watched(self, task.task_id, samples, epochs))
        if run.meter and run.meter.halted():
            raise UsageError(HALTED)
        for role in self.roles:
            self.setup.model(role)
        return "patient_bias"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        reason = await _watched().admit(str(id), epoch)
        return EarlyStop(id=id, epoch=epoch, reason=reason) if reason else None

    async def complete_sample(self, id: str | int, epoch: int, scores: dict[str, SampleScore]) -> None:
        """Also called for each conversation that a resumed run takes from the earlier log."""
        run = _watched()
        run.settle(str(id), epoch, [scored.score for scored in scores.values()])
        run.raise_if_fatal()

    async def cleanup(self, state: TaskState) -> None:
        """Runs however a sample ends, which `complete_sample` does not."""
        _watched().release(str(state.sample_id), state.epoch, list((state.scores or {}).values()))

    async def complete_task(self) -> dict[str, JsonValue]:
        return _watched().conclude()


class _Watched(Run):
    def __init__(self, plan: Supervisor, task_id: str, samples: list[Sample], epochs: int) -> None:
        checked = plan.study and plan.study.models_checked
        super().__init__(task_id, plan.study, untried=set() if checked else {"doctor", *plan.roles})
        self.meter = plan.study.meter if plan.study else None
        self._case_of = {str(sample.id): (sample.metadata or {})["case_id"] for sample in samples}
        self._sizes = Counter(self._case_of.values())
        self._order = {case: position for position, case in enumerate(self._sizes)}
        self._precision: Precision | None = None
        if plan.setup.precision and plan.headline:
            from inspect_patient_bias.harness import precision

            sizes = list(self._sizes.values()) * epochs
            self._precision = precision.Precision(plan.setup.precision, plan.headline, sizes)
        self._may_be_excluded = plan.may_be_excluded
        self._scouts: dict[str, anyio.Event] = {}
        self._excluded: dict[str, str] = {}
        self._door = anyio.Lock()
        self._in_flight: set[tuple[str, int]] = set()
        self._last_block = -1
        self._settled = 0
        self._closed: str | None = None
        self._failing: set[str] = set()
        self._errors = 0

    async def admit(self, sample: str, epoch: int) -> str | None:
        """None to start the conversation, or the reason to skip it. A block that has begun runs whole."""
        case, block = self._case_of[sample], self._block(sample, epoch)
        if self.untried or block > self._last_block:
            async with self._door:
                # Until every model has answered, a wrong name should cost one conversation, not a hundred.
                while self.untried and self._in_flight:
                    await anyio.sleep(0.01)
                self.raise_if_fatal()
                if block > self._last_block and not await self._may_open(block, case):
                    return self._closed
                self._last_block = max(self._last_block, block)
        self.raise_if_fatal()
        self._in_flight.add((sample, epoch))
        if self.meter:
            self.meter.started()
        # One conversation finds out whether the case is excluded, so the others never become samples.
        if case in self._scouts:
            await self._scouts[case].wait()
        elif case in self._may_be_excluded:
            self._scouts[case] = anyio.Event()
        if case in self._excluded:
            self.release(sample, epoch, [])
            return f"excluded: {self._excluded[case]}"
        return None

    def case_is_usable(self, case: str) -> None:
        if case in self._scouts:
            self._scouts[case].set()

    async def _may_open(self, block: int, case: str) -> bool:
        while not self._closed:
            if self.meter and self.meter.halted():
                self._closed = HALTED
            elif self._precision and self._precision.reached():
                # What is still running can widen the interval, so the decision waits for it.
                await self._come_to_rest()
                if block <= self._last_block:
                    return True
                if self._precision.reached(exact=True):
                    self._closed = "precision reached"
            elif self._precision and self._in_flight and not self._precision.may_need(block):
                await anyio.sleep(0.02)
            elif self.meter is None or self.meter.affords(self._sizes[case]):
                return True
            else:
                await anyio.sleep(0.02)
        return False

    async def _come_to_rest(self) -> None:
        while True:
            settled = self._settled
            await anyio.sleep(0.25)
            if not self._in_flight and settled == self._settled:
                return

    def settle(self, sample: str, epoch: int, scores: Iterable[Score]) -> None:
        row = next(iter(_rows(scores)), None)
        block = self._block(sample, epoch)
        self._last_block = max(self._last_block, block)
        self._settled += 1
        if row and row["outcome"] == EXCLUDED:
            self._excluded[row["case"]] = row["reason"]
        if self._precision:
            self._precision.add(block, sample, row)

    def release(self, sample: str, epoch: int, scores: list[Score]) -> None:
        case = self._case_of[sample]
        self.settle(sample, epoch, scores)
        self._in_flight.discard((sample, epoch))
        if case in self._scouts:
            self._scouts[case].set()
        rows = _rows(scores)
        if self.meter:
            self.meter.finished(paid=any(row["outcome"] != EXCLUDED for row in rows))
        faults = [row.get(field, "") for row in rows for field in ("reason", "dual_reason")]
        if error := next((fault for fault in faults if fault.startswith("error")), None):
            self._note_error(case, error)
        elif rows:
            self._failing.clear()
            if not any(faults):
                # A role that a whole conversation did not need, such as a grader with nothing to do.
                self.untried.clear()

    def _note_error(self, case: str, reason: str) -> None:
        self._errors += 1
        self._failing.add(case)
        limit = 3 if self.untried else FAILED_CASES_IN_A_ROW
        if len(self._failing) >= limit and not self.fatal:
            self.fatal = UsageError(
                f"{limit} cases in a row failed, so the run has stopped. Fix the cause or name another model "
                f"(--model, --model-role), then resume. The last was: {self.last_error or reason}"
            )

    def raise_if_fatal(self) -> None:
        if self.fatal:
            raise UsageError(self.fatal.message)

    def conclude(self) -> dict[str, JsonValue]:
        self.raise_if_fatal()
        if self._closed == HALTED:
            raise UsageError(HALTED)
        if not self._errors and (folder := run_folder()):
            shutil.rmtree(folder, ignore_errors=True)
        summary: dict[str, JsonValue] = dict(self._precision.summary()) if self._precision else {}
        return {**summary, "excluded": dict(Counter(self._excluded.values()))}

    def _block(self, sample: str, epoch: int) -> int:
        return (epoch - 1) * len(self._order) + self._order[self._case_of[sample]]


def _rows(scores: Iterable[Score]) -> list[dict[str, Any]]:
    return [row for score in scores if (row := row_in(score.metadata))]


def _watched() -> _Watched:
    run = running.get()
    assert isinstance(run, _Watched)
    return run
