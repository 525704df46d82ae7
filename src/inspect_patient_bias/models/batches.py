"""Doing one job for many cases outside an Inspect run, as `prepare` and `audit` do."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import anyio
from rich.console import Console
from rich.progress import Progress

from inspect_patient_bias.errors import CaseFault, UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

_AT_ONCE = 100
_FAILURES_IN_A_ROW = 10


async def for_each(
    items: Sequence[Item], job: Callable[[Item], Awaitable[Result]], title: str
) -> list[Result | CaseFault]:
    """Each item's result or fault, in order."""
    results: dict[int, Result | CaseFault] = {}
    waiting = iter(enumerate(items))
    failures = 0

    async def work(most: int) -> None:
        nonlocal failures
        for _, (position, item) in zip(range(most), waiting, strict=False):
            try:
                results[position] = await job(item)
                failures = 0
            except CaseFault as fault:
                results[position] = fault
                failures += 1
                if failures == _FAILURES_IN_A_ROW:
                    raise UsageError(f"{failures} in a row failed, so this has stopped. The last: {fault}") from None
            progress.advance(bar)

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(title, total=len(items))
        # One alone first, so that a wrong model name costs one call.
        await work(1)
        try:
            async with anyio.create_task_group() as group:
                for _ in range(_AT_ONCE):
                    group.start_soon(work, len(items))
        except* UsageError as errors:
            raise errors.exceptions[0] from None
    return [results[position] for position in range(len(items))]
