"""Deciding when enough cases have run."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any

from inspect_patient_bias.stats.estimate import Estimate
from inspect_patient_bias.stats.stopping import growth_needed, precise_enough
from inspect_patient_bias.stats.table import Row, Table

Headline = Callable[[Table], Estimate]

_SMALLEST_STEP = 10


class Precision:
    """Judges only an unbroken run of finished blocks from the start, so speed favours no conversation.

    A block is all the conversations of one case in one repeat.
    """

    def __init__(self, target: float, headline: Headline, block_sizes: list[int]) -> None:
        self._target = target
        self._headline = headline
        self._sizes = block_sizes
        self._blocks: dict[int, dict[str, Row | None]] = {}
        self._rows: list[Row] = []
        self._whole = 0
        self._judged = 0
        self._reached = False
        self._likely_enough = inf

    def add(self, block: int, sample: str, row: Row | None) -> None:
        if block >= self._whole:
            self._blocks.setdefault(block, {})[sample] = row
        while self._whole < len(self._sizes) and len(self._blocks.get(self._whole, ())) == self._sizes[self._whole]:
            self._rows += filter(None, self._blocks.pop(self._whole).values())
            self._whole += 1

    def reached(self, *, exact: bool = False) -> bool:
        # Looking again after each 1% of growth keeps the total work linear.
        if self._whole > self._judged * (1 if exact else 1.01):
            self._judged = self._whole
            estimate = self._headline(Table(self._rows))
            self._reached = precise_enough(estimate, self._target)
            self._likely_enough = self._whole * growth_needed(estimate, self._target)
        return self._reached

    def may_need(self, block: int) -> bool:
        """False past where the run is on course to stop, so that little is under way when it does."""
        return block < max(self._likely_enough, self._whole + _SMALLEST_STEP)

    def summary(self) -> Mapping[str, Any]:
        return {"precision": self._target, "precision_reached": self.reached(exact=True)}
