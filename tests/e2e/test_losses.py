"""What could be lost is kept, and what is lost is counted."""

import os
import re
import resource
import signal
import sys
import termios
import time
from pathlib import Path

import pytest

from harness import (BUILT, JITPROF, PATIENCE, SOURCES, Profile, Score, assert_refused, await_true,
                     read_until, run)
from windows import read_gapless, window_files

pytestmark = pytest.mark.usefixtures("resting")
TESTJIT = BUILT / "testjit"
REMAPPING = [sys.executable, SOURCES / "remapping.py", BUILT / "first.so", BUILT / "second.so"]


def summary(messages):
    """Samples, seconds and dropped samples."""
    found = re.search(r"(\d+) samples in ([\d.]+) s at 997 Hz, (\d+) dropped", messages)
    return int(found[1]), float(found[2]), int(found[3])


def limit_files(pid, limit):
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))


def pause(pid):
    os.kill(pid, signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)


@pytest.mark.parametrize("wrapper", [["unshare", "--pid", "--fork", "--mount-proc"], []],
                         ids=["namespace", "host"])
def test_a_process_is_sampled_while_it_exits(lab, wrapper):
    script = "dd if=/dev/zero of=/dev/null bs=256M count=1 status=none & echo $!; wait"
    jitprof = lab.spawn(*wrapper, JITPROF, "-F", 4999, "--threads", "-o", "out.folded", "--", "sh",
                        "-c", script)
    pid = int(jitprof.communicate(timeout=PATIENCE)[0])
    profile = Profile((lab.folder / "out.folded").read_text())
    exiting = "^;dd;.*;do_exit.*;exit_mmap"
    assert profile.count(exiting, f";dd/{pid};") == profile.count(exiting) > 10


@pytest.mark.busy
def test_the_duration_holds_while_jitprof_is_stopped(lab):
    native = lab.start(BUILT / "native", "plain")
    recording = lab.attach(native.pid, "-d", 0.3, "--max-stack", "8K")
    pause(recording.pid)
    native.work(600)
    os.kill(recording.pid, signal.SIGCONT)
    samples, seconds, dropped = summary(recording.wait().messages)
    assert seconds == 0.3 and 0 < samples <= 302 and dropped == 0


def test_the_recording_ends_when_its_target_did(lab):
    native = lab.start(BUILT / "native", "plain")
    began = time.monotonic()
    recording = lab.attach(native.pid)
    pause(recording.pid)
    native.process.stdin.close()
    native.process.wait()
    lived = time.monotonic() - began
    # Not a wait for anything: this is the time that must not be counted.
    time.sleep(lived + 0.1)
    os.kill(recording.pid, signal.SIGCONT)
    assert summary(recording.wait().messages)[1] <= lived + 0.05


def test_samples_dropped_during_a_stop_count_in_their_own_windows(lab):
    native = lab.start(BUILT / "native", "sparse")
    recording = lab.attach(native.pid, "--interval", 0.1, "--out-dir", "out")
    pause(recording.pid)
    native.work(700)
    os.kill(recording.pid, signal.SIGCONT)
    messages = recording.stop().messages
    counts = [int(re.search(r"(\d+) dropped", run("report", path).stderr)[1])
              for path in window_files(lab.folder / "out")]
    assert read_gapless(lab.folder / "out") and max(counts) <= 110
    assert sum(counts) == summary(messages)[2] > 0
    assert "while jitprof was stopped" in messages


@pytest.mark.busy
@pytest.mark.optimised
def test_a_long_dump_is_read_before_the_samples_of_a_stop_are_named(lab):
    jit = lab.start(TESTJIT, "microseconds=5", "rounds=1000")
    recording = lab.attach(jit.pid, "-F", 199)
    jit.work(100)
    pause(recording.pid)
    jit.work(1500)
    os.kill(recording.pid, signal.SIGCONT)
    Score(recording.stop(), least=50).check(right=0.97, wrong=0.01)


def test_lost_events_leave_no_wrong_name(lab):
    python = lab.start(*REMAPPING, 0)
    recording = lab.attach(python.pid, "-F", 499)
    pause(recording.pid)
    python.work(100)
    os.kill(recording.pid, signal.SIGCONT)
    python.work(300)
    profile = recording.stop()
    assert profile.count("first_work") == 0 and profile.count("second_work") > 20
    assert "dropped some mmap events" in profile.messages


