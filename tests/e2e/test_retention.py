"""--keep goes by the time that has passed, whatever the wall clock does."""

import time

import pytest

from harness import BUILT, await_true
from windows import await_more, plant_window, read_metrics, window_files

pytestmark = pytest.mark.usefixtures("resting")


def record_across_a_step(lab, keep):
    native = lab.start(BUILT / "native", "plain")
    recording = lab.attach(native.pid, "--interval", 0.05, "--out-dir", "out", "--keep", keep,
                           "--metrics-file", "metrics",
                           env={"LD_PRELOAD": str(BUILT / "stepped-clock.so"),
                                "CLOCK_STEP_FILE": str(lab.folder / "step"),
                                "ASAN_OPTIONS": "verify_asan_link_order=0"})
    await_more(lab.folder / "metrics", more=1)
    before = window_files(lab.folder / "out")
    (lab.folder / "step").touch()
    await_true(lambda: read_metrics(lab.folder / "metrics")["last_window_end_timestamp_seconds"]
               > time.time() + 86400)
    return recording, before


def test_a_step_forward_deletes_no_window(lab):
    earlier = plant_window(lab.folder / "out", -600, [({}, "f", 1)])
    recording, before = record_across_a_step(lab, "1h")
    recording.stop()
    assert earlier in before[:-1] and all(path.exists() for path in before)


def test_windows_from_after_a_step_expire_too(lab):
    recording, _ = record_across_a_step(lab, 0.2)
    stepped = window_files(lab.folder / "out")[-1]
    (lab.folder / "step").unlink()
    await_true(lambda: not stepped.exists())
    recording.stop()
