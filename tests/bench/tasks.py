"""What --async costs among many tasks and a large heap, and how right its shares are."""

import os
import statistics
import subprocess
import time

from awaits import measure_backends
from harness import SOURCES, only_child, runtime
from settings import WITH_PEERS, usually
from tools import BENCH, Cost, Jitprof, cpu_seconds, fresh_lab, row

SLOW, FAST = (rf";route [^;]*;{name}Backend [^;]*;\[awaiting\];$" for name in ("slow", "fast"))
TASKS = 10000
SECONDS = usually(20, 8)
TURNS = usually(40, 10)
TURN_MILLISECONDS = 2000
CROWDS = {
    "Node 24": lambda: (runtime("nodejs24/bin/node"), BENCH / "crowd.js"),
    "asyncio, CPython 3.15": lambda: (runtime("python3.15/bin/python"), BENCH / "crowd.py",
                                      "asyncio"),
    "gevent": lambda: (runtime("gevent/bin/python"), BENCH / "crowd.py", "gevent"),
}


def awaited_shares() -> None:
    for slow, fast, load in ((70, 30, "calm"), (70, 30, "allocating"), (5, 5, "calm")):
        with fresh_lab() as lab:
            service = lab.start(runtime("nodejs24/bin/node"), SOURCES / "services/awaiting.js",
                                runtime("fastify/node_modules/fastify"), slow, fast, load)
            figures = measure_backends(lab, service, 1000 * SECONDS, SLOW, FAST)
        row(f"Fastify, {slow} and {fast} ms, {load}", *(f"{figure:.1%}" for figure in figures))


def serve(crowd, milliseconds: int) -> int:
    crowd.request(milliseconds)
    return int(crowd.expect("\n"))


def measure_loss(lab, crowd) -> str:
    """The machine's speed drifts, so short turns are paired."""
    ratios = []
    for _ in range(TURNS):
        before = serve(crowd, TURN_MILLISECONDS // 2)
        jitprof = Jitprof(lab, crowd.pid, 99, options=["--async"])
        during = serve(crowd, TURN_MILLISECONDS)
        jitprof.stop()
        ratios.append(1 - during / (before + serve(crowd, TURN_MILLISECONDS // 2)))
    error = 2 * statistics.stdev(ratios) / len(ratios) ** 0.5
    return f"{100 * statistics.mean(ratios):.1f} ± {error:.1%}"


def measure_peer(lab, crowd) -> float:
    cost = Cost(lab)
    crowd.request(1000 * SECONDS)
    cost.run(crowd.process.args[0], "-m", "profiling.sampling", "attach", "--async-aware",
             "--async-mode", "all", "-r", "99", "-d", SECONDS, "--collapsed", "-o", os.devnull,
             crowd.pid, stderr=subprocess.DEVNULL)
    crowd.expect("\n")
    return cost.cpu


def crowd_cost() -> None:
    for name, command in CROWDS.items():
        with fresh_lab() as lab:
            crowd = lab.start(*command())
            serve(crowd, 2000)
            jitprof = Jitprof(lab, crowd.pid, 99, options=["--async"])
            started = time.monotonic()
            serve(crowd, 1000 * SECONDS)
            share = cpu_seconds(only_child(jitprof.process.pid)) / (time.monotonic() - started)
            jitprof.stop()
            found = jitprof.profile().count(r"\bconnection .*\[awaiting\]") / (99 * SECONDS * TASKS)
            peer = measure_peer(lab, crowd) if WITH_PEERS and "3.15" in name else None
            loss = measure_loss(lab, crowd)
        row(name, f"{found:.1%}", f"{share:.1%} of a core, {jitprof.cost.memory / 1e6:.0f} MB",
            loss, f"{peer:.1f} s, {peer / jitprof.cost.cpu:.1f} times as much" if peer else "")


TABLES = [
    (("32 requests", "The first backend's share", "Its true share", "The total, of the true one"),
     [awaited_shares]),
    ((f"{TASKS:,} tasks and 500 MB", "Tasks found", "jitprof (target: 10%)",
      "Throughput lost (target: 2%)", "profiling.sampling (target: 5 times)"), [crowd_cost]),
]
