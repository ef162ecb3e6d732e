"""Running jitprof as a service, and reading the windows that it stores."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

from comparison import BUILDS, for_each_build
from harness import Profile, Recording
from machine import Machine
from pprof import Pprof
from tools import profile_of
from windows import window_files


def start_service(machine: Machine, name: object, *arguments: str, **options: object) -> Recording:
    return machine.record("-a", *arguments, "--interval", 10, "--out-dir", f"out-{name}",
                          "--metrics-file", f"metrics-{name}", **options)


def start_services(machine: Machine, **options: object) -> dict[str, Recording]:
    """Both builds at once, so that they have the same work and the same noise."""
    return {build: start_service(machine, number, build=build, **options)
            for number, build in enumerate(BUILDS)}


def typical(measure: Callable[[int], float], services: dict[str, Recording],
            seconds: int) -> dict[str, list[float]]:
    """For each build, a list of one value: the median of measure(pid) over that time."""
    values = for_each_build()
    for _ in range(seconds * 4):
        for build, service in services.items():
            values[build].append(measure(service.pid))
        time.sleep(0.25)
    return {build: [median(found)] for build, found in values.items()}


def samples_by_process(folder: Path, label: str, since: int = 0) -> dict[object, Profile]:
    """Running threads' samples by a label's value, from the windows that start after `since`."""
    stacks = defaultdict(Counter)
    for window in (Pprof(path.read_bytes()) for path in window_files(folder)):
        for labels, names, count in window.samples if window.start > since else ():
            if labels.get("state", "running") == "running":
                stacks[labels.get(label)][";".join(reversed(names))] += count
    return {value: profile_of(found) for value, found in stacks.items()}
