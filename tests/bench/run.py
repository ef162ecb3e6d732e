"""Prints the benchmarks' tables."""

import argparse

import accuracy
import cpython
import endurance
import hotspot
import speed
import waiting
from tools import table

SUITES = (speed, accuracy, endurance, cpython, hotspot, waiting)
NAMES = [suite.__name__ for suite in SUITES] + [
    part.__name__ for suite in SUITES for _, parts in suite.TABLES for part in parts]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="+", choices=NAMES, help="suites, or single parts of them")
parser.add_argument("--no-perf", action="store_true", help="leave perf out of the speed suite")
arguments = parser.parse_args()
speed.WITH_PERF = not arguments.no_perf

for suite in SUITES:
    for headings, parts in suite.TABLES:
        parts = [part for part in parts if {suite.__name__, part.__name__} & set(arguments.names)]
        if parts:
            table(*headings)
        for part in parts:
            part()
