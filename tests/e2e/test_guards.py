"""Files that a hostile process could leave for us. Each must end quickly, in little memory."""

import os
import subprocess
from pathlib import Path

import pytest

from dumps import Dump
from harness import BUILT, JITPROF, NOBODY, OFTEN, Score, assert_refused, capped, run

pytestmark = pytest.mark.optimised
HUGE = 100 << 30


@pytest.fixture
def lab(lab, resting):
    lab.options = OFTEN
    return lab


def with_hole(path, before, after):
    with path.open("wb") as file:
        file.write(before)
        file.seek(HUGE)
        file.write(after)
    return path


@pytest.mark.parametrize("command", [["dump"], ["lookup", "1000"], ["resolve"]])
@pytest.mark.parametrize("make, cause", [
    (os.mkfifo, "a FIFO"), (lambda path: path.symlink_to("/dev/zero"), "a symbolic link"),
])
def test_only_regular_files_are_read(folder, command, make, cause):
    make(folder / "dump")
    result = run(command[0], folder / "dump", *command[1:], input="", preexec_fn=capped)
    assert_refused(result, 1, cause)


@pytest.mark.parametrize("claimed", [None, 60 << 20, 0xffffffff])
def test_a_sparse_dump_of_100_gb(folder, claimed):
    before = Dump().load(1, 0x1000, 16, b"before").data
    if claimed:
        before += Dump().pack("IIQ", 9, claimed, 2)
    path = with_hole(folder / "dump", before, Dump().load(3, 0x2000, 16, b"after").data[40:])
    for address, name in (("1000", "before\n"), ("2000", "after\n")):
        result = run("lookup", path, address, preexec_fn=capped)
        assert result.stdout == name and "skipped 107" in result.stderr
    assert run("dump", path, preexec_fn=capped).stdout.count("\nload ") == 2


def test_a_sparse_map_or_profile_of_100_gb(folder):
    path = with_hole(folder / "map", b"1000 10 before\n", b"\n2000 10 after\n")
    assert run("lookup", path, "2000", preexec_fn=capped).stdout == "after\n"
    for start in (b"", b"a;b 1\n" * 100):
        assert_refused(run("report", with_hole(path, start, b"x")), 1, "limit")


def test_a_live_dump_that_grows_a_hole_of_100_gb(lab):
    jit = lab.start(BUILT / "testjit")
    sparse = with_hole(lab.folder / "sparse", Dump().data, b"x")
    with_hole(Path(f"/tmp/perf-{jit.pid}.map"), b"", b"x")
    Score(lab.profile(jit, 300, "--jitdump", sparse, preexec_fn=capped)).check()


def test_a_dump_truncated_in_mid_read(lab):
    dump = Dump()
    dump.data += Dump().load(1, 0x1000, 16, b"x" * 100).data[40:] * 100000
    path = dump.save(lab.folder / "dump")
    # Nobody reads its output yet, so it is held up far from the end.
    process = lab.spawn(JITPROF, "dump", path, stderr=subprocess.PIPE, preexec_fn=capped)
    assert process.stdout.readline().startswith(b"header")
    os.truncate(path, 1000)
    lines = process.stdout.read().count(b"\n")
    assert process.wait() == 0 and b"was truncated" in process.stderr.read() and lines < 100000


def test_another_owners_debug_file_is_not_believed(lab):
    for flags in (["--only-keep-debug", BUILT / "native", "debug"],
                  ["--strip-all", "--add-gnu-debuglink=debug", BUILT / "native", "native"]):
        subprocess.run(["objcopy", *flags], cwd=lab.folder, check=True)
    native = lab.start(lab.folder / "native", "plain")
    assert lab.profile(native, 50, preexec_fn=capped).count(";leaf;") > 0
    os.chown(lab.folder / "debug", NOBODY, NOBODY)
    assert lab.profile(native, 50, preexec_fn=capped).count(";leaf;") == 0


def test_a_recording_needs_no_temporary_file(lab):
    script = "for m in $(findmnt -rno TARGET); do mount -o remount,bind,ro $m; done; ! touch x"
    wrapper = ["unshare", "--mount", "sh", "-c", script + ' 2>&- && exec "$@"', "sh"]
    Score(lab.profile(lab.start(BUILT / "testjit"), 300, wrapper=wrapper)).check()
