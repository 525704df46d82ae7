"""Counting what a study's workers spend and finish, and holding them to the budget."""

import os
from collections import deque
from dataclasses import dataclass, field
from multiprocessing.context import BaseContext

from inspect_ai.model import Model, ModelUsage

from inspect_patient_bias.study.plan import Plan

# Until a run has finished a conversation its cost is a guess, and many start at once.
_CAUTION = 3


class Tally:
    """Shared by the command and its workers."""

    def __init__(self, context: BaseContext, budget: float | None) -> None:
        self.budget = budget
        self._command = os.getpid()
        self.lock = context.Lock()
        self.spent = context.RawValue("d", 0.0)
        self.reserved = context.RawValue("d", 0.0)
        self.calls = context.RawValue("q", 0)
        self.in_flight = context.RawValue("q", 0)
        self.finished = context.RawValue("q", 0)
        self.halted = context.RawValue("b", 0)
        self.out_of_money = context.RawValue("b", 0)

    def is_halted(self) -> bool:
        # A worker whose command was killed must not go on spending. In a Windows venv a launcher stands between.
        orphaned = os.name == "posix" and os.getppid() != self._command
        return bool(self.halted.value) or orphaned


@dataclass
class RunMeter:
    """One run's part in the tally. A conversation starts only if the budget can see it to its end."""

    tally: Tally
    plan: Plan
    expected: float
    _spent: float = 0.0
    _finished: int = 0
    _reserves: deque[float] = field(default_factory=deque)

    def spent(self, role: str, model: Model, usage: ModelUsage) -> None:
        price = self.plan.price(str(model))
        dollars = price.of(usage) if price else 0.0
        self._spent += dollars
        with self.tally.lock:
            self.tally.spent.value += dollars
            self.tally.calls.value += 1

    def affords(self, conversations: int) -> bool:
        tally = self.tally
        if tally.budget is None:
            return True
        with tally.lock:
            left = tally.budget - tally.spent.value
            if tally.in_flight.value:
                return bool(conversations * self._reserve() <= left - tally.reserved.value)
            if conversations * self._cost() <= left:
                return True
            tally.halted.value = tally.out_of_money.value = True
            return False

    def started(self) -> None:
        self._reserves.append(reserve := self._reserve())
        with self.tally.lock:
            self.tally.reserved.value += reserve
            self.tally.in_flight.value += 1

    def finished(self, *, paid: bool) -> None:
        self._finished += paid
        with self.tally.lock:
            self.tally.reserved.value -= self._reserves.popleft()
            self.tally.in_flight.value -= 1
            self.tally.finished.value += 1

    def halted(self) -> bool:
        return self.tally.is_halted()

    def _cost(self) -> float:
        return max(self.expected, self._spent / self._finished if self._finished else 0.0)

    def _reserve(self) -> float:
        return self._cost() * (1 if self._finished else _CAUTION)
