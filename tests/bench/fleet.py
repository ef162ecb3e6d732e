"""jitprof as a service over 200 processes, beside 0.2.0 and perf."""

import os
import signal
import time
from pathlib import Path
from statistics import median

from comparison import BUILDS, Estimate, Target, at_most, compare, cost_row
from harness import BUILT, JITPROF, SOURCES, Lab, Workload, only_child, open_files, program
from jvm import compile_hot
from machine import Machine
from service import samples_by_process, start_services, typical
from settings import WITH_PEERS, usually
from tools import DEBIANS_PYTHON, Perf, family_cpu_seconds, fresh_lab

FREQUENCY = 19
# For each flagless runtime's process name: a frame, and the samples that should nearly all have it.
# A starved JVM spends much of its time in its own threads, which run no Java.
KNOWN_FRAMES = {"node": (";borrowed app.js", ""), "python3": (";middle hot.py", ""),
                "java": (r";Hot\.work", r"JavaCalls::|_\[j\]|\[(unknown|truncated)\]")}
LEAST_SAMPLES = 10


def signal_all(workloads: list[Workload], number: int) -> None:
    for workload in workloads:
        os.killpg(workload.pid, number)


def start_fleet(lab: Lab, machine: Machine) -> list[Workload]:
    """Leaves them stopped: among 100 spinning processes, anything takes minutes to start or end."""
    compile_hot(lab.folder)
    flagless = 5 * [[program("java"), "Hot"]] + 5 * [[DEBIANS_PYTHON, SOURCES / "hot.py"]]
    flagless += 10 * [[program("node"), SOURCES / "sourced.js", "app.js"]]
    others = 40 * [[BUILT / "testjit", "buffered", "microseconds=20000"]]
    others += 10 * [[BUILT / "testjit", "style=opaque", "unwind=v8", "depth=100"]]
    others += 15 * [[BUILT / "native", scenario] for scenario in ("plain", "in_kernel")]
    others += 99 * [["sh", "-c", "echo ready; while sleep 10; do :; done"]]
    # Each lives for about 50 ms, at a priority that gets it the CPU for most of that.
    churn = f"echo ready; while :; do echo 30 | {BUILT}/testjit >last; rm $(ls jit-*); done"
    (lab.folder / "churn").mkdir()
    others.append(["nice", "-n", -20, "sh", "-c", "cd churn; " + churn])
    workloads = []
    for command in flagless + others:
        workloads.append(machine.start(*command))
        signal_all(workloads[-1:], signal.SIGSTOP)
    return workloads


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def compare_names(folder: Path, since: int) -> None:
    profiles = [samples_by_process(folder / f"out-{n}", "comm", since) for n in range(len(BUILDS))]
    for name, (frame, among) in KNOWN_FRAMES.items():
        counts = [(found[name].count(frame), found[name].count(among)) if name in found else (0, 0)
                  for found in profiles]
        named, total = counts[0]
        cost_row(f"The same: samples of flagless `{name}` with its known function",
                 *(f"{named} of {total}" for named, total in counts),
                 target=Target("90%", Estimate(max(0.9 * total, LEAST_SAMPLES) - named, 0)))


def fleet() -> None:
    with fresh_lab() as lab:
        machine = Machine(lab)
        targets = start_fleet(lab, machine)
        # perf's -a would reach beyond the namespace.
        perf = WITH_PEERS and Perf(lab, ",".join(str(only_child(t.pid)) for t in targets),
                                   frequency=FREQUENCY)
        services = start_services(machine, wrapper=["nice", "-n", -10])
        pids = {build: service.pid for build, service in services.items()}
        if perf:
            pids["perf"] = only_child(perf.process.pid)
        signal_all(targets, signal.SIGCONT)
        recording_since = time.monotonic()
        time.sleep(usually(60, quick=10))

        def last_pid() -> int:
            return int(lab.spawn(*machine.enter, "sh", "-c", "echo $$").stdout.read())

        first_pid, started = last_pid(), time.monotonic()
        warm = time.time_ns()
        shares, descriptors = {tool: [] for tool in pids}, []
        for _ in range(usually(6, quick=1)):
            before, since = list(map(family_cpu_seconds, pids.values())), time.monotonic()
            descriptors.append(typical(lambda pid: len(open_files(pid)), services, 20))
            available = (time.monotonic() - since) * os.cpu_count()
            for (tool, pid), spent in zip(pids.items(), before):
                shares[tool].append((family_cpu_seconds(pid) - spent) / available)
        rate = (last_pid() - first_pid) / (time.monotonic() - started)
        signal_all(targets, signal.SIGSTOP)
        available = (time.monotonic() - recording_since) * os.cpu_count()
        peaks = {tool: [peak_megabytes(pid)] for tool, pid in pids.items()}
        summaries = [service.stop().messages.strip().split("Hz, ")[-1]
                     for service in services.values()]
        peer_cpu = peer_size = ""
        if perf:
            perf.stop()
            recorded = perf.cost.cpu
            perf.script(inject=False)
            peer_cpu = (f"perf record {median(shares['perf']):.2%}, "
                        f"and script {(perf.cost.cpu - recorded) / available:.2%}")
            peer_size = f"perf record {peaks['perf'][0]:.0f} MB"
        compare(f"{len(targets)} processes and {rate:.0f} new ones a second: CPU", shares, "{:.2%}",
                peer_cpu, at_most(0.0025, "0.25% of the machine", shares[JITPROF]))
        compare("The same: peak RSS", peaks, "{:.0f} MB", peer_size,
                at_most(60, "60 MB", peaks[JITPROF]))
        compare_names(lab.folder, warm)
    compare("The same: descriptors at first", descriptors[0], "{:.0f}")
    compare("The same: descriptors at last", descriptors[-1], "{:.0f}")
    cost_row("The same: samples", *summaries)
