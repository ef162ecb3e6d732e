"""How much a profiler at 99 Hz slows its target down, in many short turns on one process."""

from statistics import median

from comparison import (BUILDS, HEADINGS, Target, at_most, average, compare, cost_row, differences,
                        middle, select, turns)
from harness import JITPROF
from peers import absent
from settings import usually
from tools import fresh_lab
from watcher import FREQUENCY, JVM, NATIVE, NODE, PYTHON, Runtime, Watch, check_sampled, watch

# In milliseconds. Loading symbols at the first samples is no part of the steady cost.
SETTLING = 400
# Three of jitprof's rounds, so that each turn has its share of them.
LENGTH = 600
LIMIT = 0.5


def take_turns(runtime: Runtime) -> dict[str | None, list[Watch]]:
    watches = {tool: [] for tool in runtime.tools()}
    with fresh_lab() as lab:
        workload = runtime.start(lab)
        for tools in turns(usually(40, quick=5), list(watches)):
            for tool in tools:
                profiler = tool and runtime.attach(tool, lab, workload)
                watch(workload, SETTLING)
                watches[tool].append(watch(workload, LENGTH))
                if profiler:
                    profiler.stop()
                    check_sampled(tool, profiler.profile(), SETTLING + LENGTH)
    return watches


def in_interrupts(watched: Watch) -> float:
    """In percent. A mean would also count the preemptions that begin at an interrupt."""
    return median(watched.periodic_gaps(FREQUENCY) or [0]) * FREQUENCY / 1e4


def compare_slowdown(runtime: Runtime, has_target: bool = True) -> None:
    watches = take_turns(runtime)
    alone = watches.pop(None)
    peers = [tool for tool in watches if tool not in BUILDS]
    undone = {tool: [100 * (1 - watched.rounds / base.rounds) for watched, base in
                     zip(found, alone)] for tool, found in watches.items()}
    lost = {tool: [1e5 * (watched.lost_seconds() - base.lost_seconds()) / LENGTH for watched, base
                   in zip(found, alone)] for tool, found in watches.items()}
    for measure, shares, estimate in (("work not done", undone, average),
                                      ("time in gaps", lost, middle)):
        cells = {tool: f"{estimate(found):.2f}%" for tool, found in shares.items()}
        target = Target(f"Under {LIMIT}%", estimate([share - LIMIT for share in shares[JITPROF]]))
        cost_row(f"Slow-down at {FREQUENCY} Hz, {runtime.name}: {measure}",
                 *(cells[build] for build in BUILDS),
                 peer="; ".join([*(f"{peer} {cells[peer]}" for peer in peers),
                                 *absent(runtime.peers)]),
                 target=target if has_target else None)
    for peer in peers if has_target else ():
        more = differences(lost[JITPROF], lost[peer])
        cost_row(f"The same, less that of {peer}", f"{middle(more):.2f}%", "",
                 target=at_most(0, "No more than the peer", more))
    compare("The same: only the timer's interrupts", select(watches, in_interrupts), "{:.3f}%")


def native_slowdown() -> None:
    compare_slowdown(NATIVE, has_target=False)


def node_slowdown() -> None:
    compare_slowdown(NODE)


def python_slowdown() -> None:
    compare_slowdown(PYTHON)


def jvm_slowdown() -> None:
    compare_slowdown(JVM)


RUNTIMES = [node_slowdown, python_slowdown, jvm_slowdown]
TABLES = [(HEADINGS, RUNTIMES)]
