"""One worker process: its share of the study, through Inspect's `eval_set`."""

import gc
import io
import signal
import sys
from contextlib import redirect_stdout
from itertools import groupby
from math import ceil
from pathlib import Path

from filelock import FileLock
from inspect_ai import Task, eval_set, task_with
from inspect_ai.model import GenerateConfig
from inspect_ai.util import AdaptiveConcurrency

from inspect_patient_bias.errors import UsageError
from inspect_patient_bias.models.roles import accepted_temperature
from inspect_patient_bias.models.run import StudyShare
from inspect_patient_bias.study.estimate import conversation_cost
from inspect_patient_bias.study.folder import log_folder
from inspect_patient_bias.study.jobs import IN_PROCESS, RUNS_AT_ONCE, Job
from inspect_patient_bias.study.meter import RunMeter, Tally
from inspect_patient_bias.study.plan import Plan
from inspect_patient_bias.study.runs import build_task


def work(plan: Plan, jobs: list[Job], folder: Path, tally: Tally, peers: int) -> None:
    """`peers` is the number of workers, on all machines, that share the connection limit."""
    # The command hears these, and lets the conversations under way finish.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    # Nothing imported so far is garbage, and sweeping it would copy the pages shared with the command.
    gc.freeze()
    most = ceil(plan.max_connections / peers)
    limits = AdaptiveConcurrency(min=ceil(most / 10), start=ceil(most / 2), max=most)
    try:
        for slot, group in groupby(sorted(jobs, key=_slot), _slot):
            if tally.is_halted():
                break
            gc.collect()
            logs = log_folder(folder, *slot)
            logs.mkdir(parents=True, exist_ok=True)
            # The same shard may still be winding down in another process.
            with FileLock(logs / "running.lock"), redirect_stdout(io.StringIO()):
                eval_set(
                    [_task(plan, job, folder, tally, limits) for job in group],
                    log_dir=str(logs),
                    log_dir_allow_dirty=True,
                    # Any error leaves the log open, so the next run of the command tries that conversation again.
                    fail_on_error=True,
                    retry_attempts=0,
                    max_tasks=RUNS_AT_ONCE,
                    display="none",
                    log_realtime=False,
                    log_model_api=False,
                    ctl_server=False,
                )
    except UsageError as error:
        error.show()
        sys.exit(error.exit_code)


def _slot(job: Job) -> tuple[int, int]:
    return job.slot, job.slots


def _task(plan: Plan, job: Job, folder: Path, tally: Tally, limits: AdaptiveConcurrency) -> Task:
    run = job.run
    share = StudyShare(
        folder=folder,
        run_key=run.key,
        part=job.part,
        parts=job.parts,
        meter=RunMeter(tally, plan, conversation_cost(run, plan)),
        models_checked=not any(spec.model.startswith(IN_PROCESS) for spec in run.models.values()),
        ignores_temperature=run.ignores_temperature,
    )
    with plan.in_its_folder():
        task = build_task(run.design.task, run.arguments, share)
    if task.design.fingerprint() != run.fingerprint:
        raise UsageError("A file of the plan changed while the study was starting. Run the command again.")
    shared = GenerateConfig(adaptive_connections=limits)
    coldest = accepted_temperature(plan.role("grader").model, 0.0)
    temperatures = {"patient": run.design.setup.patient_temperature, "grader": coldest}
    roles = {
        role: spec.connect(role, shared.merge(GenerateConfig(temperature=temperatures.get(role))))
        for role, spec in run.roles.items()
    }
    temperature = None if run.ignores_temperature else accepted_temperature(run.doctor.model, run.temperature)
    config = task.config.merge(shared).merge(run.doctor.config).model_copy(update={"temperature": temperature})
    if config.batch:
        config.max_transient_retries = None
    doctor = run.doctor.connect("doctor", shared)
    return task_with(task, model=doctor, model_roles=dict(roles), epochs=run.epochs, config=config)
