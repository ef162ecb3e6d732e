"""A reader that takes nothing cannot keep jitprof from ending."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from harness import BUILT, JITPROF, PATIENCE, Profile, await_true, open_files, read_until


@pytest.fixture
def full_fifo(lab):
    """Gives a FIFO that has no room, and the descriptor of its reader."""
    path = lab.folder / "fifo"
    os.mkfifo(path)
    fd = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while os.write(fd, b"\n" * 4096):
            pass
    yield path, fd
    os.close(fd)


def rescued(messages):
    path = Path(re.search(r"saved the samples in (\S+) instead", messages)[1])
    text = path.read_text()
    path.unlink()
    return Profile(text)


def at_a_keyboard(lab, *arguments, **options):
    """Gives jitprof, once it is sampling, and its terminal."""
    screen, terminal = pty.openpty()
    jitprof = lab.spawn(JITPROF, "-F", 997, *arguments, stdin=terminal, stderr=terminal,
                        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY), **options)
    os.close(terminal)
    read_until(screen, "jitprof: sampling ")
    return jitprof, screen


def test_signals_end_it_and_it_says_what_was_lost(lab, full_fifo):
    """All at once, since each waits for its reader for a while."""
    fifo, _ = full_fifo
    native = lab.start(BUILT / "native", "plain")
    windows = ["-p", native.pid, "-F", 997, "--interval", 0.05]
    with fifo.open("w") as out:
        streams = {number: lab.spawn(JITPROF, *windows, stdout=out, stderr=subprocess.PIPE)
                   for number in (signal.SIGTERM, signal.SIGINT)}
        mute = lab.spawn(JITPROF, *windows, stdout=out, stderr=out)
        typed, screen = at_a_keyboard(lab, *windows, stdout=out)
        paged, pager_screen = at_a_keyboard(lab, "-p", native.pid, stdout=out)
    final = lab.attach(native.pid, "-f", "folded", "-o", fifo)
    timed = lab.attach(native.pid, "-f", "folded", "-o", fifo, "-d", 0.2, "-o", "first.svg")
    for process in streams.values():
        read_until(process.stderr.fileno(), "jitprof: sampling ")
    await_true(lambda: "anon_inode:[signalfd]" in open_files(mute.pid))
    native.work(400)

    os.write(pager_screen, b"\3")
    os.write(screen, b"\3")
    for number, process in (*streams.items(), *((signal.SIGTERM, p) for p in (mute, final, timed))):
        os.kill(process.pid, number)
    for process in streams.values():
        messages = process.communicate(timeout=PATIENCE)[1].decode()
        assert process.returncode == 1 and "gave up on standard output" in messages
        assert re.search(r"[1-9]\d* windows could not be written", messages)
    read_until(screen, "windows could not be written")
    assert typed.wait(PATIENCE) == 1
    mute.wait(PATIENCE)
    for recording in (final, timed):
        messages = recording.wait(status=1).messages
        assert f"gave up on {fifo}" in messages and rescued(messages).total

    # One Ctrl-C only ends the sampling: its reader may be a pager.
    assert paged.poll() is None
    os.read(full_fifo[1], 1 << 20)
    assert "gave up" not in read_until(pager_screen, "stacks whole") and paged.wait(PATIENCE) == 0
    os.close(screen)
    os.close(pager_screen)
