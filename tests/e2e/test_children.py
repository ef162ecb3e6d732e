"""-p with a master process, whose work is done by children that it already has."""

import shlex
import subprocess

import pytest

from harness import BUILT, JITPROF, OFTEN, Recording, Score, assert_refused, run

TESTJIT = BUILT / "testjit"


@pytest.fixture
def lab(lab, resting):
    lab.options = OFTEN
    return lab


def master_of(*command):
    """The exit keeps the shell from turning into the command."""
    return ["sh", "-c", '"$@"; exit', "sh", *command]


def test_descendants_are_sampled_only_when_asked_for(lab):
    master = lab.start(*master_of(*master_of(TESTJIT)))
    without, asked = lab.attach(master.pid), lab.attach(master.pid, "--children")
    assert "has 1 child process, which is not sampled; add --children" in without.messages
    master.work(150)
    profile = without.stop()
    assert profile.total == 0 and "--wall" not in profile.messages
    assert "no CPU time, but its children were not sampled; add --children" in profile.messages
    profile = asked.stop()
    Score(profile, least=300).check()
    assert f"process {master.pid} and 2 descendants" in profile.messages
    assert "--children" not in profile.messages


def test_no_child_is_lost_while_jitprof_starts(lab):
    """A grandchild of the target forks all along. Each of its children works once told to."""
    script = """if True:
        import os, select, time
        go, tell = os.pipe()
        children = []
        print("ready", flush=True)
        while not select.select([0], [], [], 0.002 * 1.02 ** len(children))[0]:
            children.append(os.fork())
            if not children[-1]:
                os.close(tell)
                os.read(go, 1)
                end = time.process_time() + 0.008
                while time.process_time() < end:
                    pass
                os._exit(0)
        os.close(tell)
        for child in children:
            os.waitpid(child, 0)
        print(*children, "done", flush=True)
        time.sleep(600)"""
    master = lab.start(*master_of(*master_of("/usr/bin/python3", "-c", script)))
    recording = lab.attach(master.pid, "-F", 997, "--children", "--group-by", "pid")
    master.request(0)
    children = master.expect("done\n").split()[:-1]
    profile = recording.stop()
    assert children and [pid for pid in children if not profile.count(rf"^;\D*{pid}\b")] == []


def test_jitprof_is_not_among_its_parents_children(lab):
    script = f"{shlex.quote(JITPROF)} -p $$ --children -d 0.05; exit"
    profile = Recording(lab.spawn("sh", "-c", script, stderr=subprocess.PIPE)).wait()
    assert "descendant" not in profile.messages and profile.total == 0


def test_children_go_only_with_pids():
    assert_refused(run("--children", "--", "true"), 2, "--children", "-p")
