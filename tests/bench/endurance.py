"""jitprof over time: as a service beside the last release, and started and killed many times."""

import os
import time
from pathlib import Path
from statistics import median

from comparison import BUILDS, HEADINGS, compare, for_each_build
from harness import BUILT, SOURCES, Profile, Score, open_files, program, run, runtime
from jvm import attach_at_once, attach_repeatedly, compile_hot
from machine import Machine, anonymous_memory
from tools import fresh_lab, row
from windows import kill_repeatedly


def start_services(machine, **options):
    """Both builds at once, so that they have the same work and the same noise."""
    return {build: machine.record("-a", "--interval", 10, "--out-dir", f"out-{number}",
                                  "--metrics-file", f"metrics-{number}", build=build, **options)
            for number, build in enumerate(BUILDS)}


def typical(measure, services, seconds):
    """For each build, a list of one value: the median of measure(pid) over that time."""
    values = for_each_build()
    for _ in range(seconds * 4):
        for build, service in services.items():
            values[build].append(measure(service.pid))
        time.sleep(0.25)
    return {build: [median(found)] for build, found in values.items()}


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def soak():
    with fresh_lab() as lab:
        machine = Machine(lab)
        machine.start(BUILT / "testjit", "addresses=64", "microseconds=0", "rounds=12000")
        services, started = start_services(machine), time.monotonic()
        for minutes in (1, 10):
            time.sleep(started + 60 * minutes - 5 - time.monotonic())
            sizes = typical(lambda pid: anonymous_memory(pid) / 1e6, services, 10)
            compare(f"Soak: anonymous RSS after {minutes} min", sizes, "{:.1f} MB")
        for service in services.values():
            service.stop()
        profiles = [Profile(run("report", lab.folder / f"out-{n}").stdout) for n in range(2)]
        newest = max(int(name[4:-4]) for frames, _ in profiles[0].stacks for name in frames
                     if name.startswith("gen_"))
        row(f"Soak: names, at {newest / (time.monotonic() - started):,.0f} functions a second",
            *(f"{s.right / s.total:.2%} right, {s.wrong} wrong" for s in map(Score, profiles)), "")


def start_fleet(lab, machine):
    commands = 10 * [[program("node"), "--perf-prof", SOURCES / "sourced.js", "app.js"]]
    commands += 40 * [[BUILT / "testjit", "buffered", "microseconds=20000"]]
    commands += 10 * [[BUILT / "testjit", "style=opaque", "unwind=v8", "depth=100"]]
    commands += 20 * [[BUILT / "native", scenario] for scenario in ("plain", "in_kernel")]
    commands += 100 * [["sh", "-c", "echo ready; while sleep 10; do :; done"]]
    for command in commands:
        lab.spawn(*machine.enter, *command)
    # Each lives for about 50 ms, at a priority that gets it the CPU for most of that.
    churn = f"echo ready; while :; do echo 30 | {BUILT}/testjit >last; rm $(ls jit-*); done"
    (lab.folder / "churn").mkdir()
    machine.start("nice", "-n", -20, "sh", "-c", "cd churn; " + churn)


def fleet():
    with fresh_lab() as lab:
        machine = Machine(lab)
        start_fleet(lab, machine)
        services = start_services(machine, wrapper=["nice", "-n", -10])
        time.sleep(60)

        def last_pid():
            return int(lab.spawn(*machine.enter, "sh", "-c", "echo $$").stdout.read())

        first_pid, started = last_pid(), time.monotonic()
        shares, descriptors = for_each_build(), []
        for _ in range(6):
            before, since = [cpu_seconds(services[build].pid) for build in BUILDS], time.monotonic()
            descriptors.append(typical(lambda pid: len(open_files(pid)), services, 20))
            available = (time.monotonic() - since) * os.cpu_count()
            for build, spent in zip(BUILDS, before):
                shares[build].append((cpu_seconds(services[build].pid) - spent) / available)
        rate = (last_pid() - first_pid) / (time.monotonic() - started)
        peaks = {build: [peak_megabytes(service.pid)] for build, service in services.items()}
        summaries = [service.stop().messages.strip().split("Hz, ")[-1]
                     for service in services.values()]
    compare(f"200 processes and {rate:.0f} new ones a second: CPU", shares, "{:.2%}")
    compare("The same: peak RSS", peaks, "{:.0f} MB")
    compare("The same: descriptors after 1 min", descriptors[0], "{:.0f}")
    compare("The same: descriptors after 3 min", descriptors[-1], "{:.0f}")
    row("The same: samples", *summaries, "")


def kills():
    with fresh_lab() as lab:
        lags = kill_repeatedly(lab, lab.start(BUILT / "native", "plain").pid, 100)
    row("100 SIGKILLs while storing windows",
        f"none torn; windows lost: {median(lags):.2f} in the median, {max(lags):.2f} at most")
    # A window is open until it is synced, which a busy disk can put off.
    assert median(lags) < 1


def attachments():
    for version, java in ((17, program("java")), (25, runtime("openjdk25/bin/java"))):
        with fresh_lab() as lab:
            compile_hot(lab.folder)
            attach_repeatedly(lab, java, 50)
        row(f"50 recordings and a SIGKILL on one JVM {version}", "healthy, with one agent loaded")
        with fresh_lab() as lab:
            compile_hot(lab.folder)
            for _ in range(20):
                attach_at_once(lab, java, 3)
        row(f"Three jitprofs at once on each of 20 JVMs {version}", "no thread dump")


TABLES = [(HEADINGS, [fleet, soak]), (("Cycles", "Outcome"), [kills, attachments])]
