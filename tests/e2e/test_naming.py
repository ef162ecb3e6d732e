"""The right name at the right time, on the test JIT. It reuses one address 500 times a second."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import BUILT, JITPROF, NOBODY, OFTEN, PATIENCE, SOURCES, Score, Workload, runtime

TESTJIT = BUILT / "testjit"


@pytest.fixture
def lab(lab, resting):
    lab.options = OFTEN
    return lab


@pytest.mark.busy
@pytest.mark.parametrize("mode", [
    "", "move", "tsc", "torn", "buffered", "deleted", "hoarded", "no-marker", "no-marker deleted",
    "late", "late no-marker", "late buffered deleted", "tsc wrong-flag", "wrong-flag",
    "tsc move buffered", "map", "mishap=recreate", "mishap=recreate buffered",
])
def test_every_sample_has_its_own_generation(lab, mode):
    Score(lab.profile(lab.start(TESTJIT, *mode.split()), 375)).check()


@pytest.mark.busy
def test_garbage_is_skipped_and_reported(lab):
    profile = lab.profile(lab.start(TESTJIT, "mishap=garbage"), 450)
    # The garbage might have hidden a newer record, so the generation before it goes unnamed.
    Score(profile).check(right=0.9)
    assert re.search(r"skipped 333 bytes at offset \d+", profile.messages)


@pytest.mark.busy
def test_truncation_loses_names_but_never_gives_wrong_ones(lab):
    profile = lab.profile(lab.start(TESTJIT, "mishap=truncate"), 750)
    Score(profile).check(right=0.5)
    assert "was truncated" in profile.messages


@pytest.mark.parametrize("mode", ["", "buffered"])
def test_the_targets_exit_ends_the_recording(lab, mode):
    jit = lab.start(TESTJIT, *mode.split())
    recording = lab.attach(jit.pid)
    jit.request(300)
    jit.process.stdin.close()
    Score(recording.wait()).check()


@pytest.mark.busy
@pytest.mark.parametrize("mode", ["buffered", "hoarded"])
def test_records_that_die_with_their_writer_leave_no_wrong_names(lab, mode):
    jit = lab.start(TESTJIT, mode)
    recording = lab.attach(jit.pid)
    jit.work(750)
    os.kill(jit.pid, signal.SIGKILL)
    Score(recording.wait()).check(right=0.8)


def test_a_perf_map_alone_gives_no_wrong_names(lab):
    jit = lab.start(TESTJIT, "no-dump", "map", "microseconds=100000")
    Score(lab.profile(jit, 1000)).check(right=0.5)


def test_a_perf_map_is_read_in_its_writers_buffer(lab):
    jit = lab.start(TESTJIT, "no-dump", "map", "buffered", "microseconds=50000")
    profile = lab.profile(jit, 500)
    assert Path(f"/tmp/perf-{jit.pid}.map").stat().st_size == 0
    Score(profile).check(right=0.5)


def test_a_buffered_perf_map_is_followed_across_flushes(lab):
    jit = lab.start(TESTJIT, "no-dump", "map", "buffered", "addresses=100000", "microseconds=1000")
    Score(lab.profile(jit, 350)).check()


def test_a_perf_map_whose_end_is_out_of_reach_is_reported(lab):
    native = lab.start(BUILT / "native", "plain")
    Path(f"/tmp/perf-{native.pid}.map").write_text(("1000 10 name\n" * 400)[:4096])
    recording = lab.attach(native.pid)
    recording.expect(".map is incomplete")
    recording.stop()


def test_a_child_has_the_map_line_written_just_before_its_fork(lab):
    jit = lab.start(TESTJIT, "no-dump", "map", "child=runs", "addresses=100000")
    Score(lab.profile(jit, 300)).check()


@pytest.mark.busy
def test_an_unreadable_buffer_falls_back_on_the_map_and_says_so(lab):
    jit = lab.start(TESTJIT, "hoarded", "map", "microseconds=700000")
    profile = lab.profile(jit, 2500, "-F", 997)
    Score(profile).check(right=0.8)
    assert f"falling back on the perf map /tmp/perf-{jit.pid}.map" in profile.messages


@pytest.mark.busy
def test_an_unreadable_buffer_with_no_map_is_reported(lab):
    profile = lab.profile(lab.start(TESTJIT, "hoarded", "microseconds=700000"), 1500, "-F", 997)
    assert "newest functions may be unnamed" in profile.messages
    Score(profile).check(right=0)


def test_a_dump_can_be_named(lab):
    jit = lab.start(TESTJIT, "no-marker")
    (lab.folder / f"jit-{jit.pid}.dump").rename(lab.folder / "elsewhere")
    assert lab.profile(jit, 75).count("gen_") == 0
    Score(lab.profile(jit, 350, "--jitdump", "elsewhere")).check()


def test_several_processes_at_once(lab):
    jits = [lab.start(TESTJIT, f"suffix=_of_{name}") for name in "ab"]
    recording = lab.attach(",".join(str(jit.pid) for jit in jits))
    for jit in jits:
        jit.work(150)
    profile = recording.stop()
    Score(profile).check()
    assert profile.count("_of_a") > 200 and profile.count("_of_b") > 200


@pytest.mark.busy
def test_other_processes_are_left_alone(lab):
    lab.start(TESTJIT)
    profile = lab.profile(lab.start(BUILT / "native", "plain"), 125)
    assert profile.share("^;native;") == 1


def plant_fifo(path):
    os.mkfifo(path)


def plant_link(path):
    path.symlink_to("/etc/passwd")


def plant_foreign(path):
    path.write_text("0 ffffffff planted\n")
    os.chown(path, NOBODY, NOBODY)


@pytest.mark.parametrize("plant, cause", [
    (plant_fifo, "is a FIFO"), (plant_link, "is a symbolic link"),
    (plant_foreign, f"belongs to user {NOBODY}"),
])
def test_a_planted_map_is_refused(lab, plant, cause):
    native = lab.start(BUILT / "native", "plain")
    plant(Path(f"/tmp/perf-{native.pid}.map"))
    profile = lab.profile(native, 75)
    assert profile.messages.count(cause) == 1
    assert profile.share(";leaf;") > 0.9


def test_a_map_from_an_earlier_process_is_ignored(lab):
    native = lab.start(BUILT / "native", "plain")
    start = Path(f"/proc/{native.pid}/maps").read_text().split("-")[0]
    stale = Path(f"/tmp/perf-{native.pid}.map")
    stale.write_text(f"{start} 100000 stale\n")
    assert lab.profile(native, 75).share("stale") > 0.9
    os.utime(stale, (1, 1))
    profile = lab.profile(native, 75)
    assert profile.share("stale") == 0
    assert "older than process" in profile.messages


def stepped_clock(lab):
    """For jitprof, the wall clock is a year ahead once the file `step` exists."""
    return {"LD_PRELOAD": str(BUILT / "stepped-clock.so"),
            "CLOCK_STEP_FILE": str(lab.folder / "step"),
            "ASAN_OPTIONS": "verify_asan_link_order=0"}


def test_an_open_map_from_before_a_step_of_the_clock_is_believed(lab):
    jit = lab.start(TESTJIT, "no-dump", "map", "addresses=100000")
    (lab.folder / "step").touch()
    profile = lab.profile(jit, 350, env=stepped_clock(lab))
    assert "older than process" not in profile.messages
    Score(profile).check()


def test_a_closed_map_outlasts_a_step_during_the_recording(lab):
    native = lab.start(BUILT / "native", "plain")
    start = Path(f"/proc/{native.pid}/maps").read_text().split("-")[0]
    recording = lab.attach(native.pid, env=stepped_clock(lab))
    (lab.folder / "step").touch()
    Path(f"/tmp/perf-{native.pid}.map").write_text(f"{start} 100000 live\n")
    native.work(300)
    assert recording.stop().share(";live_") > 0.5


def test_a_launch_tidies_up_after_a_step_of_the_clock(lab):
    launch = lab.spawn(JITPROF, "-o", "out.folded", "--only-dumps", "--",
                       runtime("python3.15/bin/python"), SOURCES / "hot.py", env=stepped_clock(lab))
    python = Workload(launch)
    python.work(100)
    [path] = [path for pid in Path(f"/proc/{launch.pid}/task/{launch.pid}/children").read_text()
              .split() for path in Path("/tmp").glob(f"perf-{pid}.map")]
    (lab.folder / "step").touch()
    launch.stdin.close()
    assert launch.wait(PATIENCE) == 0 and not path.exists()
