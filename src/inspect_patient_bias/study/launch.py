"""Trying each model once, starting the workers, and watching them."""

import multiprocessing
import signal
import sys
import time
from multiprocessing.connection import wait
from pathlib import Path

import anyio
from inspect_ai.model import ChatMessageUser, GenerateConfig, Model
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from inspect_patient_bias.errors import BrokenOff, CallFailed, UsageError
from inspect_patient_bias.models.calls import generate
from inspect_patient_bias.prompts import prompt
from inspect_patient_bias.study.jobs import IN_PROCESS, Job, Shard
from inspect_patient_bias.study.meter import Tally
from inspect_patient_bias.study.plan import Plan
from inspect_patient_bias.study.worker import work

_SECONDS_BETWEEN_LINES = 10


async def try_models(jobs: list[Job]) -> None:
    """One short call to each, so that a wrong name or key shows before any conversation is paid for."""
    specs = {
        (spec.model, spec.base_url): (role, spec)
        for job in jobs
        for role, spec in reversed(job.run.models.items())
        if not spec.model.startswith(IN_PROCESS)
    }
    models = [(role, spec.connect(role, GenerateConfig(), memoize=False)) for role, spec in specs.values()]
    failures: list[UsageError] = []

    async def try_one(role: str, model: Model) -> None:
        brief = GenerateConfig(max_tokens=16, max_retries=2, attempt_timeout=120, batch=False)
        try:
            async with model:
                await generate(role, model, [ChatMessageUser(content=prompt("doctor/availability"))], brief)
        except BrokenOff:
            return
        except CallFailed as fault:
            failures.append(UsageError(f"The {role}'s model does not answer: {fault}. Check its name and address."))
        except UsageError as error:
            failures.append(error)

    async with anyio.create_task_group() as group:
        for role, model in models:
            group.start_soon(try_one, role, model)
    if failures:
        raise UsageError("\n".join(failure.message for failure in failures))


def can_fork() -> bool:
    """A fork starts in a moment where a new interpreter takes seconds. It is safe on Linux without torch's threads."""
    return sys.platform == "linux" and "torch" not in sys.modules


def run_workers(
    plan: Plan, jobs: list[Job], folder: Path, shard: Shard, workers: int, budget: float | None, conversations: int
) -> Tally:
    context = multiprocessing.get_context("fork") if can_fork() else multiprocessing.get_context("spawn")
    tally = Tally(context, budget)
    slots = sorted({(job.slots, job.slot) for job in jobs})
    workers = min(workers, len(slots))
    processes = []
    for number in range(workers):
        own = [job for job in jobs if (job.slots, job.slot) in slots[number::workers]]
        processes.append(context.Process(target=work, args=(plan, own, folder, tally, workers * shard.count)))
        processes[-1].start()

    console = Console(stderr=True)
    told = False

    def stop(*_: object) -> None:
        nonlocal told
        for process in processes if told else ():
            process.kill()
        told = tally.halted.value = True

    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeRemainingColumn())
    try:
        with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
            bar = progress.add_task("", total=conversations)
            printed = 0.0
            while running := [process.sentinel for process in processes if process.is_alive()]:
                wait(running, timeout=0.25)
                if any(process.exitcode for process in processes):
                    # A dead worker's conversations will never finish, and the others may be waiting on them.
                    tally.halted.value = True
                state = f"conversations, {tally.calls.value:,} calls, ${tally.spent.value:,.2f} at known prices"
                state += ". Finishing those under way; Ctrl-C again drops them" if told else ""
                finished = min(tally.finished.value, conversations)
                progress.update(bar, completed=finished, description=state)
                if not console.is_terminal and time.monotonic() > printed + _SECONDS_BETWEEN_LINES:
                    printed = time.monotonic()
                    print(f"{finished}/{conversations} {state}", file=sys.stderr, flush=True)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return tally
