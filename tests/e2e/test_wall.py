"""--wall and --off-cpu: threads that wait."""

import os
import re
import shutil
import signal
import sys

import pytest

from harness import (BUILT, SOURCES, Profile, as_nobody, assert_refused, await_true,
                     compile_dotnet, line_of, program, run, runtime, summary_samples)
from jvm import compile_java
from machine import Machine, service_capabilities
from pprof import Pprof
from pyroscope import Pyroscope
from windows import await_more, read_gapless, window_files

WAITING = SOURCES / "waiting"
THREADS = BUILT / "threads"


def java(lab):
    compile_java(lab.folder, WAITING / "Cycles.java")
    return program("java"), "Cycles"


def dotnet(lab):
    path = runtime("dotnet-sdk10/lib/dotnet/dotnet")
    compile_dotnet(path, 10, lab.folder, name="waiting/Cycles")
    return path, "Cycles.dll"


COMMANDS = {
    "dotnet": dotnet,
    "java": java,
    "node": lambda lab: (program("node"), WAITING / "cycles.js"),
    "php": lambda lab: (program("php"), WAITING / "cycles.php"),
    "c": lambda lab: (BUILT / "cycles",),
    "python": lambda lab: (sys.executable, WAITING / "cycles.py"),
}


def cycle(workload, count):
    workload.request(count)
    return float(workload.expect("\n"))


def ticks_of(path):
    stored = Pprof(path.read_bytes())
    return (stored.end - stored.start) / stored.period


@pytest.mark.parametrize("language", COMMANDS)
@pytest.mark.best_of_three
def test_a_wait_is_charged_to_its_function(lab, language):
    workload = lab.start(*COMMANDS[language](lab))
    recording = lab.attach(workload.pid, "--wall", "-F", 499)
    waited = cycle(workload, 12)
    profile = recording.stop()
    share = profile.share("await_reply", among=r"[;.](await_reply|compute)[ ;_(]")
    print(share, waited)
    assert share == pytest.approx(waited, abs=0.03) and 0.6 < waited < 0.8
    assert profile.share(r";\[sleeping\];$", among="await_reply") > 0.8
    assert profile.count("compute", r"\[sleeping\]") < 0.05 * profile.count("compute")
    assert profile.whole(among="await_reply") >= 0.98


@pytest.mark.best_of_three
def test_each_threads_states_add_up_to_the_elapsed_time(lab):
    threads = lab.start(THREADS, "parked=1", "spinning=4", "stuck=1")
    profile = lab.attach(threads.pid, "--wall", "--threads", "-F", 1999, "-d", 2, "-o", "-", "-o",
                         "out.pb.gz").wait()
    ticks = ticks_of(lab.folder / "out.pb.gz")
    dropped = int(re.search(r"(\d+) dropped", profile.messages)[1])
    names = {frames[1] for frames, _ in profile.stacks}
    assert len(names) == 7
    for name in names:
        assert 0.97 * ticks - dropped <= profile.count(f";{name};") <= 1.03 * ticks, name
    assert profile.share(r";parked;.*pause.*_\[k\];\[sleeping\];$", among=";parked/") > 0.95
    assert profile.share(r";stuck;.*\[uninterruptible\];$", among=";stuck/") > 0.95
    assert profile.share(r";spinning;(.*_\[k\];)?\[runnable\];$", among=";spinning/") > 0.7

    stored = Pprof((lab.folder / "out.pb.gz").read_bytes())
    assert stored.types == ["samples", "wall", "cpu", "wall"]
    states = {(labels["thread"].split("/")[0], labels["state"]) for labels, _, _ in stored.samples}
    assert states >= {("parked", "sleeping"), ("stuck", "uninterruptible"),
                      ("spinning", "running"), ("spinning", "runnable")}
    again = run("report", lab.folder / "out.pb.gz")
    assert Profile(again.stdout).stacks == profile.stacks and "% waiting" in again.stderr
    running = Profile(run("report", lab.folder / "out.pb.gz", "--label", "state=running").stdout)
    assert 0 < running.total == profile.total - profile.count(r"\[(runnable|sleeping|uninterr)")
    cpu = Profile(run("report", lab.folder / "out.pb.gz", "--value", "cpu").stdout)
    assert cpu.stacks == [(stack, count * stored.period) for stack, count in running.stacks]


def test_a_thread_that_moves_on_never_gets_a_mixed_stack(lab):
    threads = lab.start(THREADS, "restless=1")
    profile = lab.attach(threads.pid, "--off-cpu", "--threads", "-d", 1).wait()
    assert profile.count("first_caller;other_nap|second_caller;short_nap|unknown") == 0
    print(profile.whole(among=";restless/"))
    assert profile.whole(among=";restless/") > 0.5
    assert profile.count("first_caller;short_nap;") > 100 < profile.count("second_caller;other_nap")
    assert profile.share(r";\[(runnable|sleeping|uninterruptible)\];$") == 1


