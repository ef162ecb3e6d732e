"""What one sample costs the thread that it interrupts, beside the kernel's own stack walk."""

from collections.abc import Sequence
from statistics import median

from comparison import BUILDS, at_most, compare, differences, turns
from harness import JITPROF, program
from settings import usually
from tools import BENCH, PROGRAMS, Jitprof, fresh_lab
from watcher import native_command, watch


def gap_lengths(command: list, frequency: int, builds: Sequence[str]) -> dict[str, float]:
    """Each sampler's median gap. All run at once, so that the noise is the same for each."""
    rates = {name: round(frequency * (0.98 + 0.02 * step))
             for step, name in enumerate(["nothing", *builds, "get_stack"])}
    with fresh_lab() as lab:
        workload = lab.start(*command)
        for name, rate in rates.items():
            if name in builds:
                Jitprof(lab, workload.pid, frequency=rate, build=name)
            else:
                lab.start(PROGRAMS / "peer", PROGRAMS / "peer.bpf.o", name, rate, workload.pid)
        lengths = {name: [] for name in rates}
        for _ in range(30):
            found = watch(workload, 1000)
            for name, rate in rates.items():
                lengths[name] += found.periodic_gaps(rate)
            if min(map(len, lengths.values())) >= 20:
                return {name: median(values) for name, values in lengths.items()}
    raise SystemExit("the sampled thread is preempted too often; run this on a quiet machine")


def compare_sample_cost(stack: str, command: list, frequency: int,
                        has_target: bool = False) -> None:
    results = [gap_lengths(command, frequency, builds) for builds in turns(usually(16, quick=4))]
    costs = {name: [lengths[name] - lengths["nothing"] for lengths in results]
             for name in (*BUILDS, "get_stack")}
    target = at_most(0, "No more than the peer", differences(costs[JITPROF], costs["get_stack"]))
    compare(f"In the thread: {stack} at {frequency} Hz", costs, "{:.1f} µs",
            f"`bpf_get_stack` {median(costs['get_stack']):.1f} µs", target if has_target else None)


def sample_cost() -> None:
    for size, frequency in ((5, 99), (20, 99), (20, 997)):
        compare_sample_cost(f"{size} KB of stack", native_command(size), frequency, size == 20)


def javascript() -> None:
    """With no dump, so the release names none of these frames."""
    compare_sample_cost("100 JavaScript frames",
                        ["taskset", "-c", 0, program("node"), BENCH / "gaps.js"], 99)
