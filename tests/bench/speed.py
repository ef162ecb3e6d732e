"""What jitprof's own process costs, beside 0.2.0 and perf, all in the same run."""

import os
import re
import time
from collections import Counter
from collections.abc import Sequence

from comparison import BUILDS, HEADINGS, at_most, compare, cost_row, for_each_build, select, turns
from harness import JITPROF, SOURCES, Lab, Profile, Workload, program
from in_thread import javascript, sample_cost
from settings import WITH_PEERS, usually
from slowdown import native_slowdown
from tools import PROGRAMS, Cost, Jitprof, Perf, fold, fresh_lab

TYPESCRIPT = "/usr/share/nodejs/typescript"
SECONDS = 10
# As in big-dump.c.
CALLED_EVERY = 997


def cpu(cost: Cost) -> float:
    return cost.cpu


def wall(cost: Cost) -> float:
    return cost.wall


def megabytes(cost: Cost) -> float:
    return cost.memory / 1e6


def record_at_once(lab: Lab, pid: int, builds: Sequence[str], seconds: int = SECONDS,
                   **options: object) -> dict:
    """So that the builds see the same stacks and the same noise."""
    running = {build: Jitprof(lab, pid, build=build, **options) for build in builds}
    time.sleep(seconds)
    for jitprof in running.values():
        jitprof.stop()
    return running


def record_with_perf(lab: Lab, workload: Workload) -> tuple[Cost, Profile]:
    perf = Perf(lab, workload.pid)
    time.sleep(SECONDS)
    perf.stop()
    workload.process.kill()
    return perf.cost, fold(perf.script())


def start_compiler(lab: Lab, flags: Sequence[str] = ("--perf-prof",)) -> Workload:
    node = lab.start(program("node"), *flags, SOURCES / "typescript.js", TYPESCRIPT)
    node.work(2000)
    return node


def check_called(profile: Profile) -> None:
    numbers = {int(number) for frames, _ in profile.stacks
               for number in re.findall(r"function_(\d+)", frames[-1])}
    assert profile.share(r"function_\d") > 0.9
    assert all(number % CALLED_EVERY == 0 for number in numbers)


def live_dump_under_perf() -> tuple[str, str]:
    """perf writes a file for each function, so a million would take minutes and gigabytes."""
    functions = usually(100000, quick=10000)
    with fresh_lab() as lab:
        cost, profile = record_with_perf(lab, lab.start(PROGRAMS / "big-dump", functions, "live"))
    check_called(profile)
    return (f"perf {cost.cpu:.1f} s, for {functions:,}",
            f"perf {megabytes(cost):.0f} MB, for {functions:,}")


def live_dump() -> None:
    peer_cpu, peer_size = live_dump_under_perf() if WITH_PEERS else ("", "")
    for order in ([], ["scattered"]):
        costs = for_each_build()
        with fresh_lab() as lab:
            target = lab.start(PROGRAMS / "big-dump", 1000000, "live", *order)
            for builds in turns(usually(6, quick=1)):
                for build, jitprof in record_at_once(lab, target.pid, builds).items():
                    check_called(jitprof.profile())
                    costs[build].append(jitprof.cost)
        seconds, sizes = select(costs, cpu), select(costs, megabytes)
        compare(" ".join(["A live process with 1,000,000", *order, "functions: CPU"]), seconds,
                "{:.2f} s", peer_cpu, at_most(1, "1 s", seconds[JITPROF]))
        compare("The same: peak RSS", sizes, "{:.0f} MB", peer_size,
                at_most(128, "128 MB", sizes[JITPROF]))


def read_dump(lab: Lab, count: int, *arguments: object) -> dict[str, list[Cost]]:
    name, costs = Cost(lab).run(PROGRAMS / "big-dump", *arguments).strip(), for_each_build()
    for builds in turns(count):
        for build in builds:
            costs[build].append(Cost(lab))
            assert "function_0000000" in costs[build][-1].run(build, "lookup", name, "7e0000000000")
    return costs


def inject_seconds(lab: Lab) -> float:
    perf, inject = ["perf", "--buildid-dir", lab.folder / "cache"], Cost(lab)
    Cost(lab).run(*perf, "record", "-qk1", "-e", "cpu-clock", "-o", "perf.data",
                  PROGRAMS / "big-dump", 100000)
    inject.run(*perf, "inject", "--jit", "-i", "perf.data", "-o", "jit.data")
    assert len(list(lab.folder.glob("jitted-*.so"))) == 100000
    return inject.wall


def dumps() -> None:
    with fresh_lab() as lab:
        small = read_dump(lab, usually(40, quick=6), 100000)
        compare("A dump of 100,000 functions: time", select(small, wall), "{:.3f} s",
                f"perf {inject_seconds(lab):.0f} s" if WITH_PEERS else "")
        for order in ([], ["scattered"]):
            big = read_dump(lab, usually(8, quick=2), 1000000, *order)
            work = " ".join(["A dump of 1,000,000", *order, "functions"])
            compare(f"{work}: CPU", select(big, cpu), "{:.2f} s")
            compare(f"{work}: peak RSS", select(big, megabytes), "{:.0f} MB")


def saturation() -> None:
    costs, kept, dropped = for_each_build(), Counter(), Counter()
    with fresh_lab() as lab:
        pids = ",".join(str(start_compiler(lab).pid) for _ in range(os.cpu_count()))
        for builds in turns(usually(4, quick=1)):
            for build in builds:
                jitprof = Jitprof(lab, pids, frequency=4999, build=build, only_dumps=True)
                time.sleep(3)
                jitprof.stop()
                profile = jitprof.profile()
                kept[build] += profile.total
                dropped[build] += int(re.search(r"(\d+) dropped", profile.messages)[1])
                costs[build].append(1e6 * jitprof.cost.cpu / profile.total)
    work = "A compiler on each core at 4,999 Hz"
    cost_row(f"{work}: dropped",
             *(f"{dropped[build]:,} of {kept[build] + dropped[build]:,}" for build in BUILDS))
    compare(f"{work}: CPU for a sample", costs, "{:.1f} µs")


TABLES = [(HEADINGS, [dumps, live_dump, sample_cost, native_slowdown, javascript, saturation])]
