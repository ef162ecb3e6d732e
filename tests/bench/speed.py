"""What jitprof costs, beside perf in the same run."""

import os
import re
import time
from collections import Counter
from statistics import mean, median, stdev

from harness import JITPROF, SOURCES, program
from tools import PROGRAMS, Cost, Jitprof, Perf, fresh_lab, judged

TYPESCRIPT = "/usr/share/nodejs/typescript"


def start_compiler(lab):
    node = lab.start(program("node"), "--perf-prof", SOURCES / "typescript.js", TYPESCRIPT)
    node.work(2000)
    return node


def compiler():
    ours, theirs = [], []
    for _ in range(3):
        with fresh_lab() as lab:
            jitprof = Jitprof(lab, start_compiler(lab).pid)
            time.sleep(10)
            assert jitprof.stop().whole() > 0.99
            ours.append(jitprof.cost)
        with fresh_lab() as lab:
            node = start_compiler(lab)
            perf = Perf(lab, node.pid)
            time.sleep(10)
            perf.stop()
            node.process.kill()
            perf.script()
            theirs.append(perf.cost)

    def both(field):
        return [median(getattr(cost, field) for cost in costs) for costs in (ours, theirs)]

    for work, field, least in (("CPU", "cpu", 15), ("from stop to output", "wall", 30)):
        a, b = both(field)
        judged(f"TypeScript compiler: {work}", f"{a:.3f} s", f"{b:.1f} s", f"{b / a:.0f}x less",
               f"{least}x", b / a >= least)
    a, b = (size / 1e6 for size in both("memory"))
    judged("TypeScript compiler: peak RSS", f"{a:.0f} MB", f"{b:.0f} MB", "", "64 MB", a <= 64)


def read_dump(lab, name):
    costs = [Cost(lab) for _ in range(5)]
    for cost in costs:
        assert "function_0000000" in cost.run(JITPROF, "lookup", name, "7e0000000000")
    return sorted(costs, key=lambda cost: cost.cpu)[2]


def dumps():
    with fresh_lab() as lab:
        perf, inject = ["perf", "--buildid-dir", lab.folder / "cache"], Cost(lab)
        Cost(lab).run(*perf, "record", "-qk1", "-e", "cpu-clock", "-o", "perf.data",
                      PROGRAMS / "big-dump", 100000)
        small = read_dump(lab, next(lab.folder.glob("jit-*.dump")))
        inject.run(*perf, "inject", "--jit", "-i", "perf.data", "-o", "jit.data")
        assert len(list(lab.folder.glob("jitted-*.so"))) == 100000
        judged("A dump of 100,000 functions", f"{small.wall:.3f} s", f"{inject.wall:.0f} s",
               f"{inject.wall / small.wall:.0f}x faster", "200x", inject.wall >= 200 * small.wall)
        for order in ([], ["scattered"]):
            big = read_dump(lab, Cost(lab).run(PROGRAMS / "big-dump", 1000000, *order).strip())
            judged(" ".join(["A dump of 1,000,000", *order, "functions"]),
                   f"{big.cpu:.2f} s, {big.memory / 1e6:.0f} MB", "",
                   f"{big.cpu / small.cpu:.1f}x the CPU of 100,000", "1 s, 160 MB",
                   big.cpu <= 1 and big.memory <= 160e6)


def watch(gaps, milliseconds):
    """Returns the rounds that the thread made, and the (start, length) of each gap in them."""
    gaps.request(milliseconds)
    rounds, *rest = map(int, gaps.process.stdout.readline().split())
    return rounds, list(zip(rest[::2], rest[1::2]))


def sampling_gaps(found, frequency):
    """The sampler's are those that have another exactly one period before them and after."""
    period, grain = 10**9 // frequency, 4000
    starts = Counter(start // grain for start, _ in found)

    def is_gap(time):
        return any(starts[time // grain + step] for step in (-1, 0, 1))

    return [length / 1000 for start, length in found
            if all(is_gap(start + turns * period) for turns in (-2, -1, 1, 2))]


def sample_cost():
    for size, frequency in ((5, 99), (20, 99), (20, 997)):
        # All three at once, so that the machine's noise is the same for each.
        rates = {"nothing": round(frequency * 0.98), "get_stack": round(frequency * 1.02)}
        with fresh_lab() as lab:
            gaps = lab.start(PROGRAMS / "gaps", size * 1024)
            for name, rate in rates.items():
                lab.start(PROGRAMS / "peer", PROGRAMS / "peer.bpf.o", name, rate, gaps.pid)
            Jitprof(lab, gaps.pid, frequency=frequency)
            found = watch(gaps, 10000)[1]
        base, peer, ours = (median(sampling_gaps(found, rate))
                            for rate in (*rates.values(), frequency))
        judged(f"In the thread: {size} KB of stack at {frequency} Hz", f"{ours - base:.1f} µs",
               f"{peer - base:.1f} µs", f"beyond {base:.1f} µs for the interrupt", "no more",
               ours <= peer)


def slowdown():
    rounds = {None: [], Perf: [], Jitprof: []}
    with fresh_lab() as lab:
        gaps = lab.start(PROGRAMS / "gaps", 20 * 1024)
        for tool in list(rounds) * 20:
            sampler = tool and tool(lab, gaps.pid, frequency=99)
            # Loading symbols at the first samples is no part of the steady cost.
            watch(gaps, 400)
            made, found = watch(gaps, 500)
            rounds[tool].append((made, sum(sampling_gaps(found, 99))))
            if sampler:
                sampler.stop()

    def slower(tool):
        shares = [100 * (1 - a[0] / b[0]) for a, b in zip(rounds[tool], rounds[None])]
        return mean(shares), 2 * stdev(shares) / len(shares) ** 0.5

    (ours, noise), (peer, peer_noise) = slower(Jitprof), slower(Perf)
    judged("Slow-down at 99 Hz: work done", f"{ours:.2f} ± {noise:.2f}%",
           f"{peer:.2f} ± {peer_noise:.2f}%", "", "under 0.5%, no worse",
           None if abs(ours - 0.5) < noise else ours < 0.5 and ours - noise <= peer + peer_noise)
    ours, peer = (median(taken for _, taken in rounds[tool]) / 5000 for tool in (Jitprof, Perf))
    judged("Slow-down at 99 Hz: time in interrupts", f"{ours:.3f}%", f"{peer:.3f}%", "",
           "under 0.5%, no worse", ours < 0.5 and ours <= peer)


def saturation():
    with fresh_lab() as lab:
        pids = [str(start_compiler(lab).pid) for _ in range(os.cpu_count())]
        jitprof = Jitprof(lab, ",".join(pids), frequency=4999)
        time.sleep(10)
        profile = jitprof.stop()
    dropped = int(re.search(r"(\d+) dropped", profile.messages)[1])
    judged("A compiler on each core at 4,999 Hz",
           f"{dropped} of {profile.total + dropped:,} dropped", "", f"{profile.whole():.1%} whole",
           "none", dropped == 0)


PARTS = [compiler, dumps, sample_cost, slowdown, saturation]
HEADINGS = ("Work", "jitprof", "Peer", "Result", "Target", "")
