"""What --wall costs jitprof and its target, when the target has many threads that only wait."""

import time
from pathlib import Path

from harness import BUILT, only_child
from tools import Jitprof, fresh_lab, row

THREADS = 1000
FREQUENCY = 19
SECONDS = 20


def scheduled(pid: int) -> tuple[int, int]:
    """For how many nanoseconds the process's threads have run, and how often they were run."""
    threads = [path.read_text().split() for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(fields[0]) for fields in threads), sum(int(fields[2]) for fields in threads)


def parked() -> None:
    with fresh_lab() as lab:
        target = lab.start(BUILT / "threads", f"parked={THREADS}")
        # The last threads may still be on their way to sleep.
        time.sleep(1)
        target_before = scheduled(target.pid)
        jitprof = Jitprof(lab, target.pid, FREQUENCY, options=["--wall"])
        pid = only_child(jitprof.process.pid)
        # Copying each stack for the first time is no part of the steady cost.
        time.sleep(2)
        before, started = scheduled(pid)[0], time.monotonic_ns()
        time.sleep(SECONDS)
        share = (scheduled(pid)[0] - before) / (time.monotonic_ns() - started)
        jitprof.stop()
        ran, wakings = (now - then for now, then in zip(scheduled(target.pid), target_before))
        assert jitprof.profile().count(";parked;") >= THREADS * FREQUENCY * SECONDS
    row(f"{THREADS:,} parked threads at {FREQUENCY} Hz",
        f"{share:.1%} of a core, {jitprof.cost.memory / 1e6:.0f} MB",
        f"{ran / 1000:.0f} µs of CPU, woken {wakings} times")


TABLES = [(("With --wall", "jitprof", "The target"), [parked])]
