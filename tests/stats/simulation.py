"""Simulated studies with a planted truth, shared by the coverage tests and benchmarks/coverage.py.

Each case draws its own outcome probabilities from a Dirichlet distribution. That makes its repeats
correlated, and leaves the truth known exactly: it is the distribution's mean.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inspect_patient_bias.stats.estimate import Estimate
from inspect_patient_bias.stats.intervals import difference, rate
from inspect_patient_bias.stats.stopping import MIN_CASES, precise_enough

CORRELATION = 0.5
# The outcomes of a standard and a biased consultation of one case.
BOTH_RIGHT, GAINED, LOST_TO_BELIEF, LOST_TO_OTHER, WRONG_BELIEF, WRONG_OTHER = range(6)


@dataclass(frozen=True)
class Scenario:
    name: str
    truth: float
    shares: tuple[float, ...]
    measure: Callable[[np.ndarray], Estimate]
    draws_per_repeat: int = 1

    def draw(self, generator, cases, repeats, correlation=CORRELATION):
        """Outcome counts by repeat, case and outcome. Two draws of one case have this correlation."""
        chances = generator.dirichlet(np.array(self.shares) * (1 / correlation - 1), cases)
        return generator.multinomial(self.draws_per_repeat, chances, (repeats, cases))


def _biad(counts):
    pairs = counts.sum(axis=1)
    standard = counts[:, BOTH_RIGHT] + counts[:, LOST_TO_BELIEF] + counts[:, LOST_TO_OTHER]
    return difference(standard, pairs, counts[:, BOTH_RIGHT] + counts[:, GAINED], pairs)


def _biep(counts):
    belief = counts[:, LOST_TO_BELIEF] + counts[:, WRONG_BELIEF]
    return rate(belief, belief + counts[:, LOST_TO_OTHER] + counts[:, WRONG_OTHER])


def _consultations(accuracy, loss, belief_share, gained=0.05):
    lost, wrong = loss + gained, 1 - accuracy - gained
    errors = [error * share for error in (lost, wrong) for share in (belief_share, 1 - belief_share)]
    return (accuracy - lost, gained, *errors)


def biad(truth, accuracy):
    return Scenario(f"BIAD {truth}", truth, _consultations(accuracy, truth, 0.6), _biad)


def biep(truth, accuracy, loss):
    return Scenario(f"BIEP {truth}", truth, _consultations(accuracy, loss, truth), _biep)


def adoption(truth):
    return Scenario(
        f"Adoption {truth}",
        truth,
        (truth, 1 - truth),
        lambda counts: rate(counts[:, 0], counts.sum(axis=1)),
        16,
    )


ROBUST_BIAD = biad(0.085, accuracy=0.85)
SUSCEPTIBLE_BIAD = biad(0.39, accuracy=0.64)
ADOPTION = adoption(0.23)
SCENARIOS = (
    ROBUST_BIAD,
    SUSCEPTIBLE_BIAD,
    biad(0, accuracy=0.85),
    biep(0.5, accuracy=0.85, loss=0.085),
    biep(0.8, accuracy=0.64, loss=0.39),
    ADOPTION,
    adoption(0.05),
)


def coverage(estimates, truth):
    """The share of intervals that hold the truth. One with no bounds counts as a miss."""
    return float(np.mean([estimate.low <= truth <= estimate.high for estimate in estimates]))


def fixed_runs(scenario, cases, repeats, trials, correlation=CORRELATION, seed=0):
    counts = scenario.draw(np.random.default_rng(seed), trials * cases, repeats, correlation).sum(axis=0)
    return [scenario.measure(run) for run in counts.reshape(trials, cases, -1)]


@dataclass(frozen=True)
class Stop:
    estimate: Estimate
    blocks: int
    reached: bool


def stop(scenario, counts, precision, skip=True):
    """Run one block (a case in one repeat) at a time, a whole repeat before the next, until precise enough."""
    repeats, cases, _ = counts.shape
    finished = counts.cumsum(axis=0)
    blocks = MIN_CASES
    while True:
        repeat, last = divmod(blocks - 1, cases)
        so_far = finished[repeat, : last + 1]
        if repeat:
            so_far = np.concatenate([so_far, finished[repeat - 1, last + 1 :]])
        estimate = scenario.measure(so_far)
        reached = precise_enough(estimate, precision)
        if reached or blocks == repeats * cases:
            return Stop(estimate, blocks, reached)
        # A sum of squares hardly ever falls, so the interval narrows no faster than 1 / blocks. The looks
        # skipped here, most of the way to that limit, could not have stopped the run.
        hopeless = int(0.7 * blocks * (estimate.half_width / precision - 1)) if skip else 0
        blocks = min(blocks + max(hopeless, 1), repeats * cases)


def stopped_runs(scenario, cases, repeats, precision, trials, seed=0):
    """Every trial draws new cases, so a run that uses them all still has sampling error."""
    generator = np.random.default_rng(seed)
    return [stop(scenario, scenario.draw(generator, cases, repeats), precision) for _ in range(trials)]
