"""Why Python's threads wait, and who has the GIL. `make test-cpython` tries every Python."""

import os
import re
from collections import Counter

import pytest

from harness import SOURCES, check_right, runtime
from pprof import Pprof


@pytest.fixture(params=os.environ.get("JITPROF_PYTHONS", "/usr/bin/python3 python3.15").split())
def python(request):
    return request.param if "/" in request.param else runtime(f"{request.param}/bin/python")


def record(lab, workload, seconds):
    lab.attach(workload.pid, "--wall", "-d", seconds, "-o", "out.pb.gz").wait()
    return Pprof((lab.folder / "out.pb.gz").read_bytes()).samples


def tally(samples, label, function):
    """The label's values, for the samples that sleep inside the function."""
    counts = Counter()
    for labels, names, count in samples:
        if labels["state"] == "sleeping" and any(re.match(function, name) for name in names):
            counts[labels.get(label)] += count
    return counts


def test_a_wait_has_the_reason_that_its_calls_give(lab, python):
    samples = record(lab, lab.start(python, SOURCES / "waits.py", "reasons"), 0.1)
    expected = {"sleeps": "timer", "locks": "lock", "awaits_event": "other", "joins": "other",
                "loops": "idle", "_worker": "idle"}
    assert ({function: set(tally(samples, "reason", f"{function} ")) for function in expected}
            == {function: {reason} for function, reason in expected.items()})


def test_the_holder_of_the_gil_is_named(lab, python):
    if str(python).endswith("t/bin/python"):
        pytest.skip("optional: this build has no GIL")
    samples = record(lab, lab.start(python, SOURCES / "waits.py", "gil"), 0.7)
    reasons, holders = (tally(samples, label, "starved ") for label in ("reason", "holder"))
    total = sum(reasons.values())
    print(reasons, holders)
    assert set(tally(samples, "reason", "sleeps ")) == {"timer"}
    assert reasons["gil"] >= 0.9 * total > 100
    check_right(holders["decoy waits.py"], total, most=0.01, evidence=holders)
    assert holders["hog waits.py"] >= 0.9 * reasons["gil"]


@pytest.mark.parametrize("library, start_pool", [
    ("gevent", "gevent.get_hub().threadpool.apply(int)"),
    ("eventlet.tpool", "eventlet.tpool.execute(int)")], ids=["gevent", "eventlet"])
def test_a_hub_and_its_pool_are_idle(lab, library, start_pool):
    name = library.split(".")[0]
    script = (f"import {library}; {start_pool}; {name}.sleep(0.05)\n"
              f"print('ready', flush=True); {name}.sleep(1000)")
    reasons = tally(record(lab, lab.start("/usr/bin/python3", "-c", script), 0.1), "reason", "")
    assert set(reasons) == {"idle"}
