"""A target's files: whose rights they are opened with, and what their file systems can do to us."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import fuse
from harness import BUILT, NOBODY, OFTEN, SOURCES, Score, as_nobody, await_true, line_of, program
from machine import service_capabilities
from windows import await_more, read_gapless, read_metrics

GROUP = 4242
# Without address randomisation, this covers whatever the test JIT generates.
SECRET_MAP = "7fff00000001 fffffffe secret\n"


@pytest.fixture
def lab(lab, resting):
    lab.options = OFTEN
    return lab


@pytest.mark.parametrize("mode", ["buffered", "no-dump map microseconds=300000"])
def test_a_program_and_its_log_are_read_from_fuse(lab, mode):
    with fuse.mounted(lab, Path("/tmp")) as mount:
        shutil.copy(BUILT / "testjit", mount.backing)
        profile = lab.profile(lab.start(*mount.enter, "./testjit", *mode.split()), 350)
    Score(profile).check(right=0.6 if "map" in mode else 0.995)
    assert profile.whole() > 0.99


def test_lines_are_read_from_fuse(lab):
    with fuse.mounted(lab) as mount:
        shutil.copy(BUILT / "inlined", mount.backing)
        profile = lab.profile(lab.start(*mount.enter, "./inlined"), 75, "--lines")
    assert profile.share(rf"\(inlined.c:{line_of('inlined.c', 'in outer')}\)") > 0.9


@pytest.mark.busy
@pytest.mark.parametrize("hangs_first", [True, False])
def test_a_hung_mount_costs_only_the_target_that_is_on_it(lab, hangs_first):
    """Its program and its /tmp, where a perf map is sought, are both on the mount."""
    metrics, out = lab.folder / "metrics", lab.folder / "windows"
    healthy = lab.start(BUILT / "testjit")
    with fuse.mounted(lab, Path("/tmp")) as mount:
        shutil.copy(BUILT / "native", mount.backing)
        stuck = lab.start(*mount.enter, "./native", "plain")
        stuck.work(1)
        if hangs_first:
            mount.hang()
        recording = lab.attach(f"{stuck.pid},{healthy.pid}", "--interval", 0.2, "--out-dir", out,
                               "--metrics-file", metrics, "-o", "-")
        mount.hang()
        stuck.work(100)
        recording.expect("is not answering")
        healthy.work(175)
        await_more(metrics)
        profile = recording.stop()
    Score(profile).check()
    assert profile.count(";native;") > 150
    assert read_metrics(metrics)["dropped_samples_total"] == 0
    assert len(read_gapless(out)) >= 3
    assert "modified" not in profile.messages


def start_with_planted_map(lab, mode, group=0, groups="--clear-groups", holding=""):
    """A user's process, with one of root's files bound at the name of its perf map."""
    shutil.copy(BUILT / "testjit", lab.folder)
    secret = lab.folder / "secret"
    secret.write_text(SECRET_MAP)
    os.chown(secret, 0, group)
    secret.chmod(mode)
    script = ("mount -t tmpfs none /tmp && : >/tmp/perf-$$.map && "
              f"mount --no-canonicalize --bind secret /tmp/perf-$$.map && exec {holding} "
              "/usr/bin/setarch -R ./testjit no-dump")
    jit = lab.start("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", groups, "unshare",
                    "--user", "--map-root-user", "--mount", "sh", "-c", script)
    secret.touch()
    return jit


AS_SERVICE = ["setpriv", "--reuid=12345", "--regid=12345", "--clear-groups",
              f"--inh-caps={service_capabilities()}", f"--ambient-caps={service_capabilities()}"]
HOLDING_A_HANDLE = """/usr/bin/python3 -c 'import os, sys
os.set_inheritable(os.open(f"/tmp/perf-{os.getpid()}.map", os.O_PATH), True)
os.execv(sys.argv[1], sys.argv[1:])'"""


@pytest.mark.parametrize("wrapper, holding", [(AS_SERVICE, ""), ([], ""), ([], HOLDING_A_HANDLE)],
                         ids=["service", "root", "O_PATH"])
