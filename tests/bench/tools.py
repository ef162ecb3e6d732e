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

from harness import JITPROF, ROOT, Lab, Profile, only_child, read_until

BENCH = ROOT / "tests/bench"
PROGRAMS = ROOT / "build/bench"
DEBIANS_PYTHON = "/usr/bin/python3"
FRAME = r"^\t *[0-9a-f]+ (.*?)(?:\+0x[0-9a-f]+)? \([^()]*(?:\(deleted\))?\)$"


@contextlib.contextmanager
def fresh_lab():
    """Not in /tmp, which can be in memory: perf inject writes gigabytes."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="jitprof-bench-") as folder:
        lab = Lab(Path(folder))
        try:
            yield lab
        finally:
            lab.close()


def cpu_seconds(pid: int) -> float:
    """By the clock that clock_getcpuclockid() gives, which counts threads that have ended."""
    return time.clock_gettime(~pid << 3 | 2)


def family(pid: int) -> list[int]:
    """A process and its descendants."""
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(member for child in children.split() for member in family(int(child)))]


def family_cpu_seconds(pid: int) -> float:
    return sum(map(cpu_seconds, family(pid)))


class Cost:
    """Summed over the processes that it has waited for."""

    def __init__(self, lab):
        self.lab = lab
        self.peak_file = lab.folder / f"peak-{id(self)}"
        self.cpu = self.wall = self.memory = 0

    def spawn(self, *command, **options):
        """A child of ours would count our own memory as its peak, so GNU time stands between."""
        return self.lab.spawn("/usr/bin/time", "-qo", self.peak_file, "-f", "%M", *command,
                              **options)

    def wait(self, process, started):
        """Returns the rest of its stdout."""
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        self.wall += time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 128 + signal.SIGINT):
            raise subprocess.CalledProcessError(process.returncode, process.args)
        self.cpu += usage.ru_utime + usage.ru_stime
        self.memory = max(self.memory, int(self.peak_file.read_text()) * 1024)
        return output.decode(errors="replace")

    def run(self, *command, **options):
        started = time.monotonic()
        return self.wait(self.spawn(*command, **options), started)

    def stop(self, process):
        pid, started = only_child(process.pid), time.monotonic()
        os.kill(pid, signal.SIGINT)
        return self.wait(process, started)


class Jitprof:
    def __init__(self, lab, pid, frequency=997, build=JITPROF, only_dumps=False, options=()):
        options = [*options, *["--only-dumps"] * only_dumps]
        self.cost = Cost(lab)
        self.process = self.cost.spawn(build, "-F", frequency, "-p", pid, *options,
                                       stderr=subprocess.PIPE)
        read_until(self.process.stderr.fileno(), "jitprof: sampling ")

    def stop(self):
        self.text = self.cost.stop(self.process)

    def profile(self):
        return Profile(self.text, self.process.stderr.read().decode())


class Perf:
    def __init__(self, lab, pid, unwinding="fp", frequency=997):
        self.cost = Cost(lab)
        self.perf = ["perf", "--buildid-dir", lab.folder / "cache"]
        # It answers on its control descriptor once it is recording.
        answer, answer_end = os.pipe()
        self.process = self.cost.spawn(
            *self.perf, "record", "-qk1", "-e", "cpu-clock", "-F", frequency, "-p", pid,
            "--call-graph", unwinding, "-o", "perf.data", f"--control=fd:0,{answer_end}",
            pass_fds=[answer_end])
        os.close(answer_end)
        os.write(self.process.stdin.fileno(), b"ping\n")
        read_until(answer, "ack\n")
        os.close(answer)

    def stop(self):
        self.cost.stop(self.process)

    def script(self, *flags, inject=True):
        if inject:
            self.cost.run(*self.perf, "inject", "--jit", "-i", "perf.data", "-o", "jit.data",
                          stderr=subprocess.DEVNULL)
        return self.cost.run(*self.perf, "script", *flags, "-i",
                             "jit.data" if inject else "perf.data", stderr=subprocess.DEVNULL)

    def profile(self) -> Profile:
        return fold(self.script(inject=False))


def profile_of(stacks: Counter) -> Profile:
    lines = (f"{stack} {stacks[stack]}\n" for stack in sorted(stacks, key=str.encode))
    return Profile("".join(lines))


def fold(script):
    stacks = Counter()
    for sample in script.split("\n\n"):
        names = re.findall(FRAME, sample, re.M)
        if sample.strip():
            stacks[";".join(["perf", *(name.replace(";", ":") for name in reversed(names))])] += 1
    return profile_of(stacks)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*headings):
    print()
    row(*headings)
    print("|---" * len(headings) + "|")
