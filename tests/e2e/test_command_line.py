"""How a recording starts, ends and is refused, and where its output goes."""

import os
import pty
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from dumps import Dump
from harness import (BUILT, JITPROF, NOBODY, OFTEN, PATIENCE, Profile, assert_refused, read_until,
                     run)

pytestmark = pytest.mark.usefixtures("resting")
SUMMARY = r"(\d+) samples in [\d.]+ s at 997 Hz, (\d+) dropped, [\d.]+% of frames unnamed"


@pytest.fixture
def native(lab):
    return lab.start(BUILT / "native", "plain")


@pytest.mark.parametrize("arguments, cause", [
    ("", "nothing to profile"), ("-p x", "bad value 'x' for -p"), ("-p 0", "for -p"),
    ("-p ,", "no pid"), ("-p", "-p needs a value"), ("-p 1 -F 0", "for -F"),
    ("-p 1 -F 9x", "for -F"), ("-p 1 -F -5", "for -F"), ("-p 1 -d nan", "for -d"),
    ("-p 1 -d -1", "for -d"), ("-p 1 -f pdf", "unknown format 'pdf'"),
    ("-p 1 -o out.xyz", "cannot tell the format"), ("-p 1 --max-stack 1K", "for --max-stack"),
    ("-p 1 --max-depth 0", "for --max-depth"), ("-p 1 --bogus", "unknown option --bogus"),
    ("-p 1,2 --jitdump d", "one process"), ("bogus", "unknown subcommand"),
    ("-p 1 -- true", "cannot go together"), ("-p 1 --keep 1h", "add --out-dir"),
    ("-p 1 --interval 0", "for --interval"), ("-p 1 --out-dir d --max-size 5X", "for --max-size"),
    ("-p 1 --out-dir d --keep 1h30", "for --keep"), ("-p 1 --label a-b=c", "for --label"),
    ("-p 1 --label pid=3", "reserved"), ("-p 1 --interval 1 -f svg", "cannot follow"),
    ("-p 1 --symbol (", "bad pattern"), ("-p 1 --symbol a", "what to annotate"),
    ("report f --from yesterday", "for --from"), ("report f --from now --to -1h", "not before"),
    ("dump", "takes one FILE"), ("lookup f zz", "bad address"), ("lookup f 10 -", "for TIME_NS"),
])
def test_wrong_usage(arguments, cause):
    # No pid is this large, so that a check that let its mistake through would profile nothing.
    assert_refused(run(*arguments.replace("-p 1", "-p 99999999").split()), 2, cause)


@pytest.mark.parametrize("arguments", [["--help"], ["-h"], ["dump", "--help"]])
def test_help(arguments):
    result = run(*arguments)
    assert result.returncode == 0 and "--jitdump FILE" in result.stdout


def test_no_such_pid():
    assert_refused(run("-p", 99999999), 1, "no process has pid 99999999")


def test_no_privileges(lab):
    native = lab.start(shutil.copy(BUILT / "native", lab.folder), "plain", user=NOBODY)
    result = run("-p", native.pid, executable=shutil.copy(JITPROF, lab.folder), user=NOBODY)
    assert_refused(result, 1, "sudo")


def test_no_btf(native):
    script = f"mount -t tmpfs none /sys/kernel/btf && exec {JITPROF} -p {native.pid}"
    result = subprocess.run(["unshare", "--mount", "sh", "-c", script], capture_output=True,
                            text=True, timeout=PATIENCE)
    assert_refused(result, 1, "CONFIG_DEBUG_INFO_BTF")


@pytest.mark.parametrize("path, cause", [
    ("missing/out.svg", "No such file"), ("/proc/out.svg", "cannot write"),
    ("folder.svg", "Is a directory"), ("fifo.svg", "No such device"),
])
def test_an_unwritable_output_is_found_before_sampling(lab, native, path, cause):
    (lab.folder / "folder.svg").mkdir()
    os.mkfifo(lab.folder / "fifo.svg")
    assert_refused(run("-p", native.pid, "-o", path, cwd=lab.folder), 1, path, cause)


@pytest.mark.parametrize("make, cause", [
    (os.mkfifo, "is a FIFO"), (lambda path: path.symlink_to("/dev/zero"), "symbolic link"),
    (lambda path: Dump(magic=1).save(path), "wrong magic"),
    (lambda path: Dump(version=9).save(path), "version 9"),
])
def test_a_named_dump_is_checked_before_sampling(lab, native, make, cause):
    make(lab.folder / "d")
    assert_refused(run("-p", native.pid, "--jitdump", lab.folder / "d"), 1, cause)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_with_complete_output(lab, native, number):
    recording = lab.attach(native.pid)
    native.work(500)
    profile = recording.stop(number)
    assert int(re.search(SUMMARY, profile.messages)[1]) == profile.total > 200


