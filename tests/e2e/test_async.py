"""--async with each scope and format. How each runtime's tasks are found is among its own tests."""

import json
import os
import re
import signal

import pytest

from harness import (BUILT, ROOT, SOURCES, Profile, as_nobody, assert_refused, line_of,
                     on_terminal, program, run, summary_samples)
from machine import Machine, service_capabilities
from pprof import Pprof
from windows import await_more, read_gapless

DEMO = SOURCES / "demo-await.js"
SLOW_LINE = line_of("demo-await.js", "ask('prices')")
SLOW = rf";serve [^;]*;handleRequest [^;]*;priceOrder [^;]*:{SLOW_LINE}\)_\[j\];\[awaiting\];$"
CLIENTS = 8


def test_the_tutorial_leads_from_a_slow_request_to_its_await(lab):
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    node = lab.start(program("node"), DEMO)
    advice = re.search(r"; (to see where it waits.*)",
                       lab.attach(node.pid, "-F", 99, "-d", 1).wait().messages)[1]
    assert "--async" in advice and advice in tutorial

    with on_terminal() as (terminal, screen):
        recording = lab.attach(node.pid, "--async", "-F", 99, "-d", 1, stdout=terminal)
        assert recording.process.wait() == 0
    row = f"jit     priceOrder demo-await.js:12 (demo-await.js:{SLOW_LINE})  {{awaiting 100%}}"
    assert row in screen[1] and row in tutorial


def test_every_format_has_the_tasks(lab):
    node = lab.start(program("node"), DEMO)
    names = ("out.pb.gz", "out.html", "out.svg", "out.speedscope.json", "out.cpuprofile", "listing")
    outputs = (word for name in ("out.folded", *names) for word in ("-o", name))
    profile = lab.attach(node.pid, "--async", "--threads", "-F", 199, "-d", 1, "-f", "annotate",
                         *outputs).wait()
    folded = Profile((lab.folder / "out.folded").read_text())
    assert folded.total == summary_samples(profile.messages)
    suspended = folded.count(rf"^;\w+;\w+/{node.pid};.*;\[awaiting\];$")
    assert 0.7 * CLIENTS * 199 < suspended <= CLIENTS * 200
    assert folded.share(SLOW) > 0.7

    stored = Pprof((lab.folder / "out.pb.gz").read_bytes())
    assert stored.types == ["samples", "wall", "cpu", "wall"]
    assert sum(count for labels, _, count in stored.samples
               if labels["state"] == "awaiting") == folded.count(r"\[awaiting\]")
    for name in ("out.pb.gz", "out.folded"):
        again = run("report", lab.folder / name)
        assert Profile(again.stdout).stacks == folded.stacks and "% waiting" in again.stderr
    for name in ("out.speedscope.json", "out.cpuprofile"):
        assert "[awaiting]" in json.dumps(json.loads((lab.folder / name).read_text()))
    for name in ("out.html", "out.svg"):
        assert "priceOrder" in (lab.folder / name).read_text()
    assert re.search(r"%.*await ask\('prices'\)", (lab.folder / "listing").read_text())


def test_a_launch_with_its_children_and_every_thread(lab):
    profile = lab.launch("sh", "-c", f"timeout 1.5 {program('node')} {DEMO}; true",
                         options=["--async", "--wall", "-F", 199])
    assert profile.count(SLOW) > 100 < profile.count(r"epoll.*\[sleeping\]")


@pytest.mark.parametrize("scope", ["cgroup", "all"])
def test_wide_scopes_in_windows_as_the_service_has_them(lab, cgroup, scope):
    machine = Machine(lab)
    move = f'echo $$ >{cgroup}/cgroup.procs && exec "$@"'
    (lab.folder / "idle.js").write_text("""
        async function forever() { await new Promise((resolve) => setTimeout(resolve, 1e8)); }
        forever(); console.log('ready');""")
    for script in (DEMO, "idle.js"):
        machine.start("sh", "-c", move, "sh", program("node"), script)
    capabilities = service_capabilities()
    recording = machine.record(
        *(["-a"] if scope == "all" else ["--cgroup", cgroup]), "--async", "-F", 99, "--interval",
        0.2, "--out-dir", "out", "--metrics-file", "metrics",
        wrapper=as_nobody(f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"))
    await_more(lab.folder / "metrics", more=8)
    messages = recording.stop().messages
    windows = read_gapless(lab.folder / "out")
    assert sum(window.total for window in windows) == summary_samples(messages)
    profile = Profile(run("report", lab.folder / "out").stdout)
    assert profile.count(SLOW) > 300 and profile.count(r";forever [^;]*;\[awaiting\]") > 50
    assert profile.count(r"epoll.*\[sleeping\]") == 0


def test_ticks_that_jitprof_misses_are_reported(lab):
    node = lab.start(program("node"), DEMO)
    recording = lab.attach(node.pid, "--async", "-F", 99, "--interval", 0.1, "--metrics-file",
                           "metrics", "--out-dir", "out")
    await_more(lab.folder / "metrics", more=4)
    os.kill(recording.pid, signal.SIGSTOP)
    pause = lab.start(BUILT / "cycles")
    pause.request(15)
    pause.expect("\n")
    os.kill(recording.pid, signal.SIGCONT)
    await_more(lab.folder / "metrics", more=25)
    missed = re.search(r"about (\d+) samples of suspended tasks were dropped",
                       recording.stop().messages)
    assert missed and int(missed[1]) > 20 * CLIENTS


def test_a_target_with_no_tasks_is_pointed_to_wall(lab):
    threads = lab.start(BUILT / "threads", "parked=1")
    profile = lab.attach(threads.pid, "--async", "-d", 0.2).wait()
    assert re.search("--async found no suspended task; .* use --wall", profile.messages)
    assert profile.count(r"\[sleeping\]") == 0


def test_async_needs_a_runtimes_memory():
    assert_refused(run("-p", 1, "--async", "--only-dumps"), 2, "leave out --only-dumps")
