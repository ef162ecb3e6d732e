"""Prints the benchmarks' tables."""

import argparse

import accuracy
import coreclr
import cpython
import endurance
import flagless
import hotspot
import programs
import ruby
import slowdown
import soak
import speed
import targets
import tasks
import total_cpu
import waiting
from tools import table

SUITES = (targets, programs, speed, slowdown, total_cpu, accuracy, flagless, endurance, soak,
          coreclr, cpython, hotspot, ruby, waiting, tasks)
NAMES = {suite.__name__ for suite in SUITES} | {
    part.__name__ for suite in SUITES for _, parts in suite.TABLES for part in parts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=sorted(NAMES), metavar="NAME",
                        help="a suite, or a single part of one")
    names, done = set(parser.parse_args().names), set()
    for suite in SUITES:
        for headings, parts in suite.TABLES:
            parts = [part for part in parts
                     if {suite.__name__, part.__name__} & names and part not in done]
            if parts:
                table(*headings)
            for part in parts:
                part()
            done.update(parts)


main()