@pytest.mark.busy
def test_a_duration_ends_the_recording_and_the_target_goes_on(lab, native):
    assert lab.attach(native.pid, "-d", 0.2).wait().total > 0
    native.work(1)


@pytest.mark.busy
def test_an_idle_target_gives_an_empty_profile_and_says_why(lab, native):
    os.kill(native.pid, signal.SIGSTOP)
    os.waitpid(native.pid, os.WUNTRACED)
    profile = lab.attach(native.pid, "-d", 0.2, "-o", "-", "-o", "empty.svg").wait()
    assert profile.total == 0 and "used no CPU time" in profile.messages
    assert "No samples" in (lab.folder / "empty.svg").read_text()


def test_drops_are_counted(lab):
    native = lab.start(BUILT / "native", "sparse")
    recording = lab.attach(native.pid, *OFTEN)
    recording.process.send_signal(signal.SIGSTOP)
    native.work(850)
    recording.process.send_signal(signal.SIGCONT)
    summary = SUMMARY.replace("997", str(OFTEN[1]))
    samples, dropped = map(int, re.search(summary, recording.stop().messages).groups())
    assert dropped > 0 and samples + dropped > 1500


def test_files_appear_whole_and_belong_to_the_sudo_user(lab, native):
    (lab.folder / "precious").write_text("untouched")
    (lab.folder / "out.folded").symlink_to("precious")
    recording = lab.attach(native.pid, *OFTEN, "-o", "out.folded", "-o", "out.svg", "-o", "table",
                           "-f", "top", env={"SUDO_UID": "1234", "SUDO_GID": "5678"})
    native.work(75)
    assert sorted(os.listdir(lab.folder)) == ["out.folded", "precious"]
    assert recording.stop().total == 0
    assert sorted(os.listdir(lab.folder)) == ["out.folded", "out.svg", "precious", "table"]
    assert (lab.folder / "precious").read_text() == "untouched"
    assert Profile((lab.folder / "out.folded").read_text()).share(";leaf;") > 0.9
    assert (lab.folder / "table").read_text().splitlines()[1].endswith("native  leaf")
    for name in ("out.folded", "out.svg", "table"):
        status = (lab.folder / name).lstat()
        assert (status.st_uid, status.st_gid) == (1234, 5678)


def test_samples_survive_an_output_that_fails_at_the_end(lab, native):
    recording = lab.attach(native.pid, *OFTEN, "-o", "/dev/full")
    native.work(75)
    messages = recording.stop(status=1).messages
    rescued = Path(re.search(r"saved the samples in (\S+) instead", messages)[1])
    text = rescued.read_text()
    rescued.unlink()
    assert "No space left" in messages and Profile(text).share(";leaf;") > 0.9


def test_a_failed_write_leaves_the_old_file(lab, native):
    (lab.folder / "out.svg").write_text("old")
    recording = lab.attach(native.pid, "-o", "out.svg")
    resource.prlimit(recording.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    native.work(100)
    assert "File too large" in recording.stop(status=1).messages
    assert os.listdir(lab.folder) == ["out.svg"] and (lab.folder / "out.svg").read_text() == "old"


@pytest.mark.busy
def test_a_terminal_gets_a_status_line_a_table_and_a_flame_graph(lab, native):
    screen, terminal = pty.openpty()
    jitprof = lab.spawn(JITPROF, "-p", native.pid, stdout=terminal, stderr=terminal,
                        env={"TERM": "xterm"})
    assert re.search(r"\r\x1b\[K\d+ s, \d+ samples, 0 dropped", read_until(screen, "unnamed"))
    native.work(300)
    jitprof.send_signal(signal.SIGINT)
    shown = read_until(screen, "stacks whole")
    os.close(screen)
    os.close(terminal)
    assert re.search(r"FUNCTION\r\n.* native  leaf\r\n", shown)
    assert "<canvas" in (lab.folder / re.search(r"wrote (\S+\.html)", shown)[1]).read_text()


@pytest.mark.busy
def test_a_thread_id_stands_for_its_process(lab):
    native = lab.start(BUILT / "native", "orphaned")
    thread = next(name for name in os.listdir(f"/proc/{native.pid}/task")
                  if name != str(native.pid))
    profile = lab.attach(thread, "-d", 0.2).wait()
    assert f"profiling its whole process, {native.pid}" in profile.messages
    assert profile.count(";survivor;") > 0
