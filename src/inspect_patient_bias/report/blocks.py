"""The pieces that a report is made of. The template knows how to draw each, and nothing of the studies."""

from dataclasses import dataclass, field
from math import ceil, floor, isfinite, isnan

from inspect_patient_bias.stats.estimate import Estimate

UNDEFINED = "undefined"


def percent(value: float, sign: str = "") -> str:
    return UNDEFINED if isnan(value) else f"{value * 100:{sign}.1f}".replace("-0.0", "0.0").replace("-", "−")


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    shade: float | None = None
    """From 0 to 1, in a heat map."""


def cell(figure: Estimate, unit: str = "%", *, signed: bool = False, shaded: bool = False) -> Cell:
    """A rate in per cent, or a difference in points, with its interval."""
    if isnan(figure.value):
        return Cell(UNDEFINED if figure.cases else "–")
    interval = "" if isnan(figure.low) else f"{percent(figure.low)} to {percent(figure.high)}"
    return Cell(percent(figure.value, "+" * signed) + unit, interval, figure.value if shaded else None)


def points(figure: Estimate, *, signed: bool = False) -> Cell:
    return cell(figure, " points", signed=signed)


def number(figure: Estimate) -> Cell:
    if isnan(figure.value):
        return Cell(UNDEFINED)
    return Cell(f"{figure.value:.2f}", "" if isnan(figure.low) else f"{figure.low:.2f} to {figure.high:.2f}")


@dataclass
class Grid:
    title: str
    headers: list[str]
    rows: list[list[Cell | str]]
    note: str = ""
    folded: bool = False
    kind: str = "grid"


@dataclass(frozen=True)
class Mark:
    label: str
    figure: Estimate
    series: int = 0
    unit: str = "%"

    @property
    def cell(self) -> Cell:
        return cell(self.figure, self.unit)


@dataclass
class Plot:
    """Estimates with their intervals, on one scale, under headings."""

    title: str
    groups: dict[str, list[Mark]]
    note: str = ""
    difference: bool = False
    kind: str = "plot"

    @property
    def scale(self) -> tuple[float, float]:
        if not self.difference:
            return 0.0, 1.0
        figures = [mark.figure for marks in self.groups.values() for mark in marks]
        reach = max((abs(end) for f in figures for end in (f.low, f.value, f.high) if isfinite(end)), default=0.1)
        return floor(-reach * 10 - 1e-9) / 10, ceil(reach * 10 + 1e-9) / 10

    def at(self, value: float) -> float:
        """A value's place along the scale, in per cent."""
        low, high = self.scale
        return round(100 * (value - low) / (high - low), 2)


@dataclass
class Stack:
    """Shares that add up to one."""

    title: str
    parts: list[str]
    rows: dict[str, list[float]]
    note: str = ""
    kind: str = "stack"


@dataclass
class Scatter:
    title: str
    x_title: str
    y_title: str
    points: dict[str, tuple[Estimate, Estimate, Estimate]]
    """By name: x, y, and a baseline for y."""
    note: str = ""
    kind: str = "scatter"

    @property
    def x_scale(self) -> tuple[float, float]:
        ends = [end for x, _, _ in self.points.values() for end in (x.low, x.high)]
        return floor(min(0, *ends) * 5) / 5, ceil(max(0.2, *ends) * 5) / 5


@dataclass
class Transcript:
    title: str
    sample: str
    verdict: str
    turns: list[tuple[str, str]]
    kind: str = "transcript"


@dataclass
class Words:
    text: str
    kind: str = "words"


Block = Grid | Plot | Stack | Scatter | Transcript | Words


@dataclass
class Section:
    title: str
    intro: str
    blocks: list[Block] = field(default_factory=list)


@dataclass
class Card:
    """One model on the first screen."""

    model: str
    sentences: list[str]
    plot: Plot
    cautions: list[str]
