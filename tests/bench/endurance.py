"""jitprof as a service: its memory over ten minutes, and its cost on a busy machine."""

import os
import time
from pathlib import Path
from statistics import median

from harness import BUILT, SOURCES, Profile, Score, open_files, program, run
from machine import Machine, anonymous_memory
from tools import fresh_lab, judged

SERVICE = ["-a", "--interval", 10, "--out-dir", "out", "--metrics-file", "metrics"]


def typical(measure, seconds):
    values = []
    for _ in range(seconds * 4):
        values.append(measure())
        time.sleep(0.25)
    return median(values)


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def soak():
    with fresh_lab() as lab:
        machine = Machine(lab)
        machine.start(BUILT / "testjit", "addresses=64", "microseconds=0", "rounds=12000")
        recording, started = machine.record(*SERVICE), time.monotonic()
        sizes = []
        for minutes in (1, 10):
            time.sleep(started + 60 * minutes - 5 - time.monotonic())
            sizes.append(typical(lambda: anonymous_memory(recording.pid), 10) / 1e6)
        recording.stop()
        profile = Profile(run("report", lab.folder / "out").stdout)
        newest = max(int(name[4:-4]) for frames, _ in profile.stacks for name in frames
                     if name.startswith("gen_"))
        rate, score = newest / (time.monotonic() - started), Score(profile)
    judged(f"Soak: {rate:,.0f} functions a second",
           f"{score.right / score.total:.2%} right, {score.wrong} wrong",
           "99% at 30,000", score.right >= 0.99 * score.total and rate >= 30000)
    judged("Soak: anonymous RSS after 1 and 10 minutes", f"{sizes[0]:.1f} MB, {sizes[1]:.1f} MB",
           "within 10%", sizes[1] <= 1.1 * sizes[0])


def fleet():
    with fresh_lab() as lab:
        machine = Machine(lab)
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
        recording = machine.record(*SERVICE, wrapper=["nice", "-n", -10])
        time.sleep(60)

        def progress():
            last_pid = lab.spawn(*machine.enter, "sh", "-c", "echo $$").stdout.read()
            return time.monotonic(), cpu_seconds(recording.pid), int(last_pid)

        before = progress()
        early = typical(lambda: len(open_files(recording.pid)), 20)
        time.sleep(80)
        late = typical(lambda: len(open_files(recording.pid)), 20)
        wall, cpu, born = (b - a for a, b in zip(before, progress()))
        status = Path(f"/proc/{recording.pid}/status").read_text()
        peak = int(status.split("VmHWM:")[1].split()[0]) * 1024
        summary = recording.stop().messages.strip().split("Hz, ")[-1]
    share = cpu / wall / os.cpu_count()
    judged(f"200 processes and {born / wall:.0f} new ones a second: CPU",
           f"{share:.2%} of the machine; {summary}", "under 0.5%", share < 0.005)
    judged("The same: peak RSS", f"{peak / 1e6:.0f} MB", "under 100 MB", peak < 100e6)
    judged("The same: descriptors after 1 and 3 minutes", f"{early:.0f}, {late:.0f}", "no leak",
           late <= early * 1.1)


PARTS = [fleet, soak]
HEADINGS = ("Work", "jitprof", "Target", "")
