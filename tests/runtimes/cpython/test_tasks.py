"""--async on asyncio and on greenlets. `make test-cpython` tries every Python, and real servers."""

import json
import os
import re
import signal
import subprocess
import time
from collections import Counter
from functools import cache

import pytest

from harness import SOURCES, check_right, lack, line_of, runtime

DEBIAN = "/usr/bin/python3"
PYTHONS = os.environ.get("JITPROF_PYTHONS", "").split()
GREENLETS = os.environ.get("JITPROF_GREENLETS", "").split()
SERVERS = os.environ.get("JITPROF_SERVERS", "").split()
ASYNCIO = [*((python, "asyncio") for python in PYTHONS or [DEBIAN, "python3.15"]),
           *((python, "uvloop") for python in SERVERS)]
GEVENT = [(python, "gevent") for python in GREENLETS or [DEBIAN]]
EVENTLET = [(python, "eventlet") for python in GREENLETS or [DEBIAN]]
OWN_FILES = r" (awaits|green_tasks|families)\.py"
KEPT = r"_\[j\]$|^\[(truncated|unknown|awaiting|sleeping)\]$"
RATE = 199


def find(name):
    return name if "/" in name else runtime(f"{name}/bin/python")


@cache
def minor(name):
    return int(subprocess.check_output([find(name), "-V"]).split(b".")[1])


@cache
def has_library(name, library):
    return not subprocess.run([find(name), "-c", f"import {library}"],
                              stderr=subprocess.DEVNULL).returncode


def require(python, library):
    if not has_library(python, library):
        if python == DEBIAN:
            lack(f"the Debian package python3-{library}")
        pytest.skip(f"optional: {python} has no {library}")


def start(lab, python, library, *arguments, **options):
    if library != "asyncio":
        require(python, library)
    if library in ("gevent", "eventlet"):
        return lab.start(find(python), "-B", SOURCES / "green_tasks.py", library, *arguments,
                         **options)
    return lab.start(find(python), "-B", SOURCES / "awaits.py", *arguments,
                     env={"UVLOOP": "1"} if library == "uvloop" else {})


def record(lab, workload, seconds, rate=RATE):
    """A task that runs has native frames among its calls. Those are left out here."""
    recording = lab.attach(workload.pid, "--async", "-F", rate, "-d", seconds)
    began = time.monotonic()
    profile = recording.wait()
    profile.start = began
    profile.stacks = [([frames[0], *filter(re.compile(KEPT).search, frames[1:])], count)
                      for frames, count in profile.stacks]
    return profile


def own_calls(frames):
    """The workload's own functions, with no class. What is missing is named too."""
    return [re.sub(r"^\S*\.(?=[\w<]\S* )", "", frame).split()[0] for frame in frames
            if re.search(rf"{OWN_FILES}|^\[(trunc|unknown)", frame)]


def chains(profile):
    counts = Counter()
    for frames, count in profile.stacks:
        counts[" ".join(own_calls(frames))] += count
    return counts


def at(function, text, source="awaits.py"):
    return rf"{function} {source} \({source}:{line_of(source, '# ' + text)}\)_\[j\];"


@pytest.mark.parametrize("python, library", ASYNCIO)
def test_each_chain_of_awaits_is_counted_once(lab, python, library):
    profile = record(lab, start(lab, python, library, "chains"), 0.3)
    expected = Counter([
        "main park", "under_await park", "awaits_task under_task park",
        *["gathers under_gather park"] * 2, "waits under_wait park", "shields under_shield park",
        "waits_for under_wait_for park", "waits_for_future", "iterates produce park",
        "awaits_object __await__ park"])
    if minor(python) >= 11:
        expected.update(["left_body under_group park", "in_body park", "in_body beside_body park",
                         "times_out park"])
    found = chains(profile)
    ticks = found["main park"]
    assert ticks > 20, profile
    assert found == {chain: count * ticks for chain, count in expected.items()}, profile
    assert profile.count(r";\[awaiting\];$") == profile.total

    parked = at("park", "parked")
    assert profile.count(rf"^;[^;]+;{at('under_await', 'awaits a coroutine')}{parked}") == ticks
    assert profile.count(at("awaits_task", "awaits a task") + "under_task") == ticks
    assert profile.count(at("gathers", "gathers") + "under_gather") == 2 * ticks
    assert profile.count(at("produce", "in a generator") + parked) == ticks
    if minor(python) >= 11:
        assert profile.count(at("in_body", "in the body") + parked) == ticks
        assert profile.count(r";in_body awaits.py_\[j\];beside_body") == ticks


