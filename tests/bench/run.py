"""Usage: run.py NAME... Prints the tables, or single parts of them, that have those names."""

import sys

import accuracy
import endurance
import speed
from tools import table

for suite in (speed, accuracy, endurance):
    parts = [part for part in suite.PARTS if {suite.__name__, part.__name__} & set(sys.argv[1:])]
    if parts:
        table(*suite.HEADINGS)
    for part in parts:
        part()
