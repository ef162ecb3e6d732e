"""Windows: cutting them, storing them, and asking for them again."""

import os
import signal
import subprocess

import pytest

from harness import (BUILT, JITPROF, NOBODY, PATIENCE, Profile, Recording, Score, assert_refused,
                     run, summary_samples)
from windows import (SECOND, await_more, kill_repeatedly, plant_window, read_gapless, read_metrics,
                     window_files)

pytestmark = pytest.mark.usefixtures("resting")
MIDNIGHT = 1772323200  # 2026-03-01T00:00:00Z


@pytest.fixture
def native(lab):
    return lab.start(BUILT / "native", "plain")


@pytest.mark.busy
def test_each_sample_lands_in_exactly_one_window(lab):
    jit = lab.start(BUILT / "testjit", "buffered")
    recording = lab.attach(jit.pid, "--interval", 0.1, "--out-dir", "new/out", "-o", "-",
                           env={"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    jit.work(1200)
    whole = recording.stop(signal.SIGTERM)
    windows = read_gapless(lab.folder / "new/out")
    assert {window.end - window.start for window in windows[:-1]} == {SECOND // 10}
    assert max(window.total for window in windows) <= 101
    merged = Profile(run("report", lab.folder / "new/out").stdout)
    assert merged.stacks == whole.stacks and merged.total == summary_samples(whole.messages)
    Score(merged).check()
    assert {path.stat().st_uid for path in (lab.folder / "new").rglob("*")} == {NOBODY}


def test_the_defaults_and_a_flush_on_sigterm(lab, native):
    recording = Recording(lab.spawn(JITPROF, "-p", native.pid, "--interval", "1h", "--out-dir",
                                    "out", stderr=subprocess.PIPE))
    native.work(400)
    assert_refused(run("-p", native.pid, "--out-dir", lab.folder / "out"), 1, "another jitprof")
    assert recording.stop(signal.SIGTERM).total == 0
    [window] = read_gapless(lab.folder / "out")
    assert window.period == SECOND // 19 and window.total > 0


@pytest.mark.busy
def test_windows_with_nowhere_else_to_go_are_streamed(native):
    result = run("-p", native.pid, "-F", 499, "--interval", 0.2, "-d", 0.6, "-f", "top")
    assert result.stdout.count("FUNCTION\n") == 3


@pytest.mark.busy
def test_a_stream_ends_with_its_reader(lab, native):
    recording = lab.attach(native.pid, "--interval", 0.05)
    assert recording.process.stdout.readline().startswith(b"native;")
    recording.process.stdout.close()
    assert recording.process.wait(PATIENCE) == 0


@pytest.mark.busy
def test_retention_deletes_only_our_own_oldest_files(lab, native):
    out = lab.folder / "out"
    old, young = (plant_window(out, -age, [({}, "f", 1)]) for age in (7200, 1800))
    others = [out / "notes.pb.gz", out / "jitprof-keep.pb.gz", out / (old.name + ".bak")]
    for path in others:
        path.write_bytes(bytes(50000))
    link = plant_window(out, -9000, [])
    link.unlink()
    link.symlink_to(others[0])
    options = ["-p", native.pid, "-F", 499, "--interval", 0.02, "--out-dir", out]
    assert run(*options, "-d", 0.05, "--keep", "1h").returncode == 0
    assert young.exists() and not old.exists()
    assert run(*options, "-d", 1, "--max-size", "4K").returncode == 0
    ours = [path for path in window_files(out) if path not in (*others, link)]
    assert 2500 < sum(path.stat().st_size for path in ours) <= 4096 and young not in ours
    assert all(path.exists() for path in (*others, link))


@pytest.mark.busy
def test_sigkill_tears_nothing_and_leaves_no_gap(lab, native):
    kill_repeatedly(lab, native.pid, 6)
    assert Profile(run("report", lab.folder / "0").stdout).count(";leaf;") > 0


@pytest.mark.busy
def test_a_full_disk_is_logged_once_and_loses_nothing(lab, native):
    (lab.folder / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=1m none disk && head -c 1M /dev/zero >disk/fill && exec "$@"'
    recording = lab.attach(native.pid, "--interval", 0.05, "--out-dir", "disk/out",
                           "--metrics-file", "metrics",
                           wrapper=["unshare", "-m", "sh", "-c", mount, "sh"])
    disk = os.open(f"/proc/{recording.pid}/cwd/disk", os.O_PATH)
    await_more(lab.folder / "metrics", "store_waiting_windows", 5)
    os.unlink("fill", dir_fd=disk)
    recording.expect("works again")
    holder = lab.start("nsenter", "-m", "-t", recording.pid, "sh", "-c", "echo ready; exec cat")
    messages = recording.stop().messages
    os.close(disk)
    windows = read_gapless(lab.folder / f"/proc/{holder.pid}/root{lab.folder}/disk/out")
    metrics = read_metrics(lab.folder / "metrics")
    assert messages.count("No space left") == 1 and metrics["lost_windows_total"] == 0
    assert sum(w.total for w in windows) == summary_samples(messages) == metrics["samples_total"]
    assert len(windows) == metrics["windows_total"] and metrics["tracked_processes"] == 1
    assert metrics["cpu_seconds_total"] > 0 and metrics["resident_memory_bytes"] > 1e6


def test_windows_that_can_never_be_stored_are_a_failure(lab, native):
    recording = lab.attach(native.pid, "--out-dir", "out")
    (lab.folder / "out").rmdir()
    assert "1 windows could not be written" in recording.stop(status=1).messages
    assert_refused(run("-p", native.pid, "--out-dir", "/proc/out"), 1, "/proc/out")


@pytest.fixture
def stored(folder):
    for minute in range(4):
        plant_window(folder, MIDNIGHT + 60 * minute, seconds=60, samples=[
            ({"comm": "web", "zone": "a"}, f"m{minute}", 1),
            ({"comm": "db", "zone": "b"}, "q", 10)])
    return folder


@pytest.mark.parametrize("arguments, minutes", [
    ("", "0123"), ("--from 2026-03-01T00:01:00Z --to 2026-03-01T00:03:00Z", "12"),
    ("--from 2026-03-01T00:01:30.5Z --to 2026-03-01T00:01:31Z", "1"),
    ("--from 2026-03-01T05:32+05:30", "23"), ("--to 20260301T000100Z", "0"),
    (f"--from {MIDNIGHT + 180}", "3"), ("--from 2026-02-28T19:02", "23"), ("--from -15m", ""),
    ("--from 2026-02-28 --to now", "0123"),
])
def test_a_query_by_time(stored, arguments, minutes):
    result = run("report", stored, *arguments.split(), "--label", "comm=web", env={"TZ": "EST5"})
    assert result.stdout == "".join(f"web;m{minute} 1\n" for minute in minutes)
    assert ("no window overlaps" in result.stderr) == (not minutes)


def test_a_query_by_relative_time_and_by_label(stored):
    plant_window(stored, -600, [({"comm": "web"}, "recent", 1)])
    assert run("report", stored, "--from", "-15m", "--to", "-5m").stdout == "web;recent 1\n"
    assert run("report", stored, "--label", "zone=b").stdout == "db;q 40\n"
    assert run("report", stored, "--label", "zone=b", "--label", "comm=web").stdout == ""
    either = run("report", stored, "--label", "zone=a", "--label", "zone=b")
    assert Profile(either.stdout).total == 44


def test_damaged_files_are_named_and_skipped(stored):
    paths = window_files(stored)
    paths[0].write_bytes(paths[0].read_bytes()[:-20])
    paths[1].write_bytes(b"")
    paths[2].unlink()
    os.mkfifo(paths[2])
    result = run("report", stored)
    assert result.returncode == 0 and result.stdout == "db;q 10\nweb;m3 1\n"
    assert [path.name in result.stderr for path in paths] == [True, True, True, False]
