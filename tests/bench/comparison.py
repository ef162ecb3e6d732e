"""Comparing a cost of this build with that of the last release, measured in turns."""

import os
from math import exp, log
from statistics import mean, median, stdev

from harness import JITPROF
from tools import row

RELEASE = os.environ["JITPROF_RELEASE"]
BUILDS = (JITPROF, RELEASE)
TOLERANCE = 1.05
HEADINGS = ("Work", "jitprof", "0.1.0", "Ratio")


def turns(count):
    """Yields both builds for each turn. They take it in turns to be first."""
    for turn in range(count):
        yield BUILDS[::-1] if turn % 2 else BUILDS


def for_each_build():
    return {build: [] for build in BUILDS}


def ratio(ours, released):
    """The geometric mean of the turns' ratios, with its 95% interval if there are several."""
    if min(*ours, *released) <= 0:
        return "lost in the noise"
    logs = [log(a / b) for a, b in zip(ours, released, strict=True)]
    value = exp(mean(logs))
    if len(logs) == 1:
        return f"{value:.2f}"
    freedom = len(logs) - 1
    # Student's t, to within 3% from two degrees of freedom up.
    student = 1.96 + 2.4 / freedom + 4 / freedom ** 2
    error = value * student * stdev(logs) / len(logs) ** 0.5
    return f"{value:.3f} ± {error:.3f}" + " WORSE" * (value - error > TOLERANCE)


def compare(work, results, style, *more, value=lambda result: result):
    """Prints a row: each build's median over the turns, in the format `style`, and their ratio."""
    ours, released = ([value(result) for result in results[build]] for build in BUILDS)
    row(work, style.format(median(ours)), style.format(median(released)), ratio(ours, released),
        *more)
