"""What jitprof costs, beside the last release and beside perf, all in the same run."""

import os
import re
import time
from collections import Counter
from statistics import mean, median, stdev

from comparison import BUILDS, HEADINGS, compare, for_each_build, ratio, turns
from harness import ROOT, SOURCES, program
from tools import PROGRAMS, Cost, Jitprof, Perf, fresh_lab, row

TYPESCRIPT = "/usr/share/nodejs/typescript"
WITH_PERF = True


def start_compiler(lab, flags=("--perf-prof",)):
    node = lab.start(program("node"), *flags, SOURCES / "typescript.js", TYPESCRIPT)
    node.work(2000)
    return node


def compiler_under_perf():
    with fresh_lab() as lab:
        node = start_compiler(lab)
        perf = Perf(lab, node.pid)
        time.sleep(10)
        perf.stop()
        node.process.kill()
        perf.script()
        return perf.cost


def compiler():
    costs, stopped_last, perfs = for_each_build(), for_each_build(), []
    for turn, builds in enumerate(turns(8)):
        # Both builds at once, so that they see the same stacks and the same noise.
        with fresh_lab() as lab:
            node = start_compiler(lab)
            running = {build: Jitprof(lab, node.pid, build=build, only_dumps=True)
                       for build in builds}
            time.sleep(10)
            for jitprof in running.values():
                jitprof.stop()
            for build, jitprof in running.items():
                assert jitprof.profile().whole() > 0.99
                costs[build].append(jitprof.cost)
            # Stopping takes about 0.1 s longer while another jitprof is attached.
            stopped_last[builds[-1]].append(running[builds[-1]].cost)
        if WITH_PERF and turn % 3 == 0:
            perfs.append(compiler_under_perf())
    for work, results, style, value in (
            ("CPU", costs, "{:.3f} s", lambda cost: cost.cpu),
            ("from stop to output", stopped_last, "{:.3f} s", lambda cost: cost.wall),
            ("peak RSS", costs, "{:.0f} MB", lambda cost: cost.memory / 1e6)):
        peer = style.format(median(map(value, perfs))) if perfs else ""
        compare(f"TypeScript compiler: {work}", results, style, peer, value=value)


def compiler_with_no_flags():
    costs = []
    for _ in range(3):
        with fresh_lab() as lab:
            jitprof = Jitprof(lab, start_compiler(lab, flags=()).pid)
            time.sleep(10)
            jitprof.stop()
            assert jitprof.profile().share(r"\[(unknown|truncated)\]") <= 0.005
            costs.append(jitprof.cost)
    cpu, memory = median(cost.cpu for cost in costs), median(cost.memory for cost in costs)
    row("TypeScript compiler with no flags: CPU, peak RSS", f"{cpu:.2f} s, {memory / 1e6:.0f} MB",
        "", "", "")


def read_dump(lab, name, count):
    costs = for_each_build()
    for builds in turns(count):
        for build in builds:
            costs[build].append(Cost(lab))
            assert "function_0000000" in costs[build][-1].run(build, "lookup", name, "7e0000000000")
    return costs


def inject_seconds(lab):
    perf, inject = ["perf", "--buildid-dir", lab.folder / "cache"], Cost(lab)
    Cost(lab).run(*perf, "record", "-qk1", "-e", "cpu-clock", "-o", "perf.data",
                  PROGRAMS / "big-dump", 100000)
    inject.run(*perf, "inject", "--jit", "-i", "perf.data", "-o", "jit.data")
    assert len(list(lab.folder.glob("jitted-*.so"))) == 100000
    return inject.wall


def dumps():
    with fresh_lab() as lab:
        small = read_dump(lab, Cost(lab).run(PROGRAMS / "big-dump", 100000).strip(), 40)
        compare("A dump of 100,000 functions: time", small, "{:.3f} s",
                f"{inject_seconds(lab):.0f} s" if WITH_PERF else "", value=lambda cost: cost.wall)
        for order in ([], ["scattered"]):
            big = read_dump(lab, Cost(lab).run(PROGRAMS / "big-dump", 1000000, *order).strip(), 8)
            work = " ".join(["A dump of 1,000,000", *order, "functions"])
            compare(f"{work}: CPU", big, "{:.2f} s", "", value=lambda cost: cost.cpu)
            compare(f"{work}: peak RSS", big, "{:.0f} MB", "", value=lambda cost: cost.memory / 1e6)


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


def native_gaps(kilobytes):
    return [PROGRAMS / "gaps", kilobytes * 1024]