def test_a_file_that_the_target_may_not_read_is_not_its_map(lab, wrapper, holding):
    """Root's group may read it, so root's groups must be given up too."""
    jit = start_with_planted_map(lab, 0o640, holding=holding)
    recording = lab.attach(jit.pid, wrapper=wrapper, extra_groups=[0])
    jit.work(50)
    recording.expect("ignoring the perf map")
    profile = recording.stop()
    assert profile.total > 100 and not profile.count("secret")


@pytest.mark.parametrize("wrapper", [AS_SERVICE, []], ids=["service", "root"])
def test_a_map_that_one_of_the_targets_groups_may_read_is_read(lab, wrapper):
    jit = start_with_planted_map(lab, 0o640, GROUP, f"--groups={GROUP}")
    assert lab.profile(jit, 50, wrapper=wrapper).share("secret") > 0.9


@pytest.mark.parametrize("mode, is_named", [(0o755, True), (0o711, False)])
def test_a_mapped_file_is_opened_by_name_only_if_the_target_may_read_it(lab, mode, is_named):
    """The program has gone before jitprof hears of it, so only its name is left."""
    shutil.copy(BUILT / "native", lab.folder)
    (lab.folder / "native").chmod(mode)
    script = "echo ready; read time; echo $time | ./native plain >/dev/null; echo done; read end"
    shell = lab.start(*as_nobody("sh", "-c", script))
    recording = lab.attach(shell.pid)
    os.kill(recording.pid, signal.SIGSTOP)
    shell.work(50)
    os.kill(recording.pid, signal.SIGCONT)
    profile = recording.stop()
    assert profile.count(";native;") > 100
    assert (profile.count(";leaf;") > 0) == is_named


@pytest.mark.busy
def test_a_containers_mount_is_let_go_once_it_has_exited(lab):
    """The other target maps some of the same files, and the page wants the container's sources."""
    root = lab.folder / "root"
    root.mkdir()
    (lab.folder / "source").write_text("first\nthe hot line\n")
    holder = lab.start("unshare", "--mount", "sh", "-c",
                       "mount --rbind / root && echo ready && exec cat")
    enter = ["nsenter", "--mount", "--target", str(holder.pid)]
    contained = lab.start(*enter, "chroot", root, "env", "-C", lab.folder, program("node"),
                          "--perf-prof", SOURCES / "sourced.js", lab.folder / "source")
    other = lab.start(BUILT / "native", "plain")
    recording = lab.attach(f"{contained.pid},{other.pid}", "-f", "annotate", "-o", "listing")
    contained.work(300)
    contained.process.kill()
    contained.process.wait()
    await_true(lambda: not subprocess.run([*enter, "umount", "--recursive", root],
                                          stderr=subprocess.DEVNULL).returncode)
    assert recording.process.poll() is None
    recording.stop()
    assert "the hot line" in (lab.folder / "listing").read_text()


def test_dwarf_that_is_slow_to_read_holds_up_neither_samples_nor_windows(lab):
    """The preloaded library keeps libdw waiting until the FIFO is opened."""
    metrics, gate = lab.folder / "metrics", lab.folder / "gate"
    os.mkfifo(gate)
    target = lab.start(BUILT / "inlined")
    recording = lab.attach(target.pid, "-F", 997, "--lines", "--interval", 0.2, "--out-dir",
                           "windows", "--metrics-file", metrics, "-o", "-",
                           env={"LD_PRELOAD": BUILT / "slow-dwarf.so", "DWARF_GATE": gate,
                                "ASAN_OPTIONS": "verify_asan_link_order=0"})
    target.work(300)
    recording.expect("without lines")
    await_more(metrics)
    with open(gate, "w"):
        target.work(300)
        profile = recording.stop()
    assert read_metrics(metrics)["dropped_samples_total"] == 0
    assert profile.count(";outer;") > 120
    assert profile.count(rf"\(inlined.c:{line_of('inlined.c', 'in outer')}\)") > 50
