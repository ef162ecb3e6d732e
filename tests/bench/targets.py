"""Every cost that has a target."""

import programs
import slowdown
import total_cpu
from comparison import HEADINGS
from fleet import fleet
from in_thread import sample_cost
from speed import live_dump

TABLES = [(HEADINGS, [*programs.PARTS, *slowdown.RUNTIMES, *total_cpu.RUNTIMES,
                      sample_cost, live_dump, fleet])]
