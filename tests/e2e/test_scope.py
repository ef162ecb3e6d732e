"""-a and --cgroup, always inside a PID namespace of the test's own."""

import os
import re
import shutil
import signal

import pytest

from dumps import Dump
from harness import (BUILT, OFTEN, SOURCES, Profile, Score, assert_refused, await_true, open_files,
                     program, run, with_own_tmp)
from jvm import compile_hot
from machine import Machine, anonymous_memory
from windows import await_more, read_gapless, read_metrics

pytestmark = pytest.mark.usefixtures("resting")
TESTJIT = BUILT / "testjit"
CONTAINER = "0123456789abcdef" * 4


@pytest.fixture
def machine(lab):
    return Machine(lab)


def moved_to(cgroup, *command):
    cgroup.mkdir(parents=True, exist_ok=True)
    return ["sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "sh", *command]


@pytest.mark.busy
def test_all_means_this_namespace_and_no_idle(lab, machine):
    lab.start(BUILT / "native", "plain")
    before = machine.start(TESTJIT, "suffix=_before")
    recording = machine.record("-a", *OFTEN)
    after = machine.start(TESTJIT, "suffix=_after", "buffered")
    before.work(125)
    after.work(125)
    profile = recording.stop()
    Score(profile).check()
    assert profile.count("_before") > 200 and profile.count("_after") > 200
    assert profile.count("^;(native|swapper)") == 0 and profile.whole(among="^;testjit") > 0.99


@pytest.mark.parametrize("is_watched", [True, False], ids=["alive", "gone when first seen"])
def test_a_50_ms_process_is_named(machine, is_watched):
    recording = machine.record("-a", "-F", 997, "--max-stack", "16K")
    if not is_watched:
        os.kill(recording.pid, signal.SIGSTOP)
    machine.shell(f"for i in $(seq 14); do echo 50 | {TESTJIT} buffered; done")
    os.kill(recording.pid, signal.SIGCONT)
    # nsenter stops when its child does.
    os.kill(recording.process.pid, signal.SIGCONT)
    profile = recording.stop()
    Score(profile).check(right=0.99)
    assert profile.share(";_start;.*;main;", among="^;testjit;") > 0.9


def test_a_subshell_is_named_from_its_parents_mappings(machine):
    recording = machine.record("-a", *OFTEN)
    machine.shell("for i in $(seq 5); do (j=0; while [ $j -lt 20000 ]; do j=$((j+1)); done); done")
    assert recording.stop().share("__libc_start_main", among="^;sh;") > 0.9


def test_what_a_dead_process_held_is_freed(lab, machine):
    shutil.copy(TESTJIT, lab.folder / "brief")
    recording = machine.record("-a", "-F", 199, "--interval", 0.2, "--out-dir", "out",
                               "--metrics-file", "metrics")
    machine.shell("for i in $(seq 30); do echo 30 | ./brief; done")
    # Any of these may have been sampled too: jitprof, its helpers and the namespace's first ones.
    living = {f"/proc/{pid}" for pid in os.listdir(f"/proc/{recording.pid}/root/proc")
              if pid.isdigit()}

    def held():
        found = (re.match(r"/proc/\d+|.*(brief|jit-)", path) for path in open_files(recording.pid))
        return {match[0] for match in found if match}

    assert len(living) < 10
    await_true(lambda: held() <= living)
    await_true(lambda: read_metrics(lab.folder / "metrics")["tracked_processes"] <= len(living))
    recording.stop()
    assert Profile(run("report", lab.folder / "out").stdout).count("^;brief;.*gen_") > 50


@pytest.mark.busy
@pytest.mark.optimised
def test_memory_stays_flat_while_code_churns(lab, machine):
    jit = machine.start(TESTJIT, "addresses=64", "microseconds=0", "rounds=5000")
    recording = machine.record("-a", "-F", 499, "--interval", 0.25, "--out-dir", "out",
                               "--metrics-file", "metrics")

    def settled_memory():
        sizes = []
        for _ in range(6):
            await_more(lab.folder / "metrics", more=1)
            sizes.append(anonymous_memory(recording.pid))
        return min(sizes)

    jit.work(1000)
    early = settled_memory()
    dump = next(lab.folder.glob("jit-*.dump"))
    logged = dump.stat().st_size
    await_true(lambda: dump.stat().st_size > logged + 150000 * 120)
    late = settled_memory()
    recording.stop()
    # Keeping those 150,000 functions would take 20 MB. The kernel's symbols may load late.
    assert late < early + 10e6
    Score(Profile(run("report", lab.folder / "out").stdout)).check(right=0.99)


@pytest.mark.busy
@pytest.mark.optimised
@pytest.mark.parametrize("kind", ["long names", "garbage"])
def test_a_hostile_dump_starves_nobody(lab, machine, kind):
    with (lab.folder / "hostile").open("wb") as dump:
        dump.write(Dump().data)
        for i in range(4000):
            records = Dump().load(1, 16 * i + 16, 8, b"x" * 60000).data[40:]
            dump.write(records if kind == "long names" else b"\xfe" * 60000)
    machine.start("sh", "-c", f"mv hostile jit-$$.dump; exec {BUILT}/native plain 3<jit-$$.dump")
    jit = machine.start(shutil.copy(TESTJIT, lab.folder / "honest"))
    recording = machine.record("-a", "-F", 797)
    jit.work(2000)
    assert anonymous_memory(recording.pid) < 120e6
    profile = recording.stop()
    profile.stacks = [stack for stack in profile.stacks if stack[0][0] == "honest"]
    Score(profile).check()
    assert ", 0 dropped" in profile.messages
    assert ("limit of 64 MiB" if kind == "long names" else "not a valid record") in profile.messages


@pytest.mark.parametrize("flags", [[], ["--enable"]])
def test_no_runtime_is_switched_on_unasked(lab, machine, flags):
    compile_hot(lab.folder)
    jvm = machine.start("unshare", "--mount", *with_own_tmp(program("java"), "Hot"))
    recording = machine.record("-a", "-F", 1999, "--only-dumps", *flags)
    jvm.work(100)
    if flags:
        recording.expect("switched on")
    jvm.work(100)
    profile = recording.stop()
    assert ("switched on" in profile.messages) == bool(flags) == (profile.count(r"Hot\.leaf") > 0)


@pytest.mark.busy
def test_a_cgroup_subtree_with_its_labels(lab, machine, cgroup):
    web, pod = cgroup / "in/web@1.service", cgroup / f"in/docker-{CONTAINER}.scope"
    machine.start(*moved_to(cgroup / "out", BUILT / "native", "plain"))
    jit = machine.start(*moved_to(web, TESTJIT))
    recording = machine.record("--cgroup", cgroup / "in", "-F", 499, "--out-dir", "out", "--label",
                               "zone=a, b")
    node = machine.start(*moved_to(pod, program("node"), "--perf-prof", SOURCES / "settled.js"))
    jit.work(500)
    node.process.stdin.close()
    recording.stop()
    found = {}
    for labels, _, _ in read_gapless(lab.folder / "out")[0].samples:
        assert labels.pop("pid") > 0 and labels.pop("zone") == "a, b"
        found[labels.pop("comm")] = labels
    assert found["testjit"] == {"service_name": "web", "runtime": "jit",
                                "cgroup": f"/{cgroup.name}/in/web@1.service"}
    assert found["node"]["container_id"] == CONTAINER and found["node"]["service_name"] == "node"
    assert set(found) <= {"testjit", "node", "sh"}
    profile = Profile(run("report", lab.folder / "out", "--label", "runtime=node").stdout)
    assert profile.count("hotLeaf") > 0 == profile.count("testjit")


def test_a_path_that_is_no_cgroup(lab):
    assert_refused(run("--cgroup", lab.folder), 1, "not a cgroup v2 directory")
