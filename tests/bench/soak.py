"""`-a` and `-a --wall` at once, for a long time, over services that restart and recompile."""

import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import NamedTuple

from harness import PATIENCE, Lab, Profile, Recording, Score, open_files, program
from jvm import compile_java
from machine import Machine, anonymous_memory
from service import samples_by_process, start_service
from settings import SOAK_MINUTES
from tools import BENCH, DEBIANS_PYTHON, family, fresh_lab, row

MODES = {"-a": [], "-a --wall": ["--wall"]}
# In seconds. They differ, so that the restarts meet in every order.
LIFETIMES = {"Node": 29, "CPython": 23, "JVM": 47}
GROWTH = 1.05
GAUGES = {"anonymous RSS, in MB": lambda pid: anonymous_memory(pid) / 1e6,
          "descriptors": lambda pid: len(open_files(pid))}


class Life(NamedTuple):
    """`pid` is that in the namespace, or None unless it checked its results and ended in time."""

    pid: int | None
    cpu: float


class Check(NamedTuple):
    subject: str
    found: str
    wanted: str
    passed: bool


def commands(lab: Lab) -> dict[str, list]:
    compile_java(lab.folder, BENCH / "recompiling/Service.java", BENCH / "Clones.java")
    return {"Node": [program("node"), BENCH / "recompiling/service.js"],
            "CPython": [DEBIANS_PYTHON, BENCH / "recompiling/service.py"],
            "JVM": [program("java"), "Service"]}


def live(machine: Machine, command: list, seconds: float) -> Life:
    started = time.monotonic()
    process = machine.lab.spawn(*machine.enter, "timeout", "--foreground", "-sKILL",
                                seconds + PATIENCE, "sh", "-c", 'echo $$; exec "$@"', "sh",
                                *command, seconds, stdin=subprocess.DEVNULL)
    with process.stdout:
        said = re.fullmatch(rb"(\d+)\n[1-9]\d* results were right\n", process.stdout.read())
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    as_planned = said and not status and time.monotonic() - started >= seconds
    return Life(int(said[1]) if as_planned else None, usage.ru_utime + usage.ru_stime)


def keep_restarting(machine: Machine, command: list, lifetime: float, seconds: float) -> list[Life]:
    count = max(2, round(seconds / lifetime))
    return [live(machine, command, seconds / count) for _ in range(count)]


def read_gauges(services: dict[str, Recording], seconds: float) -> dict[tuple, list[float]]:
    """Each is the sum over jitprof and the processes that it has started."""
    readings = {(mode, gauge): [] for mode in services for gauge in GAUGES}
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for (mode, gauge), values in readings.items():
            assert services[mode].process.poll() is None, services[mode].wait()
            values.append(sum(map(GAUGES[gauge], family(services[mode].pid))))
        time.sleep(1)
    return readings


def check_flat(subject: str, values: list[float]) -> Check:
    """The first third is the warm-up."""
    thirds = [median(values[len(values) * n // 3:len(values) * (n + 1) // 3]) for n in range(3)]
    return Check(f"{subject}, in each third",
                 ", ".join(f"{third:.1f}" for third in thirds) + f"; {max(values):.1f} at most",
                 f"The last within {GROWTH - 1:.0%} of the second", thirds[2] <= GROWTH * thirds[1])


def check_named(subject: str, lives: list[Life], profiles: dict[int, Profile]) -> Check:
    """A life that was not read at all would have few unknown frames, so each counts by itself."""
    scores = [Score(profiles[life.pid], least=0) for life in lives if life.pid in profiles]
    named = sum(score.right > score.total / 2 for score in scores)
    right, wrong = sum(score.right for score in scores), sum(score.wrong for score in scores)
    total = sum(score.total for score in scores)
    return Check(subject, f"{named} of {len(lives)} lives; of {total:,} samples, {right:,} right "
                 f"and {wrong} wrong", "Every life; 95% right and 0.1% wrong",
                 named == len(lives) and right >= 0.95 * total and wrong <= 0.001 * total)


def check_unharmed(runtime: str, lives: list[Life], seconds: float) -> Check:
    healthy = sum(life.pid is not None for life in lives)
    return Check(f"{runtime}, at {sum(life.cpu for life in lives) / seconds:.0%} of a core",
                 f"{healthy} of {len(lives)} lives", "Right results, and an exit as planned",
                 healthy == len(lives))


def restarting_services() -> None:
    seconds = 60 * SOAK_MINUTES
    with fresh_lab() as lab, ThreadPoolExecutor(len(LIFETIMES)) as pool:
        machine, programs = Machine(lab), commands(lab)
        services = {mode: start_service(machine, number, *arguments)
                    for number, (mode, arguments) in enumerate(MODES.items())}
        pending = {runtime: pool.submit(keep_restarting, machine, command, LIFETIMES[runtime],
                                        seconds) for runtime, command in programs.items()}
        try:
            readings = read_gauges(services, seconds)
        except BaseException:
            # With the namespace gone, the remaining lives fail at once.
            lab.close()
            raise
        lives = {runtime: future.result() for runtime, future in pending.items()}
        checks = [check_flat(f"`{mode}`: {gauge}", values)
                  for (mode, gauge), values in readings.items()]
        for service in services.values():
            service.stop()
        for number, mode in enumerate(services):
            profiles = samples_by_process(lab.folder / f"out-{number}", "pid")
            checks += [check_named(f"`{mode}`: names in {runtime}", found, profiles)
                       for runtime, found in lives.items()]
    checks += [check_unharmed(runtime, found, seconds) for runtime, found in lives.items()]
    for check in checks:
        row(*check[:-1], "yes" if check.passed else "NO")
    if not all(check.passed for check in checks):
        raise SystemExit("the soak failed; see the rows that say NO")


TABLES = [((f"A soak of {SOAK_MINUTES:g} min", "Found", "Target", "Met"), [restarting_services])]
