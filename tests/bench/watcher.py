"""Driving the workloads that measure, from inside, the time that is taken from their thread."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from comparison import BUILDS
from harness import Lab, Profile, Workload, program
from jvm import compile_java
from peers import AsyncProfiler, Inspector, PySpy, by_pid, usable
from tools import BENCH, DEBIANS_PYTHON, PROGRAMS, Jitprof, Perf

FREQUENCY = 99
# The number of functions at each of the levels that vary.
WIDTH = 20
# The workloads note no more than this.
MAX_GAPS = 200000


class Watch(NamedTuple):
    """The rounds that the thread made, and the (start, length) of each gap, in nanoseconds."""

    rounds: int
    gaps: list[tuple[int, int]]

    def lost_seconds(self) -> float:
        return sum(length for _, length in self.gaps) / 1e9

    def periodic_gaps(self, frequency: int) -> list[float]:
        """In µs. A timer's gaps have others exactly one and two periods before them and after."""
        period, grain = 10**9 // frequency, 4000
        starts = Counter(start // grain for start, _ in self.gaps)

        def is_gap(time: int) -> bool:
            return any(starts[time // grain + step] for step in (-1, 0, 1))

        return [length / 1000 for start, length in self.gaps
                if all(is_gap(start + turns * period) for turns in (-2, -1, 1, 2))]


def watch(workload: Workload, milliseconds: int) -> Watch:
    workload.request(milliseconds)
    rounds, *rest = map(int, workload.process.stdout.readline().split())
    assert len(rest) < 2 * MAX_GAPS, "too many gaps; run this on a quiet machine"
    return Watch(rounds, list(zip(rest[::2], rest[1::2])))


class Runtime(NamedTuple):
    """A workload, and the peers that can profile it."""

    name: str
    command: Callable[[Lab], list]
    peers: dict[str, Callable]

    def start(self, lab: Lab) -> Workload:
        workload = lab.start(*self.command(lab))
        watch(workload, 1000)
        return workload

    def tools(self) -> list[str | None]:
        """None stands for no tool."""
        return [None, *BUILDS, *usable(self.peers)]

    def attach(self, tool: str, lab: Lab, workload: Workload) -> object:
        if tool in BUILDS:
            return Jitprof(lab, workload.pid, FREQUENCY, tool)
        return self.peers[tool](lab, workload, FREQUENCY)


def check_sampled(tool: str, profile: Profile, milliseconds: int) -> None:
    """A tool that did not do the work would look cheap."""
    found = profile.count(r"\b(watch|descend)")
    assert found >= FREQUENCY * milliseconds / 1000 / 3, f"{tool}: {found} samples\n{profile}"


def native_command(kilobytes: int) -> list:
    return [PROGRAMS / "gaps", kilobytes * 1024]


def java_command(lab: Lab) -> list:
    compile_java(lab.folder, BENCH / "Gaps.java", BENCH / "Clones.java")
    return [program("java"), "Gaps", WIDTH]


NATIVE = Runtime("20 KB of native stack", lambda lab: native_command(20), {"perf": by_pid(Perf)})
NODE = Runtime("Node", lambda lab: [program("node"), BENCH / "gaps.js", WIDTH],
               {"--cpu-prof": Inspector})
PYTHON = Runtime("CPython", lambda lab: [DEBIANS_PYTHON, BENCH / "gaps.py", WIDTH],
                 {"py-spy": by_pid(PySpy),
                  "py-spy --nonblocking": by_pid(PySpy, flags=["--nonblocking"])})
JVM = Runtime("JVM", java_command, {"async-profiler": by_pid(AsyncProfiler)})
