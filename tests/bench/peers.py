"""The runtimes' own profilers. Like Jitprof, each samples from when it is made until stop()."""

import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from math import inf
from pathlib import Path

from harness import RUNTIMES, Lab, Profile, Workload, read_until
from settings import ASPROF, WITH_PEERS
from tools import BENCH, Cost, profile_of

PY_SPY = RUNTIMES / "py-spy/bin/py-spy"
RB_SPY = RUNTIMES / "rbspy/bin/rbspy"


def lack(peer: str) -> str | None:
    """The cure, if the peer is not installed."""
    if peer.startswith("py-spy") and not PY_SPY.exists():
        return "run tests/install-runtimes --optional"
    if peer == "async-profiler" and not ASPROF:
        return "set ASPROF to the path of asprof"
    return None


def usable(peers: Iterable[str]) -> list[str]:
    return [peer for peer in peers if WITH_PEERS and not lack(peer)]


def absent(peers: Iterable[str]) -> list[str]:
    return [f"for {peer}, {lack(peer)}" for peer in peers if WITH_PEERS and lack(peer)]


def read_folded(path: Path) -> Profile:
    stacks = Counter()
    for line in path.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        stacks[stack or "[no frames]"] += int(count)
    return profile_of(stacks)


def read_cpuprofile(path: Path, start: float = 0, end: float = inf) -> Profile:
    """The samples between two readings of the monotonic clock."""
    found = json.loads(path.read_text())
    nodes, stacks = {node["id"]: node for node in found["nodes"]}, {}
    waiting = [(found["nodes"][0], "node")]
    while waiting:
        node, stack = waiting.pop()
        stacks[node["id"]] = stack
        for child in map(nodes.get, node.get("children", ())):
            waiting.append((child, f"{stack};{child['callFrame']['functionName'] or '?'}"))
    return profile_of(Counter(
        stacks[node] for node, elapsed in zip(found["samples"], accumulate(found["timeDeltas"]))
        if start <= (found["startTime"] + elapsed) / 1e6 <= end))


def by_pid(tool: type, **options: object) -> Callable[[Lab, Workload, int], object]:
    """Lets a tool that needs only a pid be attached like those that need the workload."""
    return lambda lab, workload, frequency: tool(lab, workload.pid, frequency=frequency, **options)


def end_workload(workload: Workload) -> None:
    workload.process.stdin.close()
    assert workload.process.wait() == 0, workload.process


class PySpy:
    def __init__(self, lab: Lab, pid: int, frequency: int, flags: Sequence[str] = ()) -> None:
        self.cost, self.path = Cost(lab), lab.folder / "py-spy.folded"
        self.process = self.cost.spawn(
            PY_SPY, "record", *flags, "--pid", pid, "--rate", frequency, "--nolineno",
            "--format", "raw", "--output", self.path)
        read_until(self.process.stdout.fileno(), "Control-C")

    def stop(self) -> None:
        self.cost.stop(self.process)

    def profile(self) -> Profile:
        return read_folded(self.path)


class RbSpy:
    """It samples the thread that has the GVL, while that is on a CPU."""

    def __init__(self, lab: Lab, pid: int, frequency: int, flags: Sequence[str] = ()) -> None:
        self.cost, self.path = Cost(lab), lab.folder / "rbspy.folded"
        self.process = self.cost.spawn(
            RB_SPY, "record", *flags, "--on-cpu", "--silent", "--pid", pid, "--rate", frequency,
            "--format", "collapsed", "--file", self.path, "--raw-file", "rbspy.gz",
            stderr=subprocess.STDOUT)
        read_until(self.process.stdout.fileno(), "Ctrl+C")

    def stop(self) -> None:
        self.cost.stop(self.process)

    def profile(self) -> Profile:
        return read_folded(self.path)


class AsyncProfiler:
    """Its cost is only that of asprof. The rest is spent in the JVM."""

    def __init__(self, lab: Lab, pid: int, frequency: int, flags: Sequence[str] = ()) -> None:
        self.cost, self.path = Cost(lab), lab.folder / "async-profiler.folded"
        self.pid, self.flags = pid, flags
        self.ask("start", "-e", "cpu", "-i", 10**9 // frequency)

    def ask(self, *arguments: object) -> None:
        self.cost.run(ASPROF, *arguments, *self.flags, self.pid, stderr=subprocess.STDOUT)

    def stop(self) -> None:
        self.ask("stop", "-o", "collapsed", "-f", self.path)

    def profile(self) -> Profile:
        return read_folded(self.path)


class Inspector:
    """The profiler of `node --cpu-prof`, which gaps.js starts by the same inspector calls. The flag
    itself could not take turns with other tools in one process."""

    def __init__(self, lab: Lab, workload: Workload, frequency: int) -> None:
        self.cost, self.path = Cost(lab), lab.folder / "node.cpuprofile"
        self.workload = workload
        self.ask(f"start {10**6 // frequency}")

    def ask(self, request: str) -> None:
        os.write(self.workload.process.stdin.fileno(), f"{request}\n".encode())
        assert self.workload.process.stdout.readline() == b"done\n"

    def stop(self) -> None:
        self.ask(f"stop {self.path.name}")

    def profile(self) -> Profile:
        return read_cpuprofile(self.path)


class CpuProf:
    """For a Node that was started with flags(). Stopping ends it."""

    @staticmethod
    def flags(frequency: int) -> list[str]:
        return ["--cpu-prof", f"--cpu-prof-interval={10**6 // frequency}",
                "--cpu-prof-name=node.cpuprofile"]

    def __init__(self, lab: Lab, workload: Workload, frequency: int) -> None:
        self.path, self.workload = lab.folder / "node.cpuprofile", workload
        self.start = time.monotonic()

    def stop(self) -> None:
        self.end = time.monotonic()
        end_workload(self.workload)

    def profile(self) -> Profile:
        return read_cpuprofile(self.path, self.start, self.end)


class Excimer:
    """Samples all the life of a PHP that was started with flags(). Stopping ends it."""

    @staticmethod
    def flags(frequency: int) -> list[str]:
        return [f"-dauto_prepend_file={BENCH / 'excimer.php'}", f"-dbench.frequency={frequency}"]

    def __init__(self, lab: Lab, workload: Workload, frequency: int) -> None:
        self.path, self.workload = lab.folder / "excimer.folded", workload

    def stop(self) -> None:
        end_workload(self.workload)

    def profile(self) -> Profile:
        return read_folded(self.path)