@pytest.mark.parametrize("python, library", GEVENT + EVENTLET)
def test_each_greenlet_but_the_hub_is_counted_once(lab, python, library):
    profile = record(lab, start(lab, python, library, "chains"), 0.3)
    found = chains(profile)
    assert set(found) == {"<module> main park", "park", "through_c <lambda> park",
                          "in_generator <genexpr> park"}, profile
    assert len(set(found.values())) == 1 and found["park"] > 20, profile
    parked = at("park", "parked", "green_tasks.py")
    assert profile.count(parked, r";\[awaiting\];$") == profile.total
    assert profile.count(at("through_c", "through C", "green_tasks.py")) == found["park"]


@pytest.mark.parametrize("python, library", ASYNCIO + GEVENT)
def test_a_task_that_runs_or_blocks_is_under_its_awaiters(lab, python, library):
    profile = record(lab, start(lab, python, library, "busy"), 0.6, 997)
    source, above = "green_tasks.py", ""
    if library != "gevent":
        source = "awaits.py"
        above = r"holds_group awaits.py_\[j\];" * (minor(python) >= 11)
        above += at("starts_both", "starts both")
    computing, blocking = at("computes", "computes", source), at("blocks", "blocks", source)
    # BPF is told of asyncio after the first look at the process.
    assert profile.share(f"^;[^;]+;{above}{computing}", among=";spin ") > 0.9
    assert profile.share(rf"^;[^;]+;{above}{blocking}", among=r";\[sleeping\];$") > 0.9
    assert profile.count(rf"^;[^;]+;{above}computes .*;\[awaiting\];$") > 50, profile
    assert not profile.count(r";(computes|blocks) .*;(computes|blocks) ")


@pytest.mark.parametrize("python, library", ASYNCIO + GEVENT)
def test_no_chain_has_an_edge_that_the_program_cannot_make(lab, python, library):
    profile = record(lab, start(lab, python, library, "churn"), 1.5, 997)
    edges = {("main", "park")}
    for family in ("red", "green", "blue"):
        root, middle, leaf = (f"{family}_{part}" for part in ("root", "middle", "leaf"))
        edges |= {(root, middle), (middle, leaf), (leaf, "spin"), (root, "finish")}
    wrong = Counter()
    for chain, count in chains(profile).items():
        # Until BPF is told of asyncio, a running task is under the call that runs the loop.
        calls = [call for call in chain.removeprefix("<module>").split() if call[0] != "["]
        if "[unknown]" not in chain and not edges >= set(zip(calls, calls[1:])):
            wrong[chain] += count
    print(f"{sum(wrong.values())} of {profile.total} wrong, {profile.whole():.2%} whole")
    assert profile.total >= 10000, profile
    check_right(sum(wrong.values()), profile.total, most=0, evidence=wrong)
    assert profile.share(r";\[(truncated|unknown)\];") < 0.02
    if library != "gevent":
        assert profile.share("_root .*_middle ", among="_leaf ") > 0.98


def check_backends(lab, process, seconds, handler):
    """A busy machine lengthens the waits, so the workload says how long they really were."""
    profile = record(lab, process, seconds)
    process.send_signal(signal.SIGUSR1)
    real = Counter()
    for name, begin, end in json.loads(process.stdout.readline()):
        stop = profile.start + seconds
        real[name] += max(0, min(end or stop, stop) - max(begin, profile.start)) * RATE
    found = Counter({name: profile.count(rf"\b{handler} [^;]*;[^;]*{name}_backend ")
                     for name in ("slow", "fast")})
    for counts in (found, real):
        print(f"{counts['slow'] / counts.total():.1%} of {counts.total() / RATE / seconds:.1f}")
    assert found.total() == profile.count("_backend "), profile
    assert found.total() == pytest.approx(real.total(), rel=0.1)
    assert found["slow"] / found.total() == pytest.approx(real["slow"] / real.total(), abs=0.05)
    return profile


