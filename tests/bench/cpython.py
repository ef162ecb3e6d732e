"""The CPython reader, beside py-spy. Needs `tests/install-runtimes --pythons`."""

import contextlib
import os
import re
import socket
import time
from collections import Counter
from collections.abc import Iterator

from comparison import HEADINGS
from harness import Lab, Profile, only_child, program, runtime
from in_thread import compare_sample_cost
from peers import PySpy
from sites import compare_cost, compare_shares, under_load
from tools import BENCH, DEBIANS_PYTHON, Jitprof, fresh_lab

# On the way to these the GIL is released, so `py-spy --gil` leaves them out.
WITHOUT_GIL = r";(sqlite3_(step|reset|prepare)\w*|do_syscall_64_\[k\]);"


@contextlib.contextmanager
def busy_worker(lab: Lab) -> Iterator[int]:
    """Gives the pid of a gunicorn worker that answers one request after another."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        master = lab.spawn(program("gunicorn"), "--log-level=error", f"--bind=fd://{fd}",
                           f"--pythonpath={BENCH}", "django_shop", pass_fds=[fd],
                           env={"PYTHONDONTWRITEBYTECODE": "1"})
    with under_load(port, "/?cheapest=20", "/item/7"):
        yield only_child(master.pid)


def our_leaves(profile: Profile) -> Counter:
    """Samples by their innermost Python function. py-spy's names have no class."""
    leaves = Counter()
    for frames, count in profile.stacks:
        line = ";" + ";".join(frames) + ";"
        calls = re.findall(r"([^;. ]+) ([^;]+)_\[j\]", line)
        if calls and not re.search(WITHOUT_GIL, line):
            leaves[f"{calls[-1][0]} {os.path.basename(calls[-1][1])}"] += count
    return leaves


def their_leaves(profile: Profile) -> Counter:
    leaves = Counter()
    for frames, count in profile.stacks:
        if leaf := re.search(r"([^; ]+) \(([^;]+)\)$", frames[-1]):
            leaves[f"{leaf[1]} {os.path.basename(leaf[2])}"] += count
    return leaves


def gunicorn_shares() -> None:
    with fresh_lab() as lab, busy_worker(lab) as worker:
        jitprof, peer = Jitprof(lab, worker), PySpy(lab, worker, 251, ["--gil"])
        time.sleep(40)
        peer.stop()
        jitprof.stop()
        profile, theirs = jitprof.profile(), their_leaves(peer.profile())
    compare_shares(profile, our_leaves(profile), theirs)


def gunicorn_cost() -> None:
    with fresh_lab() as lab, busy_worker(lab) as worker:
        compare_cost("Django", lab, worker, 10,
                     lambda frequency: PySpy(lab, worker, frequency, ["--native"]))


def python_frames() -> None:
    for name, python in (("3.10", runtime("python3.10/bin/python")), ("3.11", DEBIANS_PYTHON),
                         ("3.15", runtime("python3.15/bin/python"))):
        for frequency in (99, 997):
            compare_sample_cost(f"50 frames of Python {name}",
                                ["taskset", "-c", 0, python, BENCH / "gaps.py"], frequency)


TABLES = [
    (HEADINGS, [python_frames]),
    (("CPU", "jitprof", "py-spy --native", "Times less"), [gunicorn_cost]),
    (("Innermost function", "jitprof", "py-spy --gil", "Standard errors apart"), [gunicorn_shares]),
]