def javascript_gaps():
    return ["taskset", "-c", 0, program("node"), ROOT / "tests/bench/gaps.js"]


def gap_lengths(command, frequency, builds):
    """Each sampler's median gap. All run at once, so that the noise is the same for each."""
    rates = {name: round(frequency * (0.98 + 0.02 * step))
             for step, name in enumerate(["nothing", *builds, "get_stack"])}
    with fresh_lab() as lab:
        gaps = lab.start(*command)
        for name, rate in rates.items():
            if name in builds:
                Jitprof(lab, gaps.pid, frequency=rate, build=name)
            else:
                lab.start(PROGRAMS / "peer", PROGRAMS / "peer.bpf.o", name, rate, gaps.pid)
        lengths = {name: [] for name in rates}
        for _ in range(30):
            found = watch(gaps, 1000)[1]
            for name, rate in rates.items():
                lengths[name] += sampling_gaps(found, rate)
            if min(map(len, lengths.values())) >= 20:
                return {name: median(values) for name, values in lengths.items()}
    raise SystemExit("the sampled thread is preempted too often; run this on a quiet machine")


def compare_sample_cost(stack, command, frequency):
    results = [gap_lengths(command, frequency, builds) for builds in turns(8)]
    costs = {name: [lengths[name] - lengths["nothing"] for lengths in results]
             for name in (*BUILDS, "get_stack")}
    compare(f"In the thread: {stack} at {frequency} Hz", costs, "{:.1f} µs",
            f"{median(costs['get_stack']):.1f} µs")


def sample_cost():
    for size, frequency in ((5, 99), (20, 99), (20, 997)):
        compare_sample_cost(f"{size} KB of stack", native_gaps(size), frequency)


def compare_slowdown(title, command):
    rounds, taken = ({tool: [] for tool in (None, "perf", *BUILDS)} for _ in range(2))
    with fresh_lab() as lab:
        gaps = lab.start(*command)
        for builds in turns(20 if WITH_PERF else 10):
            for tool in (None, *builds, *["perf"] * WITH_PERF):
                sampler = tool and (Perf(lab, gaps.pid, frequency=99) if tool == "perf"
                                    else Jitprof(lab, gaps.pid, frequency=99, build=tool))
                # Loading symbols at the first samples is no part of the steady cost.
                watch(gaps, 400)
                made, found = watch(gaps, 500)
                rounds[tool].append(made)
                taken[tool].append(sum(sampling_gaps(found, 99)) / 5000)
                if sampler:
                    sampler.stop()

    def slower(tool):
        shares = [100 * (1 - made / alone) for made, alone in zip(rounds[tool], rounds[None])]
        return f"{mean(shares):.2f} ± {2 * stdev(shares) / len(shares) ** 0.5:.2f}%"

    row(f"{title}: work done", *map(slower, BUILDS),
        ratio(*([1 / made for made in rounds[build]] for build in BUILDS)),
        slower("perf") if WITH_PERF else "")
    compare(f"{title}: time in interrupts", taken, "{:.3f}%",
            f"{median(taken['perf']):.3f}%" if WITH_PERF else "")


def slowdown():
    compare_slowdown("Slow-down at 99 Hz", native_gaps(20))


def javascript():
    """With no dump, so the release names none of these frames."""
    compare_sample_cost("100 JavaScript frames", javascript_gaps(), 99)
    compare_slowdown("Slow-down under 100 JavaScript frames", javascript_gaps())
    compiler_with_no_flags()


def saturation():
    costs, kept, dropped = for_each_build(), Counter(), Counter()
    with fresh_lab() as lab:
        pids = ",".join(str(start_compiler(lab).pid) for _ in range(os.cpu_count()))
        for builds in turns(4):
            for build in builds:
                jitprof = Jitprof(lab, pids, frequency=4999, build=build, only_dumps=True)
                time.sleep(3)
                jitprof.stop()
                profile = jitprof.profile()
                kept[build] += profile.total
                dropped[build] += int(re.search(r"(\d+) dropped", profile.messages)[1])
                costs[build].append(1e6 * jitprof.cost.cpu / profile.total)
    work = "A compiler on each core at 4,999 Hz"
    losses = (f"{dropped[build]:,} of {kept[build] + dropped[build]:,}" for build in BUILDS)
    row(f"{work}: dropped", *losses, "", "")
    compare(f"{work}: CPU for a sample", costs, "{:.1f} µs", "")


TABLES = [((*HEADINGS, "Peer"), [compiler, dumps, sample_cost, slowdown, javascript, saturation])]