def test_a_long_wait_is_in_every_window_and_is_pushed_as_wall_time(lab, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = Pyroscope()
    server.open()
    threads = lab.start(THREADS, "parked=20")
    recording = lab.attach(threads.pid, "--wall", "-F", 99, "--lines", "--interval", 0.1, "--push",
                           server.url, "--out-dir", "out", "--metrics-file", "metrics")
    await_true(lambda: len(window_files(lab.folder / "out")) >= 8)
    messages = recording.stop().messages
    server.close()
    windows = read_gapless(lab.folder / "out")
    parked = sum(n for window in windows for _, names, n in window.samples if "parked" in names)
    assert parked == pytest.approx(20 * 99 * (windows[-1].end - windows[0].start) / 1e9, rel=0.15)
    assert sum(window.total > 0 for window in windows) >= 6
    assert server.faults == [] and server.total() == summary_samples(messages)
    assert {tuple(pushed.types) for pushed in server.accepted} == {
        ("samples", "wall", "cpu", "wall")}
    assert ", 0 dropped" in messages and "--focus" in messages


def test_a_launch_with_its_children_and_lines(lab):
    script = f"echo 3 | {sys.executable} {WAITING}/cycles.py; true"
    profile = lab.launch("sh", "-c", script, options=["--wall", "--lines"])
    line = line_of("waiting/cycles.py", "time.sleep")
    assert profile.count(rf";await_reply cycles.py \(cycles.py:{line}\)_\[j\];") > 150
    assert profile.count(r"^;sh;.*wait.*\[sleeping\]") > 250


def test_a_long_wait_counts_in_full_on_its_line(lab):
    python = lab.start(sys.executable, WAITING / "cycles.py")
    recording = lab.attach(python.pid, "--off-cpu", "--symbol", "await_reply", "-f", "annotate",
                           "-o", "listing", "-o", "out.folded")
    cycle(python, 3)
    recording.stop()
    samples = Profile((lab.folder / "out.folded").read_text()).count("await_reply")
    listing = (lab.folder / "listing").read_text()
    assert samples > 150 and f"and {samples} in its calls" in listing, listing


@pytest.mark.parametrize("scope", ["cgroup", "all"])
def test_wide_scopes_as_the_service_has_them(lab, cgroup, scope):
    machine = Machine(lab)
    (cgroup / "in/deeper").mkdir(parents=True)
    move = f'echo $$ >{cgroup}/in/deeper/cgroup.procs && exec "$@"'
    machine.start("sh", "-c", move, "sh", sys.executable, WAITING / "cycles.py")
    machine.start(shutil.copy(THREADS, lab.folder / "outside"), "parked=1")
    capabilities = service_capabilities()
    wrapper = as_nobody(f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}")
    options = ["-a"] if scope == "all" else ["--cgroup", cgroup / "in"]
    recording = machine.record(*options, "--wall", "-F", 199, "--interval", 0.1, "--out-dir", "out",
                               "--metrics-file", "metrics", wrapper=wrapper)
    await_more(lab.folder / "metrics", more=10)
    recording.stop()
    profile = Profile(run("report", lab.folder / "out").stdout)
    # The first sight of a process comes before its VM is known.
    assert profile.share(r";serve cycles.py_\[j\];|_shutdown", among="^;python") > 0.7
    assert (profile.count("^;outside;.*;parked;") > 100) == (scope == "all")
    assert profile.count(r"^;jitprof;.*\[sleeping\]") == 0


def test_ticks_that_jitprof_misses_are_counted_or_reported(lab):
    threads = lab.start(THREADS, "parked=1", "restless=1")
    recording = lab.attach(threads.pid, "--wall", "--threads", "-F", 199, "-o", "-", "-o",
                           "out.pb.gz", "--interval", 0.1, "--metrics-file", "metrics")
    await_more(lab.folder / "metrics", more=1)
    os.kill(recording.pid, signal.SIGSTOP)
    cycle(lab.start(BUILT / "cycles"), 10)
    os.kill(recording.pid, signal.SIGCONT)
    await_more(lab.folder / "metrics", more=10)
    profile = recording.stop()
    ticks = ticks_of(lab.folder / "out.pb.gz")
    assert profile.count(";parked/") == pytest.approx(ticks, rel=0.1)
    dropped = re.search(r"(\d+) samples of waiting threads were dropped", profile.messages)
    assert profile.count(";restless/") < ticks - 60 and (not dropped or int(dropped[1]) > 60)


def test_an_idle_target_is_pointed_to_wall(lab):
    target = lab.start("/usr/bin/python3", "-c", """if True:
        import time
        print("ready", flush=True)
        input()
        end = time.process_time() + 0.02
        while time.process_time() < end:
            pass
        input()""")
    recording = lab.attach(target.pid, "-d", 1.5)
    target.request(0)
    assert re.search(r"on a CPU for \d\.\d% of the time; .* add --wall", recording.wait().messages)
    profile = lab.attach(target.pid, "-d", 0.1).wait()
    assert re.search("no CPU time; .* add --wall", profile.messages)


def test_options_that_clash():
    assert_refused(run("-p", 1, "--wall", "--off-cpu"), 2, "--wall includes")
    assert_refused(run("-p", 1, "--wall", "--label", "state=x"), 2, "label state")
