"""Latency against load: the search for the most calls that hold a limit, and its plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

TARGET_MS = 10
PRECISION = 1.07
TOP_MS = 2000


class Point(NamedTuple):
    calls: int
    p50_ms: float
    p99_ms: float
    cores: float
    kept_up: bool  # the generator


@dataclass(frozen=True)
class Curve:
    name: str
    limit_ms: float
    points: list[Point]  # in the order that they were measured

    def holds(self, point: Point) -> bool:
        return point.kept_up and point.p99_ms <= self.limit_ms

    @property
    def best(self) -> Point | None:
        return max(filter(self.holds, self.points), default=None)

    @property
    def beyond(self) -> Point | None:
        """The next load above the best."""
        held = self.best.calls if self.best else 0
        return min((point for point in self.points if point.calls > held), default=None)


def search(name: str, limit_ms: float, first: int, measure: Callable[[int], Point]) -> Curve:
    """Raise the load until the limit breaks, then close in on where it does."""
    curve = Curve(name, limit_ms, [measure(first)])
    while (best := curve.best) or len(curve.points) < 3:
        beyond = curve.beyond
        if best and beyond and beyond.calls <= best.calls * PRECISION + 5:
            break
        low = best.calls if best else 0
        growth = 2 if best and best.cores < 0.5 else 1.3
        calls = (low + beyond.calls) / 2 if beyond else low * growth
        curve.points.append(measure(round(calls / 5) * 5))
    return curve


def plot(curves: Sequence[Curve], path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), dpi=120, layout="constrained")
    axes = figure.subplots()
    for curve in curves:
        points = sorted(point for point in curve.points if point.kept_up)
        latencies = [min(point.p99_ms, TOP_MS) for point in points]
        axes.plot([point.calls for point in points], latencies, "o-", ms=4, label=curve.name)
    axes.axhline(TARGET_MS, color="grey", linestyle="--", linewidth=1)
    axes.set(xlabel="Calls on one core", ylabel="p99 latency, ms", yscale="log", xlim=0)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path)
