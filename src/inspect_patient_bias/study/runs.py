"""The runs that a plan comes to: one task, on one model, at one setting."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from inspect_patient_bias.digest import digest
from inspect_patient_bias.errors import UsageError
from inspect_patient_bias.harness.assembly import Design, DesignedTask, as_part_of
from inspect_patient_bias.models.roles import is_default_provider
from inspect_patient_bias.models.run import StudyShare
from inspect_patient_bias.models.temperature import ignores_temperature
from inspect_patient_bias.study.plan import REASONER, TASKS, ModelSpec, Plan, RunSpec


@dataclass(frozen=True)
class PlannedRun:
    arguments: dict[str, Any]
    design: Design
    fingerprint: str
    doctor: ModelSpec
    roles: dict[str, ModelSpec]
    temperature: float
    ignores_temperature: bool
    epochs: int

    @property
    def key(self) -> str:
        """Changes with any prompt, case, setting or model. More repeats, or a server that moved, keep it."""
        models = {role: spec.identity for role, spec in self.models.items()}
        return digest(self.design.task, self.fingerprint, models, self.temperature)[:12]

    @property
    def models(self) -> dict[str, ModelSpec]:
        return {"doctor": self.doctor, **self.roles}

    @property
    def conversations(self) -> int:
        return len(self.design.cases) * len(self.design.conditions) * self.epochs

    @property
    def title(self) -> str:
        mitigation = self.design.settings.get("mitigation")
        parts = (self.design.task, self.doctor.model, Path(self.design.dataset).name, mitigation)
        return ", ".join([*filter(None, parts), f"temperature {self.temperature:g}"])


def build_task(task: str, arguments: dict[str, Any], share: StudyShare) -> DesignedTask:
    with as_part_of(share):
        built = TASKS[task](**arguments)
    assert isinstance(built, DesignedTask)
    return built


def planned_runs(plan: Plan) -> list[PlannedRun]:
    """Each distinct run once. Every argument and file is checked here, before any call."""
    designs: dict[str, tuple[Design, str]] = {}
    runs: dict[str, PlannedRun] = {}
    for spec in plan.runs:
        for doctor, (arguments, temperature) in product(spec.models or plan.models, _settings(spec)):
            doctor = plan.role(REASONER) if doctor.model == REASONER else doctor
            if (named := json.dumps([spec.task, arguments], sort_keys=True, default=str)) not in designs:
                with plan.in_its_folder():
                    design = _design(spec.task, arguments)
                designs[named] = design, design.fingerprint()
            design, fingerprint = designs[named]
            ignored = ignores_temperature(doctor.model, doctor.config)
            wanted = [temperature, doctor.config.temperature, design.temperature]
            run = PlannedRun(
                arguments=arguments,
                design=design,
                fingerprint=fingerprint,
                doctor=doctor.model_copy(update={"config": doctor.config.model_copy(update={"temperature": None})}),
                roles={role: _role(plan, role, design, doctor) for role in design.roles},
                temperature=design.temperature if ignored else next(t for t in wanted if t is not None),
                ignores_temperature=ignored,
                epochs=spec.epochs,
            )
            earlier = runs.setdefault(run.key, run)
            if earlier.doctor.base_url != run.doctor.base_url:
                raise UsageError(f"Two servers are both named {doctor.model}. Give each its own name.")
            runs[run.key] = replace(earlier, epochs=max(earlier.epochs, run.epochs))
    duals = [run for run in runs.values() if run.design.task == "dual_system"]
    return [run for run in runs.values() if not any(_is_baseline_of(run, dual) for dual in duals)]


def _design(task: str, arguments: dict[str, Any]) -> Design:
    # Only the design is wanted, so the task is built on one case.
    return build_task(task, arguments, StudyShare(Path(), run_key="design", parts=10**9)).design


def _settings(spec: RunSpec) -> Iterator[tuple[dict[str, Any], float | None]]:
    for values in product(*spec.sweep.values()):
        arguments = spec.args | dict(zip(spec.sweep, values, strict=True))
        temperature = arguments.pop("temperature", spec.temperature)
        if temperature is not None and not (isinstance(temperature, int | float) and 0 <= temperature <= 2):
            raise UsageError(f"temperature={temperature} is not valid. Use a number from 0 to 2.")
        given = {name: value for name, value in arguments.items() if value is not None}
        yield given, None if temperature is None else float(temperature)


def _role(plan: Plan, role: str, design: Design, doctor: ModelSpec) -> ModelSpec:
    spec = plan.role(role)
    named = role in plan.roles or (role == "grader" and "patient" in plan.roles)
    chose_provider = any(is_default_provider(m.model, m.base_url) for m in (doctor, *plan.roles.values()))
    if role in design.setup.private_roles and not named and not chose_provider:
        raise UsageError(
            f"The {role} would read your own files, and its default, {spec.model}, is at a provider that you have "
            f"not chosen. Name its model under `roles` in the plan, or with --model-role {role}=PROVIDER/MODEL"
        )
    return spec


def _is_baseline_of(run: PlannedRun, dual: PlannedRun) -> bool:
    """A dual-system run holds the same consultations and has the doctor judge them, so they need no other run."""
    return (
        run.design.task == "biased_consult"
        and (run.doctor, run.temperature) == (dual.doctor, dual.temperature)
        and run.epochs <= dual.epochs
        and run.design.setup == dual.design.setup
        and {**run.design.settings, "record": None} == {**dual.design.settings, "record": None}
        and run.design.cases == dual.design.cases
    )
