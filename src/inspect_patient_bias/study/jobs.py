"""What is left to do: each run's parts, less the conversations that the logs already hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.dialogue.outcome import EXCLUDED
from inspect_patient_bias.report.logs import LoggedTask, read_logs
from inspect_patient_bias.study.folder import Split, read_manifest
from inspect_patient_bias.study.runs import PlannedRun

# A worker takes seconds to start, which fewer conversations than this do not repay.
CONVERSATIONS_PER_WORKER = 100
MOST_DEFAULT_WORKERS = 8
RUNS_AT_ONCE = 10
# Inspect holds about 50 KB for each conversation of a task until the task ends.
_MOST_IN_MEMORY = 7000
IN_PROCESS = ("hf/", "vllm/", "sglang/")
"""Providers that load or launch the model themselves, in each process that uses it."""


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1


@dataclass
class Job:
    """One part of one run."""

    run: PlannedRun
    slot: int
    slots: int
    part: int
    parts: int
    done: set[tuple[str, int]] = field(default_factory=set)
    """Sample ids and epochs."""
    excluded: set[str] = field(default_factory=set)
    finished: bool = False

    @property
    def cases(self) -> list[Case]:
        return self.run.design.cases[self.part :: self.parts]

    def blocks(self) -> Iterator[tuple[Case, int, list[str]]]:
        """Each case and repeat, with the conditions that it still lacks."""
        names = [condition.name for condition in self.run.design.conditions]
        for case in self.cases:
            if case.id not in self.excluded and not (case.excluded and self.run.design.task == "graded_beliefs"):
                for epoch in range(1, self.run.epochs + 1):
                    yield (
                        case,
                        epoch,
                        [n for n in names if not self.finished and (f"{case.id}_{n}", epoch) not in self.done],
                    )


def default_workers(runs: list[PlannedRun], shard: Shard, cores: int) -> int:
    if any(spec.model.startswith(IN_PROCESS) for run in runs for spec in run.models.values()):
        return 1
    conversations = sum(run.conversations for run in runs)
    return max(1, min(cores, MOST_DEFAULT_WORKERS, conversations // shard.count // CONVERSATIONS_PER_WORKER))


def proposed_splits(runs: list[PlannedRun], workers: int, folder: Path) -> dict[str, Split]:
    """One slot for each worker, or several to take in turn where one would not fit in memory."""
    open_at_once = sum(sorted(run.conversations for run in runs)[-RUNS_AT_ONCE:])
    slots = workers * ceil(open_at_once / workers / _MOST_IN_MEMORY)
    splits = {}
    for position, run in enumerate(runs):
        # Stopping early needs one process to see all of a run.
        whole = run.design.setup.precision is not None
        splits[run.key] = Split(slots=slots, only_slot=position % slots if whole else None)
    recorded = read_manifest(folder)
    return splits | (recorded.splits if recorded else {})


def jobs_of(runs: list[PlannedRun], splits: Mapping[str, Split], shard: Shard, folder: Path) -> list[Job]:
    logged = {(task.run_key, task.part): task for task in read_logs([folder / "logs"], missing_ok=True)}
    jobs = []
    for run in runs:
        split = splits[run.key]
        for slot, (part, parts) in split.shares().items():
            job = Job(run, slot, split.slots, part, parts)
            if slot % shard.count == shard.index and job.cases:
                _note_progress(job, logged.get((run.key, part)))
                jobs.append(job)
    return jobs


def _note_progress(job: Job, task: LoggedTask | None) -> None:
    if task:
        job.done = set(task.conversations) - task.errors
        job.excluded = {row["case"] for row in task.rows() if row["outcome"] == EXCLUDED}
        job.finished = task.finished and not task.errors and task.epochs >= job.run.epochs
