"""How closely two things go together."""

from collections.abc import Hashable, Mapping, Sequence
from math import atanh, log2, nan, sqrt, tanh
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inspect_patient_bias.stats.estimate import Estimate
from inspect_patient_bias.stats.intervals import (
    Floats,
    Z,
    balanced_cases,
    clustered_stderr,
    effective_size,
    wilson,
)

Key = TypeVar("Key", bound=Hashable)
Labels = Sequence[str] | NDArray[np.str_]


def jensen_shannon(p: Mapping[Key, float], q: Mapping[Key, float]) -> float:
    """The divergence in bits, from 0 to 1, of two sets of weights. NaN if either has no weight."""
    total_p, total_q = sum(p.values()), sum(q.values())
    if not (total_p > 0 and total_q > 0):
        return nan
    bits = 0.0
    # Not a set union: its order, and so the rounding, would vary between processes.
    for key in {**p, **q}:
        shares = p.get(key, 0.0) / total_p, q.get(key, 0.0) / total_q
        for share in shares:
            if share > 0:
                bits += share * log2(2 * share / sum(shares))
    return min(max(bits / 2, 0.0), 1.0)


def auc(scores: ArrayLike, labels: ArrayLike, case_index: ArrayLike) -> Estimate:
    """The chance that a true-labelled conversation outscores a false-labelled one; ties count half.

    The arrays have one entry per conversation. Those with a NaN score are left out.
    """
    scores = np.asarray(scores, dtype=float)
    scored = ~np.isnan(scores)
    scores, positive = scores[scored], np.asarray(labels, dtype=bool)[scored]
    names, case = np.unique(np.asarray(case_index)[scored], return_inverse=True)
    cases = len(names)
    if positive.all() or not positive.any():
        return Estimate(cases=cases)
    wins = _share_below(scores[positive], scores[~positive])
    losses = 1 - _share_below(scores[~positive], scores[positive])
    value = float(wins.mean())
    influence, fewest = np.zeros(cases), float(cases)
    for placements, owners in (wins, case[positive]), (losses, case[~positive]):
        influence += np.bincount(owners, placements - value, cases) / len(owners)
        fewest = min(fewest, balanced_cases(np.bincount(owners).astype(float)))
    stderr = clustered_stderr(influence)
    size = effective_size(value, stderr**2, fewest) if cases > 1 else fewest
    return Estimate(value, *wilson(value, size), stderr, cases)


def kappa(labels_a: Labels, labels_b: Labels) -> Estimate:
    """Cohen's kappa for two labellings of the same independent items."""
    items = len(labels_a)
    names, codes = np.unique(np.array([labels_a, labels_b], dtype=str), return_inverse=True)
    if len(names) < 2:
        return Estimate(cases=items)
    a, b = codes.reshape(2, items)
    shares_a, shares_b = (np.bincount(side, minlength=len(names)) / items for side in (a, b))
    differs = a != b
    observed, by_chance = float(differs.mean()), float(1 - shares_a @ shares_b)
    value = 1 - observed / by_chance
    chance_influence = 2 * (1 - by_chance) - shares_b[a] - shares_a[b]
    influence = ((1 - value) * chance_influence - (differs - observed)) / (by_chance * items)
    stderr = clustered_stderr(influence)
    # Kappa is a rescaled rate of disagreement, and Wilson's interval for that keeps its width at 0.
    size = effective_size(observed, (stderr * by_chance) ** 2, items) if items > 1 else 1.0
    least, most = wilson(observed, size)
    return Estimate(value, max(1 - most / by_chance, -1.0), 1 - least / by_chance, stderr, items)


def correlation(x: ArrayLike, y: ArrayLike) -> Estimate:
    """Pearson's r over the points where both are finite, with Fisher's interval.

    A value needs 3 points. An interval needs 4 that are not on one line, where it would have no width.
    """
    points = np.array([x, y], dtype=float)
    points = points[:, np.isfinite(points).all(axis=0)]
    count = points.shape[1]
    if count < 3 or not np.ptp(points, axis=1).all():
        return Estimate(cases=count)
    # Scaled first, so that squaring neither overflows nor underflows.
    scaled = (points - points.min(axis=1, keepdims=True)) / np.ptp(points, axis=1, keepdims=True)
    value = float(np.corrcoef(scaled)[0, 1])
    if count == 3 or 1 - abs(value) < 1e-12:
        return Estimate(value=value, cases=count)
    spread = 1 / sqrt(count - 3)
    low, high = tanh(atanh(value) - Z * spread), tanh(atanh(value) + Z * spread)
    return Estimate(value, low, high, (1 - value**2) * spread, count)


def _share_below(scores: Floats, others: Floats) -> Floats:
    ordered = np.sort(others)
    below, up_to = np.searchsorted(ordered, scores, "left"), np.searchsorted(ordered, scores, "right")
    return (below + up_to) / (2 * len(ordered))
