"""Namespaces, forks and reused pids."""

import shutil

import pytest

from harness import (BUILT, JITPROF, PATIENCE, Profile, Score, as_nobody, check_right, in_container,
                     only_child)

TESTJIT = BUILT / "testjit"


@pytest.mark.parametrize("mode", ["", "buffered", "tsc", "late no-marker"])
@pytest.mark.parametrize("user_namespace", [False, True])
def test_a_target_in_namespaces_scores_as_it_does_outside(lab, mode, user_namespace):
    shutil.copy(TESTJIT, lab.folder)
    command = in_container("./testjit", *mode.split(), user_namespace=user_namespace)
    jit = lab.start(*(as_nobody(*command) if user_namespace else command))
    recording = lab.attach(only_child(jit.pid), "-F", 1999)
    jit.work(700)
    Score(recording.stop()).check()


def test_a_containers_tmp_can_be_an_absolute_link(lab):
    shutil.copy(TESTJIT, lab.folder)
    script = ("mkdir root && mount -t tmpfs none root && cd root && mkdir usr scratch && "
              "mount --rbind /usr usr && ln -s usr/lib usr/lib64 . && ln -s /scratch tmp && "
              "cp ../testjit . && exec chroot . /testjit no-dump map microseconds=300000")
    jit = lab.start("unshare", "--pid", "--fork", "--kill-child", "--mount", "sh", "-c", script)
    recording = lab.attach(only_child(jit.pid))
    jit.work(1000)
    Score(recording.stop()).check(right=0.7)


def test_jitprof_works_from_inside_a_container(lab):
    shutil.copy(TESTJIT, lab.folder)
    shutil.copy(JITPROF, lab.folder)
    inside = lab.spawn(*in_container("./jitprof", "-F", 997, "-o", "-", "--", "sh", "-c",
                                     "echo 1000 | ./testjit >/dev/null"))
    Score(Profile(inside.communicate(timeout=PATIENCE)[0].decode())).check()


@pytest.mark.parametrize("mode", ["child=runs", "child=compiles", "child=compiles shared"])
def test_a_forked_child_inherits_code_as_of_the_fork(lab, mode):
    """Meanwhile the parent goes on overwriting that address in its own memory."""
    profile = lab.profile(lab.start(TESTJIT, *mode.split()), 1000, "--threads")
    Score(profile).check()
    assert profile.count("hand_over_to_child") > 400


def test_a_reused_pid_starts_afresh(lab):
    """Both get pid 100 and the same addresses, and the second finds the first's perf map."""
    for path in (TESTJIT, JITPROF, BUILT / "with-pid"):
        shutil.copy(path, lab.folder)
    step = "./with-pid 100 setarch -R ./testjit {} <request >/dev/null; "
    (lab.folder / "request").write_text("600\n")
    script = step.format("map suffix=_first") + step.format("no-dump") + "true"
    inside = lab.spawn(*in_container("./jitprof", "-F", 997, "-o", "-", "--threads", "--", "sh",
                                     "-c", script))
    profile = Profile(inside.communicate(timeout=PATIENCE)[0].decode())
    assert profile.count("/100;") > 0.9 * profile.total
    assert profile.count("_first") > 400 and profile.count(r"\[unknown\]") > 400
    check_right(Score(profile).wrong, profile.total, 0.001)
