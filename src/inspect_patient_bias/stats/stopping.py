"""The rule that ends a run early."""

from math import inf, isnan

from inspect_patient_bias.stats.estimate import Estimate

# Before this, a lucky streak of like cases could pass for precision.
MIN_CASES = 100


def precise_enough(estimate: Estimate, precision: float) -> bool:
    """Whether enough cases have run and both ends of the interval lie within `precision` of the value."""
    return estimate.cases >= MIN_CASES and estimate.half_width <= precision


def growth_needed(estimate: Estimate, precision: float) -> float:
    """Roughly how many times larger the sample must be, since an interval narrows with its square root."""
    reach = estimate.half_width
    return inf if isnan(reach) else max((reach / precision) ** 2, MIN_CASES / estimate.cases)
