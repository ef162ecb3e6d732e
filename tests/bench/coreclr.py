"""The .NET reader, beside the dump. Needs `tests/install-runtimes --dotnets`."""

import os
from collections.abc import Callable
from statistics import median

from clr import build, find_dotnet, write_large_source
from comparison import at_most, middle, turns
from harness import WITHOUT_ICU, Lab, csharp_compiler
from settings import usually
from tools import Jitprof, cpu_seconds, fresh_lab, row

MOST_MEMORY = 80e6
REQUESTS = 5000
# The options of each way to record, in the order of the columns.
WAYS = {"memory": [], "dump": ["--only-dumps"]}
# A pid, and what has it do a fixed job, ends the recording and returns the job's CPU time.
Job = tuple[int, Callable[[Jitprof], float]]
Start = Callable[[Lab], Job]


def server(lab: Lab) -> Job:
    shop = lab.start(*build(lab.folder, 10, "Shop"), env={"COUNTS_REQUESTS": "1"})
    shop.work(REQUESTS)
    before = cpu_seconds(shop.pid)

    def work(jitprof: Jitprof) -> float:
        shop.work(REQUESTS)
        jitprof.stop()
        return cpu_seconds(shop.pid) - before

    return shop.pid, work


def compiler(lab: Lab) -> Job:
    source = write_large_source(lab.folder / "large.cs", 300)
    process = lab.spawn(*csharp_compiler(find_dotnet("dotnet-sdk10")), "-t:library", source,
                        env=WITHOUT_ICU)

    def work(jitprof: Jitprof) -> float:
        jitprof.text = jitprof.cost.wait(jitprof.process, 0)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        return usage.ru_utime + usage.ru_stime

    return process.pid, work


def record(start: Start, frequency: int, options: list[str]) -> tuple[float, float, float]:
    """Returns the CPU time of jitprof, that of the target, and jitprof's memory."""
    with fresh_lab() as lab:
        pid, work = start(lab)
        jitprof = Jitprof(lab, pid, frequency, options=options)
        target = work(jitprof)
        assert jitprof.profile().share(r"_\[j\]") > 0.3
        return jitprof.cost.cpu, target, jitprof.cost.memory


def compare(name: str, start: Start) -> None:
    for frequency in (99, 997):
        results = {way: [] for way in WAYS}
        for ways in turns(usually(6, quick=1), list(WAYS)):
            for way in ways:
                results[way].append(record(start, frequency, WAYS[way]))
        ratios = [(ours[0] + ours[1]) / (dump[0] + dump[1])
                  for ours, dump in zip(results["memory"], results["dump"])]
        peak = max(memory for _, _, memory in results["memory"])
        cells = [map(median, zip(*found)) for found in results.values()]
        row(f"{name}, at {frequency} Hz",
            *(f"{own:.3f} s + {target:.2f} s, {memory / 1e6:.0f} MB"
              for own, target, memory in cells),
            f"{middle(ratios):.3f}", at_most(1, "", ratios).verdict(),
            at_most(MOST_MEMORY, "", [peak, peak]).verdict())


def dotnet_server() -> None:
    compare("ASP.NET Core", server)


def dotnet_compiler() -> None:
    compare("The C# compiler", compiler)


TABLES = [(("CPU of jitprof + the target", "From memory", "With the dump", "Memory / dump",
            "At most 1", "Under 80 MB"), [dotnet_server, dotnet_compiler])]
