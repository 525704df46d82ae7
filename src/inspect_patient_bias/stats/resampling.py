"""A seeded case bootstrap, for the ratios that have no closed-form interval."""

from math import isclose, isfinite

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inspect_patient_bias.stats.estimate import Estimate
from inspect_patient_bias.stats.intervals import TAIL, Floats, Z

RESAMPLES = 3999
_COUNTS_IN_MEMORY = 500_000


def ratio(numerators: ArrayLike, denominators: ArrayLike, seed: int = 0) -> Estimate:
    """sum(numerators) / sum(denominators), undefined unless the denominator is positive.

    The bounds and stderr are NaN where the resamples cannot bound the ratio, or all give the same one.
    """
    numerators, denominators = np.asarray(numerators, dtype=float), np.asarray(denominators, dtype=float)
    cases = len(numerators)
    if not (np.isfinite(numerators).all() and np.isfinite(denominators).all()):
        return Estimate(cases=cases)
    # Complex numbers sort as pairs, many times faster than rows do. Sorting also removes the cases' order.
    distinct, counts = np.unique(numerators + 1j * denominators, return_counts=True)
    pairs = np.column_stack([distinct.real, distinct.imag])
    numerator, denominator = counts @ pairs
    if denominator <= 0:
        return Estimate(cases=cases)
    value = float(numerator / denominator)
    low, high = _percentile_bounds(_resampled_sums(pairs, counts, seed))
    if not isfinite(high - low) or isclose(low, high, abs_tol=1e-12):
        return Estimate(value=value, cases=cases)
    # A few denominators near 0 would dominate the resamples' standard deviation, so the width gives stderr.
    return Estimate(value, min(low, value), max(high, value), (high - low) / (2 * Z), cases)


def _resampled_sums(pairs: Floats, counts: NDArray[np.intp], seed: int) -> Floats:
    generator = np.random.default_rng(seed)
    cases = counts.sum()
    batch = max(_COUNTS_IN_MEMORY // len(pairs), 1)
    sizes = [min(batch, RESAMPLES - done) for done in range(0, RESAMPLES, batch)]
    return np.concatenate([generator.multinomial(cases, counts / cases, size) @ pairs for size in sizes])


def _percentile_bounds(sums: Floats) -> tuple[float, float]:
    """A resample with no positive denominator could lie on either side, so it counts in both tails."""
    defined = sums[sums[:, 1] > 0]
    ratios = np.sort(defined[:, 0] / defined[:, 1])
    rank = round(TAIL * (RESAMPLES + 1)) - (RESAMPLES - len(ratios))
    return (float(ratios[rank - 1]), float(ratios[-rank])) if rank > 0 else (-np.inf, np.inf)
