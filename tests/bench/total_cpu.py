"""All the CPU time that a recording takes, in the target and the profiler, from start to output."""

from pathlib import Path
from statistics import median

from comparison import BUILDS, HEADINGS, at_most, cost_row, differences, middle, ratio, turns
from harness import JITPROF
from peers import absent
from settings import usually
from tools import cpu_seconds, fresh_lab
from watcher import FREQUENCY, JVM, NODE, PYTHON, Runtime, check_sampled, watch

SECONDS = 10


def counts_interrupts_apart() -> bool:
    """With CONFIG_IRQ_TIME_ACCOUNTING, a thread's CPU time leaves out what BPF takes from it."""
    return Path("/proc/stat").read_text().split()[6] != "0"


def record(runtime: Runtime, tool: str | None) -> tuple[float, float]:
    """Returns the CPU time of the profiler, and all of the target's that was not its own work."""
    with fresh_lab() as lab:
        workload = runtime.start(lab)
        before = cpu_seconds(workload.pid)
        profiler = tool and runtime.attach(tool, lab, workload)
        worked = SECONDS - watch(workload, 1000 * SECONDS).lost_seconds()
        if profiler:
            profiler.stop()
        spent = cpu_seconds(workload.pid) - before
        if profiler:
            check_sampled(tool, profiler.profile(), 1000 * SECONDS)
        return profiler.cost.cpu if profiler else 0, spent - worked


def compare_total(runtime: Runtime, has_target: bool = True) -> None:
    work = f"Total CPU for {SECONDS} s at {FREQUENCY} Hz, {runtime.name}"
    if counts_interrupts_apart():
        cost_row(work, "Not measured: this kernel charges interrupts to no thread", "")
        return
    results = {tool: [] for tool in runtime.tools()}
    for tools in turns(usually(5, quick=1), list(results)):
        for tool in tools:
            results[tool].append(record(runtime, tool))
    alone = [inside for _, inside in results.pop(None)]
    totals = {tool: differences(list(map(sum, found)), alone) for tool, found in results.items()}
    peers = [tool for tool in totals if tool not in BUILDS]

    def cell(tool: str) -> str:
        inside = median(differences([inside for _, inside in results[tool]], alone))
        return f"{middle(totals[tool]):.3f} s, {inside:.3f} in the target"

    best = min(peers, key=lambda peer: median(totals[peer]), default=None)
    cost_row(work, *map(cell, BUILDS), ratio(*(totals[build] for build in BUILDS)),
             "; ".join([*(f"{peer} {cell(peer)}" for peer in peers), *absent(runtime.peers)]),
             at_most(0, "The lowest", differences(totals[JITPROF], totals[best]))
             if has_target and best else None)


def node_total_cpu() -> None:
    compare_total(NODE)


def python_total_cpu() -> None:
    compare_total(PYTHON)


def jvm_total_cpu() -> None:
    compare_total(JVM, has_target=False)


RUNTIMES = [node_total_cpu, python_total_cpu, jvm_total_cpu]
TABLES = [(HEADINGS, RUNTIMES)]
