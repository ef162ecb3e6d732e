"""Logs that are long, or many, or that go on growing."""

import os
import pty
import re
import signal
import time
from pathlib import Path

import pytest

from dumps import Dump
from harness import (BUILT, JITPROF, PATIENCE, SOURCES, Profile, Workload, await_true, open_files,
                     program, read_until)

pytestmark = pytest.mark.usefixtures("resting")
SLOW_DISK = {"LD_PRELOAD": str(BUILT / "slow-reads.so"), "TERM": "xterm",
             "ASAN_OPTIONS": "verify_asan_link_order=0"}


def describe_program(pid, megabytes, path):
    """A dump that calls the program `stale`, and only after that much filling `fresh`."""
    start, now = int(Path(f"/proc/{pid}/maps").read_text().split("-")[0], 16), time.monotonic_ns()
    filling = Dump().load(now, 0x1000, 1 << 20, b"filling").data[40:-(1 << 20)]
    with path.open("wb") as file:
        file.write(Dump().load(now, start, 0x10000, b"stale").data)
        for _ in range(megabytes):
            # The code is a hole, and so takes no space.
            file.write(filling)
            file.seek(1 << 20, os.SEEK_CUR)
        file.write(Dump().load(now, start, 0x10000, b"fresh").data[40:])
    return path


def test_a_short_recording_finishes_reading_a_long_dump(lab):
    native = lab.start(BUILT / "native", "plain")
    path = describe_program(native.pid, 40, lab.folder / "dump")
    # A named dump that appears late is not read before sampling starts.
    link = lab.folder / "late"
    recording = lab.attach(native.pid, "--jitdump", Dump().save(link), env=SLOW_DISK)
    path.rename(link)
    await_true(lambda: open_files(recording.pid).count(str(link)))
    native.work(500)
    profile = recording.stop()
    assert profile.count(";fresh_") > 200 and "lack JIT names" not in profile.messages


def test_a_second_interrupt_gives_up_and_says_what_is_unnamed(lab):
    native = lab.start(BUILT / "native", "plain")
    path = describe_program(native.pid, 2000, lab.folder / "dump")
    terminal, its_end = pty.openpty()
    jitprof = lab.spawn(JITPROF, "-F", 997, "-p", native.pid, "--jitdump", path, "-o", "out.folded",
                        env=SLOW_DISK, stderr=its_end)
    os.close(its_end)
    read_until(terminal, "sampling process")
    native.work(200)
    jitprof.send_signal(signal.SIGINT)
    read_until(terminal, "MiB to go")
    jitprof.send_signal(signal.SIGINT)
    messages = read_until(terminal, "samples lack JIT names")
    assert jitprof.wait(PATIENCE) == 0
    os.close(terminal)
    profile = Profile((lab.folder / "out.folded").read_text())
    assert f"process {native.pid} is unnamed" in messages and profile.count("stale") == 0
    assert int(re.search(r"(\d+) samples lack", messages)[1]) == profile.total


def bytes_read(pid):
    return int(re.search(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


def test_a_17th_open_dump_is_refused_and_none_is_read_twice(lab):
    opening = "".join(f"exec {{fd}}<{number}/jit-$$.dump; " for number in range(17))
    making = "for n in {0..16}; do mkdir $n; cp dump $n/jit-$$.dump; done; "
    Dump().load(1, 0x1000, 1 << 20, b"f").save(lab.folder / "dump")
    native = lab.start("bash", "-c", f"{making}{opening}exec {BUILT}/native plain")
    recording = lab.attach(native.pid)
    native.work(100)
    before = bytes_read(recording.pid)
    native.work(1000)
    assert bytes_read(recording.pid) - before < 1 << 20
    assert recording.stop().messages.count("over 16 dumps open") == 1


@pytest.mark.busy
@pytest.mark.parametrize("is_users", [False, True])
def test_a_launchs_dump_gives_its_space_back_unless_the_user_asked_for_it(lab, is_users):
    launch = lab.spawn(JITPROF, "--only-dumps", "-o", "out.folded", "--", program("node"),
                       "--expose-gc", "--always-sparkplug", *["--perf-prof"] * is_users,
                       SOURCES / "recompiling.js")
    node = Workload(launch)
    [dump] = lab.folder.glob("jit-*.dump")

    def freed():
        status = dump.stat()
        return status.st_size - status.st_blocks * 512

    if is_users:
        node.work(1500)
        assert dump.stat().st_size > 10 << 20 and freed() <= 0
        return
    await_true(lambda: freed() > 10 << 20)
    later = lab.attach(int(dump.stem[4:]), "--only-dumps")
    node.work(300)
    profile = later.stop()
    assert profile.count(";survivor ") > 0 and "skipped" not in profile.messages
