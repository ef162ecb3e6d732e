"""jitprof over time: as a service beside 0.2.0, and started and killed many times."""

import time
from statistics import median

from comparison import HEADINGS, compare, cost_row
from fleet import fleet
from harness import BUILT, Profile, Score, program, run, runtime
from jvm import attach_at_once, attach_repeatedly, compile_hot
from machine import Machine, anonymous_memory
from service import start_services, typical
from tools import fresh_lab, row
from windows import kill_repeatedly


def reused_addresses():
    with fresh_lab() as lab:
        machine = Machine(lab)
        machine.start(BUILT / "testjit", "addresses=64", "microseconds=0", "rounds=12000")
        services, started = start_services(machine), time.monotonic()
        for minutes in (1, 10):
            time.sleep(started + 60 * minutes - 5 - time.monotonic())
            sizes = typical(lambda pid: anonymous_memory(pid) / 1e6, services, 10)
            compare(f"Reused addresses: anonymous RSS after {minutes} min", sizes, "{:.1f} MB")
        for service in services.values():
            service.stop()
        profiles = [Profile(run("report", lab.folder / f"out-{n}").stdout) for n in range(2)]
        newest = max(int(name[4:-4]) for frames, _ in profiles[0].stacks for name in frames
                     if name.startswith("gen_"))
        rate = newest / (time.monotonic() - started)
        cost_row(f"The same: names, at {rate:,.0f} functions a second",
                 *(f"{s.right / s.total:.2%} right, {s.wrong} wrong" for s in map(Score, profiles)))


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


TABLES = [(HEADINGS, [fleet, reused_addresses]), (("Cycles", "Outcome"), [kills, attachments])]
