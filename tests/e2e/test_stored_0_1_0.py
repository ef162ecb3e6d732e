"""What 0.1.0 stored reads back the same. A later release may add labels, columns and messages."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import Profile, run
from pprof import Pprof
from windows import window_files

STORED = Path(__file__).with_name("stored-0.1.0")
WINDOWS = [f"windows/{path.name}" for path in window_files(STORED / "windows")]

# The arguments of `report`, and the file that holds what 0.1.0 printed for them.
QUERIES = [
    ("windows", "recording.folded"),
    ("recording.folded", "recording.folded"),
    ("from-folded.pb.gz", "recording.folded"),
    ("threads-lines.pb.gz", "threads-lines.folded"),
    ("threads-lines.folded", "threads-lines.folded"),
    ("windows --label env=prod --label cgroup=/", "recording.folded"),
    ("windows --label runtime=jit", "reports/jit.folded"),
    ("windows --label pid=14", "reports/jit.folded"),
    ("windows --label service_name=testjit", "reports/jit.folded"),
    ("windows --label comm=native --label comm=inlined", "reports/two-names.folded"),
    ("windows threads-lines.pb.gz --label service_name=api", "threads-lines.folded"),
    ("windows --from 2026-12-25T19:54:12Z --to 2026-12-25T19:54:12.1Z", "reports/middle.folded"),
    ("windows --from 1798228452", "reports/last-two.folded"),
    ("windows threads-lines.pb.gz recording.folded", "reports/merged.folded"),
]


def report(*arguments):
    result = run("report", *arguments, cwd=STORED)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_stacks_and_counts():
    for arguments, answer in QUERIES:
        assert report(*arguments.split()) == (STORED / answer).read_text() != "", arguments


def table_rows(text):
    return sorted(re.findall(r"^ *([\d.]+%) +([\d.]+%) +(\d+) +(\w+) +(.*?)(?:  .*)?$", text, re.M))


def test_the_table_of_functions():
    stored = table_rows((STORED / "reports/windows.top").read_text())
    assert table_rows(report("windows", "-f", "top")) == stored != []


def content(profiles, keys):
    found = Counter()
    for profile in profiles:
        for (labels, _, count), frames in zip(profile.samples, profile.frames):
            found[tuple(labels.get(key) for key in keys), tuple(frames)] += count
    return found


@pytest.mark.parametrize("names", [WINDOWS, ["threads-lines.pb.gz"]], ids=["windows", "lines"])
def test_labels_files_lines_build_ids_and_times(folder, names):
    stored = [Pprof((STORED / name).read_bytes()) for name in names]
    report(*names, "-o", folder / "again.pb.gz")
    again = Pprof((folder / "again.pb.gz").read_bytes())
    keys = {key for profile in stored for labels, _, _ in profile.samples for key in labels}
    assert keys >= {"comm", "pid", "runtime", "service_name", "cgroup", "env"}
    assert content([again], keys) == content(stored, keys)
    assert (again.start, again.end) == (stored[0].start, stored[-1].end)
    assert again.period == stored[0].period and set(again.comments) >= set(stored[0].comments)


def test_the_time_that_samples_stand_for():
    [profile] = json.loads(report("windows", "-f", "speedscope"))["profiles"]
    total = Profile((STORED / "recording.folded").read_text()).total
    assert profile["unit"] == "nanoseconds" and sum(profile["weights"]) == total * (10**9 // 199)
