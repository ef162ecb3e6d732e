"""How well runtimes with no flags are named, beside the best profiler that each has of its own.

The peer gets a fresh process, with whatever flags suit it best. Only the working thread counts.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness import SOURCES, Profile, Score, program
from jvm import EVERY_POSITION, compile_java, javac_arguments
from peers import AsyncProfiler, CpuProf, Excimer, PySpy, absent, by_pid, usable
from settings import usually
from speed import TYPESCRIPT
from tools import DEBIANS_PYTHON, Jitprof, fresh_lab, profile_of, row

FREQUENCY = 997
# Gives how many samples were right, and of how many.
Scorer = Callable[[Profile], tuple[int, int]]


class Peer(NamedTuple):
    name: str
    attach: Callable
    flags: Sequence[str] = ()


def chain(*names: str) -> Scorer:
    """Of all samples, those that have these functions in this order. Tools differ in which native
    and built-in frames they show, so others may lie between."""
    patterns = [re.compile(rf"(?<!\w)({name})(\b|_\[)") for name in names]

    def holds(frames: list[str]) -> bool:
        rest = iter(frames)
        return all(any(map(pattern.search, rest)) for pattern in patterns)

    return lambda profile: (sum(n for frames, n in profile.stacks if holds(frames)), profile.total)


def witnessed(profile: Profile) -> tuple[int, int]:
    """Of the samples in or near a short-lived function, those where it has its caller's number."""
    return Score(profile, least=0).right, profile.count(r"\b(enter|gen)_\d|\[unknown\]")


def of_thread(profile: Profile, pattern: str) -> Profile:
    return profile_of(Counter({";".join(frames): count for frames, count in profile.stacks
                               if re.search(pattern, ";".join(frames[:2]))}))


def record(command: list, peer: Peer | None, java_thread: str | None) -> Profile:
    with fresh_lab() as lab:
        if java_thread:
            compile_java(lab.folder, SOURCES / "Hot.java", *(SOURCES / "java").glob("*.java"))
        workload = lab.start(command[0], *peer.flags if peer else (), *command[1:])
        workload.work(500)
        tool = (peer.attach(lab, workload, FREQUENCY) if peer
                else Jitprof(lab, workload.pid, FREQUENCY, options=["--threads"]))
        workload.work(usually(5000, quick=1000))
        tool.stop()
        if java_thread:
            return of_thread(tool.profile(), rf"^\[{java_thread} tid=|;{java_thread}/\d+$")
        return tool.profile() if peer else of_thread(tool.profile(), f"/{workload.pid}$")


def measure(peer: Peer, name: str, scorer: Scorer, *command: object,
            java_thread: str | None = None) -> None:
    def score(tool: Peer | None) -> tuple[float, int]:
        profile = record(list(command), tool, java_thread)
        right, total = scorer(profile)
        assert total >= 20, profile
        return right / total, total

    results = [score(None), *[score(peer) for _ in usable([peer.name])]]
    cells = [f"{share:.1%} of {total:,}" for share, total in results]
    if not results[1:]:
        row(name, cells[0], "".join(absent([peer.name])), "")
        return
    lead = results[0][0] - results[1][0]
    noise = 2 * sum(share * (1 - share) / total for share, total in results) ** 0.5
    row(name, cells[0], f"{peer.name} {cells[1]}",
        "Neither" if abs(lead) <= noise else "jitprof" if lead > 0 else "THE PEER")


def flagless_node() -> None:
    peer, node = Peer("--cpu-prof", CpuProf, CpuProf.flags(FREQUENCY)), program("node")
    measure(peer, "Node, one hot function", chain("turn", "borrowed"),
            node, SOURCES / "sourced.js", "app.js")
    measure(peer, "Node, inlined functions", chain("turn", "digest", "round", "mix"),
            node, SOURCES / "inlining.js")
    measure(peer, "Node, functions that live for 40 ms", witnessed,
            node, "--expose-gc", SOURCES / "reuse.js")
    measure(peer, "Node, TypeScript compiler",
            chain("turn", "check", "getPreEmitDiagnostics|createProgram"),
            node, SOURCES / "typescript.js", TYPESCRIPT)


def flagless_python() -> None:
    peer, calls = Peer("py-spy", by_pid(PySpy)), (DEBIANS_PYTHON, SOURCES / "calls.py")
    measure(peer, "CPython, one hot function", chain("serve", "middle", "leaf"),
            DEBIANS_PYTHON, SOURCES / "hot.py")
    measure(peer, "CPython, coroutines, a generator and callbacks from C",
            chain("serve", "mixed", "outer", "inner", "produce", "dumps", "généré", "価格", "spin"),
            *calls, "mixed")
    measure(peer, "CPython, very short calls", chain("serve", "tiny"), *calls, "tiny")
    measure(peer, "CPython, functions made and freed", witnessed, *calls, "churn")


def flagless_jvm() -> None:
    peer = Peer("async-profiler", by_pid(AsyncProfiler, flags=["--threads"]), EVERY_POSITION)
    java = program("java")
    measure(peer, "JVM, short calls", chain("Thread.run", "Hot.work", "Hot.middle"),
            java, "Hot", java_thread="hot")
    measure(peer, "JVM, inlined methods", chain("Thread.run", "digest", "round", "mix"),
            java, "Inlining", 1000, java_thread="work")
    measure(peer, "JVM, classes unloaded in a loop", witnessed,
            java, "Generations", "unload", java_thread="work")
    measure(peer, "JVM, javac", chain("Thread.run", "Control.spend", "JavacTool.run"),
            java, *javac_arguments(2000), java_thread="work")


def flagless_php() -> None:
    peer, php = Peer("Excimer", Excimer, Excimer.flags(FREQUENCY)), program("php")
    chains = php, SOURCES / "chains.php"
    measure(peer, "PHP, one hot function", chain("serve", "middle", "leaf"),
            php, SOURCES / "hot.php")
    measure(peer, "PHP, `yield from`", chain("serve", "front", "relay", "source", "spin"),
            *chains, "generators")
    measure(peer, "PHP, fibers", chain("serve", "fibers", "task", "spin"), *chains, "fibers")
    measure(peer, "PHP, very short calls", chain("serve", "brief"), *chains, "brief")


TABLES = [(("Known chain, with no flags", "jitprof", "Peer", "Better"),
           [flagless_node, flagless_python, flagless_jvm, flagless_php])]
