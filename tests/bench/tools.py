"""Running jitprof and perf under measurement, and printing tables."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import JITPROF, ROOT, Lab, Profile, read_until

PROGRAMS = ROOT / "build/bench"


@contextlib.contextmanager
def fresh_lab():
    """Not in /tmp, which can be in memory: perf inject writes gigabytes."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="jitprof-bench-") as folder:
        lab = Lab(Path(folder))
        try:
            yield lab
        finally:
            lab.close()


class Cost:
    """Summed over the processes that it has waited for."""

    def __init__(self):
        self.cpu = self.wall = self.memory = self.written = 0

    def wait(self, process, started):
        """Returns the rest of its stdout."""
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode in (0, -signal.SIGINT), process.args
        self.wall += time.monotonic() - started
        self.cpu += usage.ru_utime + usage.ru_stime
        self.memory = max(self.memory, usage.ru_maxrss * 1024)
        self.written += usage.ru_oublock * 512
        return output.decode(errors="replace")

    def run(self, lab, *command, **options):
        started = time.monotonic()
        return self.wait(lab.spawn(*command, **options), started)

    def stop(self, process):
        started = time.monotonic()
        process.send_signal(signal.SIGINT)
        return self.wait(process, started)


class Jitprof:
    def __init__(self, lab, pid, *flags, frequency=997):
        self.cost = Cost()
        self.process = lab.spawn(JITPROF, "-F", frequency, "-p", pid, *flags, stderr=subprocess.PIPE)
        read_until(self.process.stderr.fileno(), "jitprof: sampling ")

    def stop(self):
        text = self.cost.stop(self.process)
        return Profile(text, self.process.stderr.read().decode())


class Perf:
    def __init__(self, lab, pid, unwinding="fp", frequency=997):
        self.lab, self.cost = lab, Cost()
        self.perf = ["perf", "--buildid-dir", lab.folder / "cache"]
        # It answers on its control descriptor once it is recording.
        answer, answer_end = os.pipe()
        self.process = lab.spawn(*self.perf, "record", "-qk1", "-e", "cpu-clock", "-F", frequency,
                                 "--call-graph", unwinding, "-p", pid, "-o", "perf.data",
                                 f"--control=fd:0,{answer_end}", pass_fds=[answer_end], stdout=None)
        os.close(answer_end)
        os.write(self.process.stdin.fileno(), b"ping\n")
        read_until(answer, "ack\n")
        os.close(answer)

    def stop(self):
        self.cost.stop(self.process)

    def script(self, inject=True, **options):
        if inject:
            self.cost.run(self.lab, *self.perf, "inject", "--jit", "-i", "perf.data", "-o", "jit.data")
        return self.cost.run(self.lab, *self.perf, "script", "--no-inline", "-i",
                             "jit.data" if inject else "perf.data", stderr=subprocess.DEVNULL, **options)


def fold(script):
    stacks = Counter()
    for sample in script.split("\n\n"):
        names = re.findall(r"^\t *[0-9a-f]+ (.*?)(?:\+0x[0-9a-f]+)? \([^()]*(?:\(deleted\))?\)$", sample, re.M)
        if sample.strip():
            stacks[";".join(["perf", *(name.replace(";", ":") for name in reversed(names))])] += 1
    return Profile("".join(f"{stack} {stacks[stack]}\n" for stack in sorted(stacks, key=str.encode)))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*headings):
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def judged(*cells):
    row(*cells[:-1], "met" if cells[-1] else "MISSED")