def test_a_library_that_was_put_back_during_a_loss_gives_no_wrong_name(lab):
    python = lab.start(*REMAPPING, 0, "back")
    native = lab.start(BUILT / "native", "plain")
    recording = lab.attach(f"{python.pid},{native.pid}", "--max-stack", "8K")
    pause(recording.pid)
    python.work(100)
    native.work(200)
    os.kill(recording.pid, signal.SIGCONT)
    profile = recording.stop()
    if profile.count("first_work"):
        pytest.fail(f"the first library never ran: {profile}")
    assert profile.count(r"^;python.*;\[unknown\];$") > 20
    # A program and the libraries that it needs cannot have been unloaded.
    assert profile.share(";_start;__libc_start_main;.*;main;plain;middle;", among=";leaf;") == 1


@pytest.mark.optimised
def test_nothing_is_lost_while_the_loop_is_held_up(lab):
    python = lab.start(*REMAPPING, 0.015)
    native = lab.start(BUILT / "native", "sparse")
    recording = lab.attach(f"{python.pid},{native.pid}", "-F", 199, "--max-stack", "32K",
                           env={"LD_PRELOAD": str(BUILT / "held-loop.so")})
    (lab.folder / "hold").touch()
    await_true((lab.folder / "held").exists)
    # That is three times what the ring holds.
    native.request(1600)
    python.work(200)
    native.expect("done\n")
    (lab.folder / "hold").unlink()
    profile = recording.stop()
    assert ", 0 dropped" in profile.messages
    assert profile.count("^;native;") > 150 and profile.count("second_work") > 10
    assert "mmap events" not in profile.messages


@pytest.mark.busy
def test_a_full_stderr_holds_up_neither_sampling_nor_the_end(lab):
    native = lab.start(BUILT / "native", "plain")
    reader, writer = os.pipe()
    os.write(writer, b"\n" * 65536)
    unread, late = (lab.spawn(JITPROF, "-p", native.pid, "--interval", 0.1, *more, stderr=writer)
                    for more in (["--out-dir", "unread", "-d", 0.3], ["--out-dir", "late"]))
    os.close(writer)
    assert unread.wait(PATIENCE) == 0 and len(window_files(lab.folder / "unread")) == 3
    await_true(lambda: window_files(lab.folder / "late"))
    late.terminate()
    with open(reader) as messages:
        assert re.search(r"jitprof: sampling .* samples in ", messages.read(), re.S)


def test_too_few_descriptors_to_start(lab):
    native = lab.start(BUILT / "native", "plain")
    for limit in (5, 6, 7, 8, 12, 20, 30):
        result = run("-p", native.pid, "-d", 0.1, preexec_fn=lambda: limit_files(0, limit))
        assert_refused(result, 1, "Too many open files; raise the hard limit")


def test_descriptors_that_run_out_later(lab):
    shell = lab.start("sh", "-c", "echo ready; read _; for i in $(seq 30); do sleep 60 & done; cat")
    recording = lab.attach(shell.pid)
    limit_files(recording.pid, len(list(Path(f"/proc/{recording.pid}/fd").iterdir())) + 20)
    shell.request(0)
    recording.expect("unnamed: cannot open enough files: Too many open files; raise the hard limit")
    recording.stop()


@pytest.mark.busy
def test_a_stopped_terminal_holds_up_no_window(lab):
    """As after Ctrl-S."""
    native = lab.start(BUILT / "native", "plain")
    master, terminal = os.openpty()
    termios.tcflow(terminal, termios.TCOOFF)
    recording = lab.spawn(JITPROF, "-p", native.pid, "--interval", 0.1, "--out-dir", "out",
                          stderr=terminal, env={"TERM": "xterm"})
    await_true(lambda: len(window_files(lab.folder / "out")) >= 3)
    termios.tcflow(terminal, termios.TCOON)
    read_until(master, "jitprof: sampling ")
    recording.terminate()
    read_until(master, " samples in ")
    assert recording.wait(PATIENCE) == 0
    os.close(master)
    os.close(terminal)
