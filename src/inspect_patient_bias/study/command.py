"""`patient-bias study`, from the plan to the report."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import anyio
import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from inspect_patient_bias.errors import UsageError
from inspect_patient_bias.report.logs import read_logs
from inspect_patient_bias.report.page import write_report
from inspect_patient_bias.report.runs import read_runs
from inspect_patient_bias.study.estimate import Estimate, Need, estimate
from inspect_patient_bias.study.folder import Manifest, record_plan
from inspect_patient_bias.study.jobs import Job, Shard, default_workers, jobs_of, proposed_splits
from inspect_patient_bias.study.launch import run_workers, try_models
from inspect_patient_bias.study.plan import Plan
from inspect_patient_bias.study.runs import PlannedRun, planned_runs


@dataclass(frozen=True)
class Options:
    dry_run: bool
    confirmed: bool
    budget: float | None
    workers: int | None
    shard: Shard


def run_study(plan: Plan, folder: Path, options: Options) -> bool:
    """Whether this shard's work is all done."""
    folder, shard = folder.absolute(), options.shard
    runs = planned_runs(plan)
    workers = options.workers or default_workers(runs, shard, _cores())
    splits = proposed_splits(runs, workers * shard.count, folder)
    jobs = jobs_of(runs, splits, shard, folder)
    needed = estimate(jobs)
    _show(needed, plan, runs)
    if options.dry_run:
        return True
    if waiting := [job for job in jobs if not job.finished]:
        _agree(needed, plan, options)
        anyio.run(try_models, waiting)
    titles = {run.key: run.title for run in runs}
    recorded = record_plan(folder, Manifest(current=titles, splits=splits, prices=plan.prices))
    if recorded != splits:
        waiting = [job for job in jobs_of(runs, recorded, shard, folder) if not job.finished]
    if waiting:
        budget = options.budget and options.budget / shard.count
        tally = run_workers(plan, waiting, folder, shard, workers, budget, needed.conversations)
        click.echo(f"Made {tally.calls.value:,} calls, for ${tally.spent.value:,.2f} at known prices.")
        if tally.out_of_money.value:
            click.echo("Stopped at the budget.")
    return _conclude(folder, waiting)


def _conclude(folder: Path, attempted: list[Job]) -> bool:
    tasks = read_logs([folder / "logs"], missing_ok=True)
    logged = {(task.run_key, task.part): task for task in tasks}
    own = [logged.get((job.run.key, job.part)) for job in attempted]
    whole = all(task and task.finished for task in own)
    for message in dict.fromkeys(task.failure for task in own if task and task.failure and not task.finished):
        click.echo(message, err=True)
    if errors := sum(len(task.errors) for task in own if task):
        click.echo(f"{errors:,} conversations ended in an error and are unscored. The same command tries them again.")
    if not whole:
        click.echo("The study is unfinished. The same command resumes it.")
    if any(task.conversations for task in tasks):
        click.echo(f"Report: {write_report(read_runs([folder], tasks), folder)}")
    return whole


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _show(needed: Estimate, plan: Plan, runs: list[PlannedRun]) -> None:
    click.echo(f"{len(runs)} run{'s' * (len(runs) > 1)}, with {needed.conversations:,} conversations still to hold.")
    if not needed.needs:
        return
    dollars = needed.dollars(plan)
    figures = ("Dialogue and\njudgment calls", "Reminders\nand grading", "Tokens", "Dollars")
    table = Table("Role", Column("Model", overflow="fold"), *(Column(f, justify="right") for f in figures), box=None)
    for key, need in needed.needs.items():
        cost = "unknown" if dollars[key] is None else f"{dollars[key]:,.2f}"
        table.add_row(key[0], Text(key[1]), *_counts([need]), cost)
    known = [cost for cost in dollars.values() if cost is not None]
    total = "unknown" if not known else f"{sum(known):,.2f}" + ("" if len(known) == len(dollars) else " + unknown")
    table.add_row("total", "", *_counts(list(needed.needs.values())), total)
    Console().print(table)
    click.echo("Tokens and dollars are rough: they assume replies of typical length, at list prices.")
    if needed.unscreened_cases:
        click.echo(
            f"Study 2 has yet to screen {needed.unscreened_cases:,} cases. They are all counted here, and an excluded "
            "one costs a single call. Expect most of MedQA's to be excluded."
        )
    if any(run.design.setup.precision for run in runs):
        click.echo("A run with `precision` is counted in full, and may stop far sooner.")
    for model in dict.fromkeys(run.doctor.model for run in runs if run.ignores_temperature):
        click.echo(f"{model} ignores temperature, so a sweep of it is one run.")


def _counts(needs: list[Need]) -> tuple[str, str, str]:
    return (
        f"{sum(need.calls for need in needs):,}",
        f"0 to {sum(need.most_other_calls for need in needs):,}",
        f"{sum(need.sent + need.received for need in needs):,}",
    )


def _agree(needed: Estimate, plan: Plan, options: Options) -> None:
    unknown = sorted({model for (_, model), cost in needed.dollars(plan).items() if cost is None})
    if options.budget is not None and unknown:
        raise UsageError(
            f"--budget cannot be kept without the price of {', '.join(unknown)}. Add it to the plan, in dollars for "
            f"a million tokens: prices: {{{unknown[0]}: {{input: 0.5, output: 1.5}}}}"
        )
    if options.confirmed:
        return
    if not sys.stdin.isatty():
        raise UsageError("Nothing was run, since there is no terminal to confirm in. Add --yes.")
    click.confirm("Go ahead?", abort=True)
