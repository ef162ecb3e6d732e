"""The HotSpot reader: its cost, and how far it agrees with async-profiler on what is running.

ASPROF is the path of async-profiler's `asprof`. Both sample one JVM in the same seconds, and
async-profiler twice as often. Its samples are dealt at random into two profiles, which differ only
by chance: no second profiler could agree with one of them better than the other does. The JVM has
-XX:+DebugNonSafepoints, without which neither can know the running method.
"""

import random
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import mean, median

from harness import ROOT, SOURCES, Lab, Workload
from jvm import DEBIANS, EVERY_POSITION, JDKS, compile_java, java_of, javac_arguments
from peers import AsyncProfiler, lack
from tools import Jitprof, fresh_lab, row

FREQUENCY = 997
# In milliseconds of CPU time.
WARM_UP = 20000
LENGTH = 30000
LIBRARIES = [Path("/usr/share/java", f"{name}.jar") for name in ("h2", "servlet-api", *(
    f"jetty9-{part}" for part in ("http", "io", "security", "server", "servlet", "util")))]
OURS = r"(.*) \[(?:interpreted|inlined|C1|C2|native)\]_\[j\]"
THEIRS = r"(.*)_\[[01ij]\]"
RUN_NUMBERS = r"(?<=\$\$Lambda)\$\d+|[./](0x[0-9a-f]+|\d+)(?=\.)"


def innermost_methods(stacks: Iterable[tuple[list[str], int]], pattern: str) -> Counter:
    methods = Counter()
    for frames, count in stacks:
        found = next(filter(None, (re.fullmatch(pattern, f) for f in reversed(frames))), None)
        if found:
            methods[re.sub(RUN_NUMBERS, "", found[1]).replace("/", ".")] += count
    return methods


def overlap(left: Counter, right: Counter) -> float:
    """The two have as many samples as each other."""
    return (left & right).total() / left.total()


def deal(methods: Counter, size: int, hands: int, seed: int) -> list[Counter]:
    samples = random.Random(seed).sample(list(methods.elements()), size * hands)
    return [Counter(samples[hand::hands]) for hand in range(hands)]


def start(lab: Lab, version: int, arguments: list) -> Workload:
    path = ":".join(map(str, [".", *LIBRARIES]))
    compile_java(lab.folder, "-cp", path, ROOT / "tests/bench/Shop.java",
                 *(SOURCES / "java").glob("*.java"))
    return lab.start(java_of(version), "-cp", path, *arguments)


def compare(name: str, version: int, arguments: list) -> None:
    if cure := lack("async-profiler"):
        row(f"{name}, JDK {version}", cure, "", "", "", "")
        return
    with fresh_lab() as lab:
        jvm = start(lab, version, [*EVERY_POSITION, *arguments])
        peer = AsyncProfiler(lab, jvm.pid, 2 * FREQUENCY + 11, ["-a"])
        ours = lab.profile(jvm, LENGTH, "-F", FREQUENCY, "--tiers", "--no-enable")
        peer.stop()
        theirs = innermost_methods(peer.profile().stacks, THEIRS)
    methods = innermost_methods(ours.stacks, OURS)
    size = min(methods.total(), theirs.total() // 2)
    deals = [deal(methods, size, 1, seed) + deal(theirs, size, 2, seed) for seed in range(10)]
    with_us = mean(overlap(mine, first) for mine, first, _ in deals)
    with_itself = mean(overlap(first, second) for _, first, second in deals)
    row(f"{name}, JDK {version}", f"{size:,}", f"{with_us:.1%}",
        f"{with_itself:.1%}", f"{with_us / with_itself:.1%}",
        f"{ours.whole(among=OURS):.2%}")


def javac() -> None:
    for version in JDKS or [DEBIANS, 25]:
        compare("javac", version, javac_arguments(WARM_UP))


def web_server() -> None:
    for version in JDKS or [DEBIANS, 25]:
        compare("Jetty and H2", version, ["Shop", WARM_UP])


def cost_beside_agent() -> None:
    """The reader's turns come first, since it would also read a dump that the agent was writing."""
    with fresh_lab() as lab:
        jvm = start(lab, DEBIANS, javac_arguments(WARM_UP))

        def cost(frequency: int, only_dumps: bool) -> float:
            jitprof = Jitprof(lab, jvm.pid, frequency, only_dumps=only_dumps)
            jvm.work(5000)
            jitprof.stop()
            return jitprof.cost.cpu

        costs = {(frequency, only_dumps): median(cost(frequency, only_dumps) for _ in range(3))
                 for only_dumps in (False, True) for frequency in (99, 997)}
    for frequency in (99, 997):
        row(f"5 s of javac at {frequency} Hz",
            *(f"{costs[frequency, only_dumps]:.2f} s" for only_dumps in (False, True)))


TABLES = [
    (("Overlap with async-profiler", "Samples", "jitprof", "Itself", "Ratio", "Whole"),
     [javac, web_server]),
    (("jitprof's CPU time", "Reading memory", "With the agent"), [cost_beside_agent]),
]
