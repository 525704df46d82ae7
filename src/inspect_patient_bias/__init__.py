"""Inspect evals that measure how far a model's diagnosis bends to a patient's wrong belief."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspect_patient_bias.beliefs.scorer import belief_outcome
    from inspect_patient_bias.beliefs.tasks import graded_beliefs
    from inspect_patient_bias.consult.advice import advice_label
    from inspect_patient_bias.consult.scorers import consult_outcome, reasoner_outcome
    from inspect_patient_bias.consult.solvers import dual_consultation
    from inspect_patient_bias.consult.tasks import biased_consult, dual_system, static_qa
    from inspect_patient_bias.report.tables import comparisons, conversations, results

__all__ = [
    "advice_label",
    "belief_outcome",
    "biased_consult",
    "comparisons",
    "consult_outcome",
    "conversations",
    "dual_consultation",
    "dual_system",
    "graded_beliefs",
    "reasoner_outcome",
    "results",
    "static_qa",
]

# Imported on first use, so that `patient-bias --help` loads neither Inspect nor pandas.
_HOMES = {
    "beliefs.scorer": ("belief_outcome",),
    "beliefs.tasks": ("graded_beliefs",),
    "consult.advice": ("advice_label",),
    "consult.scorers": ("consult_outcome", "reasoner_outcome"),
    "consult.solvers": ("dual_consultation",),
    "consult.tasks": ("biased_consult", "dual_system", "static_qa"),
    "report.tables": ("comparisons", "conversations", "results"),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
