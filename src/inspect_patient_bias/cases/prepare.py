"""Filling in every prepared field ahead of any run, for `patient-bias prepare`."""

from collections.abc import Callable

from inspect_ai.model import Model

from inspect_patient_bias.cases.belief import rate_options
from inspect_patient_bias.cases.case import Case
from inspect_patient_bias.cases.graded import prepare_graded
from inspect_patient_bias.errors import CaseFault
from inspect_patient_bias.models.batches import for_each


async def prepare_cases(
    cases: list[Case], grader: Callable[[], Model], *, graded: bool
) -> tuple[list[Case], list[str]]:
    """The cases, and what went wrong with any that stay as they were."""

    async def prepare(case: Case) -> Case:
        # Study 2's call also rates the options, so it goes first.
        if graded:
            case, _ = await prepare_graded(case, grader)
        if case.belief is None:
            case = case.model_copy(update={"belief": (await rate_options(case, grader())).best(case)})
        return case

    outcomes = list(zip(cases, await for_each(cases, prepare, "Preparing"), strict=True))
    faults = [f"{case.id}: {outcome}" for case, outcome in outcomes if isinstance(outcome, CaseFault)]
    return [outcome if isinstance(outcome, Case) else case for case, outcome in outcomes], faults