@pytest.mark.exhaustive("-0$")
@pytest.mark.parametrize("milliseconds, garbage", [(100, 0), (100, 1000), (5, 0)])
@pytest.mark.parametrize("python, library", ASYNCIO + GEVENT)
def test_backends_get_their_shares(lab, python, library, milliseconds, garbage):
    workload = start(lab, python, library, "requests", 32, milliseconds, garbage)
    profile = check_backends(lab, workload.process, 3, "handler")
    if library != "gevent":
        assert profile.share(r";client [^;]*;handler ", among="_backend ") > 0.99


@pytest.mark.exhaustive("/usr/bin/python3-asyncio")
@pytest.mark.parametrize("python, library", ASYNCIO + GEVENT)
def test_many_tasks_are_weighed(lab, python, library):
    found = chains(record(lab, start(lab, python, library, "crowd"), 2))
    expected = {"gathers under_gather park": 4000, "under_await park": 6000}
    if library == "gevent":
        expected = {"through_c <lambda> park": 2500, "in_generator <genexpr> park": 7500}
    tasks = {chain: found[chain] / RATE / 2 for chain in expected}
    assert tasks == pytest.approx(expected, rel=0.2)
    assert sum(found.values()) / RATE / 2 == pytest.approx(10000, rel=0.1)


def test_the_tasks_of_another_thread_are_not_put_in_the_main_one(lab):
    script = ("import asyncio, threading\n"
              "async def idle(): print('ready', flush=True); await asyncio.sleep(1000)\n"
              "(thread := threading.Thread(target=asyncio.run, args=[idle()])).start()\n"
              "thread.join()")
    profile = lab.attach(lab.start(DEBIAN, "-c", script).pid, "--async", "--threads", "-d", 0.2,
                         "-o", "-", "-o", "out.html", "-o", "out.cpuprofile").wait()
    assert profile.count(r"^;[^;]+;\[no thread\]/0;idle ") == profile.count(";idle ") > 0, profile


def test_a_deep_greenlet_is_whole_or_is_marked(lab):
    require(DEBIAN, "gevent")
    script = ("import gevent\n"
              "def descend(depth): return descend(depth - 1) if depth else gevent.sleep(1000)\n"
              "deep = gevent.spawn(descend, 300); gevent.sleep(0.01)\n"
              "print('ready', flush=True); deep.join()")
    workload = lab.start(DEBIAN, "-c", script)
    assert record(lab, workload, 0.2, 997).share("^;[^;]+(;descend [^;]*){301};", ";descend ") == 1
    lab.options = ["--max-depth", 100]
    assert record(lab, workload, 0.2, 997).whole(among=";descend ") == 0


def test_greenlets_that_cannot_be_listed_are_remarked_on(lab):
    workload = start(lab, DEBIAN, "gevent", "chains", env={"PYTHONMALLOC": "malloc"})
    profile = record(lab, workload, 0.2)
    assert profile.messages.count("unset PYTHONMALLOC") == 1 and not profile.total, profile


def test_greenlets_that_only_serve_tasks_are_not_counted_again(lab):
    require(DEBIAN, "greenlet")
    script = ("import asyncio, greenlet\n"
              "def bridge(): greenlet.getcurrent().parent.switch()\n"
              "async def query():\n"
              "    (helper := greenlet.greenlet(bridge)).switch()\n"
              "    print('ready', flush=True); await asyncio.sleep(1000)\n"
              "asyncio.run(query())")
    profile = record(lab, lab.start(DEBIAN, "-c", script), 0.2)
    assert profile.count(";query ") == profile.total > 0, profile


def test_tasks_that_are_written_in_python_are_remarked_on(lab):
    script = ("import asyncio\n"
              "async def idle(): print('ready', flush=True); await asyncio.sleep(1000)\n"
              "async def main(): await asyncio.tasks._PyTask(idle())\n"
              "asyncio.run(main())")
    profile = record(lab, lab.start(DEBIAN, "-c", script), 0.2)
    assert profile.messages.count("nest_asyncio") == 1, profile


@pytest.mark.parametrize("server", ["fastapi", "gevent"])
@pytest.mark.parametrize("python", SERVERS)
def test_a_real_server_has_its_backends_under_its_route(lab, python, server):
    require(python, server)
    process = lab.spawn(find(python), "-B", SOURCES / "servers.py", server)
    port = int(process.stdout.readline())
    lab.start(DEBIAN, "-B", SOURCES / "servers.py", "load", port)
    check_backends(lab, process, 3, "checkout")
