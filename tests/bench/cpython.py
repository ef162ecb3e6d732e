"""The CPython reader, beside py-spy. Needs `tests/install-runtimes --pythons`."""

import contextlib
import os
import re
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from http.client import HTTPConnection
from statistics import median

from comparison import HEADINGS
from harness import Lab, Profile, only_child, program, runtime
from in_thread import compare_sample_cost
from peers import PySpy
from tools import BENCH, DEBIANS_PYTHON, Jitprof, fresh_lab, row

# On the way to these the GIL is released, so `py-spy --gil` leaves them out.
WITHOUT_GIL = r";(sqlite3_(step|reset|prepare)\w*|do_syscall_64_\[k\]);"
TOP = 20


def fetch(port: int, path: str) -> None:
    with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200 and response.read()


@contextlib.contextmanager
def busy_worker(lab: Lab) -> Iterator[int]:
    """Gives the pid of a gunicorn worker that answers one request after another."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        master = lab.spawn(program("gunicorn"), "--log-level=error", f"--bind=fd://{fd}",
                           f"--pythonpath={BENCH}", "django_shop", pass_fds=[fd],
                           env={"PYTHONDONTWRITEBYTECODE": "1"})
    ended = threading.Event()

    def visit() -> None:
        fetch(port, "/?cheapest=20")
        fetch(port, "/item/7")

    def load() -> None:
        while not ended.is_set():
            visit()

    visit()
    client = threading.Thread(target=load)
    client.start()
    try:
        yield only_child(master.pid)
    finally:
        ended.set()
        client.join()


def py_spy(lab: Lab, pid: int, frequency: int, seconds: int, flag: str) -> PySpy:
    peer = PySpy(lab, pid, frequency, [flag])
    time.sleep(seconds)
    peer.stop()
    return peer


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
        jitprof = Jitprof(lab, worker)
        theirs = their_leaves(py_spy(lab, worker, 251, 40, "--gil").profile())
        jitprof.stop()
        profile = jitprof.profile()
    ours = our_leaves(profile)
    sizes = ours.total(), theirs.total()
    for name, _ in (ours + theirs).most_common(TOP):
        shares = ours[name] / sizes[0], theirs[name] / sizes[1]
        pooled = (ours[name] + theirs[name]) / sum(sizes)
        error = (pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1])) ** 0.5
        row(f"`{name}`", *(f"{share:.2%}" for share in shares),
            f"{(shares[0] - shares[1]) / error:+.1f}")
    row("Samples", *sizes, "")
    incomplete = profile.share(r";\[(truncated|unknown|native frames omitted)\];")
    row("Whole, with no unknown frame", f"{1 - incomplete:.2%}", "", "")


def gunicorn_cost() -> None:
    ours, theirs = [], []
    with fresh_lab() as lab, busy_worker(lab) as worker:
        for _ in range(3):
            jitprof = Jitprof(lab, worker, 99)
            time.sleep(10)
            jitprof.stop()
            ours.append((jitprof.cost.cpu, jitprof.profile().total))
            peer = py_spy(lab, worker, 99, 10, "--native")
            theirs.append((peer.cost.cpu, peer.profile().total))
    medians = [[median(values) for values in zip(*turns)] for turns in (ours, theirs)]
    row("Django, 10 s at 99 Hz", *(f"{cpu:.3f} s, {samples} samples" for cpu, samples in medians),
        f"{medians[1][0] / medians[0][0]:.1f}")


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
