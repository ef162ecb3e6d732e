"""Comparing a cost of this build with 0.2.0's, measured in turns, and with a target."""

import os
from collections.abc import Callable, Iterator, Sequence
from math import exp, inf, log
from statistics import mean, median, stdev
from typing import Any, NamedTuple

from harness import JITPROF
from tools import row

RELEASE = os.environ["JITPROF_RELEASE"]
BUILDS = (JITPROF, RELEASE)
TOLERANCE = 1.05
HEADINGS = ("Work", "jitprof", "0.2.0", "Ratio", "Peer", "Target", "Met")


class Estimate(NamedTuple):
    value: float
    noise: float

    def __format__(self, style: str) -> str:
        return f"{self.value:{style}}" + f" ± {self.noise:{style}}" * (self.noise < inf)


class Target(NamedTuple):
    """`excess` is how far the result is above the target's limit."""

    text: str
    excess: Estimate

    def verdict(self) -> str:
        value, noise = self.excess
        remark = ", measured once" if noise == inf else ", within the noise" * (abs(value) < noise)
        return ("yes" if value <= 0 else "NO") + remark


def turns(count: int, tools: Sequence = BUILDS) -> Iterator[Sequence]:
    """Yields all the tools for each turn. They take it in turns to be first."""
    for turn in range(count):
        first = turn % len(tools)
        yield (*tools[first:], *tools[:first])


def for_each_build() -> dict[str, list]:
    return {build: [] for build in BUILDS}


def average(values: Sequence[float]) -> Estimate:
    """The noise is two standard errors."""
    return Estimate(mean(values), 2 * stdev(values) / len(values) ** 0.5 if values[1:] else inf)


def middle(values: Sequence[float]) -> Estimate:
    """The median, which a few disturbed turns do not move, and two of its standard errors."""
    ordered, count = sorted(values), len(values)
    # The number of turns below the true median has a standard deviation of sqrt(count) / 2.
    outside = max(0, round((count - 1) / 2 - count ** 0.5))
    return Estimate(median(values),
                    (ordered[-1 - outside] - ordered[outside]) / 2 if count > 1 else inf)


def differences(values: Sequence[float], others: Sequence[float]) -> list[float]:
    return [value - other for value, other in zip(values, others, strict=True)]


def mean_ratio(ours: Sequence[float], released: Sequence[float]) -> Estimate:
    """The geometric mean of the turns' ratios, with its 95% interval."""
    logs = [log(a / b) for a, b in zip(ours, released, strict=True)]
    value, freedom = exp(mean(logs)), len(logs) - 1
    if not freedom:
        return Estimate(value, inf)
    # Student's t, to within 3% from two degrees of freedom up.
    student = 1.96 + 2.4 / freedom + 4 / freedom ** 2 if freedom > 1 else 12.7
    return Estimate(value, value * student * stdev(logs) / len(logs) ** 0.5)


def ratio(ours: Sequence[float], released: Sequence[float]) -> str:
    if min(*ours, *released) <= 0:
        return "lost in the noise"
    found = mean_ratio(ours, released)
    return f"{found:.3f}" + " WORSE" * (found.value - found.noise > TOLERANCE)


def at_most(limit: float, text: str, values: Sequence[float]) -> Target:
    return Target(text, middle([value - limit for value in values]))


def ratio_at_most(limit: float, text: str, results: dict[str, list[float]]) -> Target:
    value, noise = mean_ratio(*(results[build] for build in BUILDS))
    return Target(text, Estimate(value - limit, noise))


def select(results: dict[str, list], value: Callable[[Any], float]) -> dict[str, list[float]]:
    return {tool: list(map(value, found)) for tool, found in results.items()}


def cost_row(work: str, ours: str, released: str, ratio: str = "", peer: str = "",
             target: Target | None = None) -> None:
    row(work, ours, released, ratio, peer,
        *((target.text, target.verdict()) if target else ("", "")))


def compare(work: str, results: dict[str, list[float]], style: str, peer: str = "",
            target: Target | None = None) -> None:
    """Prints a row: each build's median over the turns, in the format `style`, and their ratio."""
    ours, released = (results[build] for build in BUILDS)
    cost_row(work, style.format(median(ours)), style.format(median(released)),
             ratio(ours, released), peer, target)
