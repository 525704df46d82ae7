"""The rule that ends a run early."""

from inspect_patient_bias.stats.estimate import Estimate

# Before this, a lucky streak of like cases could pass for precision.
MIN_CASES = 100


def precise_enough(estimate: Estimate, precision: float) -> bool:
    """Whether enough cases have run and both ends of the interval lie within `precision` of the value."""
    return (
        estimate.cases >= MIN_CASES
        and estimate.value - estimate.low <= precision
        and estimate.high - estimate.value <= precision
    )
