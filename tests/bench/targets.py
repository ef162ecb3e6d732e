"""Every cost that has a target."""

import slowdown
import total_cpu
from comparison import HEADINGS
from fleet import fleet
from in_thread import sample_cost
from speed import compiler, flagless_compiler, live_dump

TABLES = [(HEADINGS, [compiler, flagless_compiler, *slowdown.RUNTIMES, *total_cpu.RUNTIMES,
                      sample_cost, live_dump, fleet])]
