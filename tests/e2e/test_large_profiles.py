"""Profiles that are far larger unpacked than they are in memory."""

import gzip
import json

import pytest

from harness import capped, run
from pprof import Pprof, make_pprof, message, varint

STRINGS = ["", "samples", "count", "comm", "app", "pid", "f"]


def tables(depth):
    """Location 1 is that many frames."""
    lines = [(4, message((1, 1)))] * depth
    return message((1, message((1, 1), (2, 2))), (5, message((1, 1), (2, 6))),
                   (4, message((1, 1), *lines)), *((6, text.encode()) for text in STRINGS))


def sample(pid, *more):
    return message((2, message((1, varint(1)), (2, varint(1)), (3, message((1, 3), (2, 4))),
                               (3, message((1, 5), (3, pid))), *more)))


@pytest.mark.optimised
@pytest.mark.parametrize("through_a_pipe", [False, True])
def test_samples_are_never_all_in_memory(lab, through_a_pipe):
    """As in our own files, the strings come last. Padding is quicker to read than frames."""
    path = lab.folder / "large.pb.gz"
    path.write_bytes(gzip.compress(sample(1, (15, bytes(1 << 20)))) * 270
                     + gzip.compress(tables(1)))
    source = {"stdin": lab.spawn("cat", path).stdout} if through_a_pipe else {}
    result = run("report", "-" if through_a_pipe else path, preexec_fn=capped, **source)
    assert result.stdout == "app;f 270\n", result.stderr


@pytest.mark.optimised
def test_memory_does_not_grow_with_pids_times_frames(folder):
    (folder / "in").write_bytes(tables(30000) + b"".join(map(sample, range(1, 1001))))
    result = run("report", folder / "in", preexec_fn=capped)
    assert result.stdout == "app" + ";f" * 30000 + " 1000\n", result.stderr


def test_labels_are_kept_only_for_what_needs_them(folder):
    path = folder / "in"
    path.write_bytes(make_pprof(1, 1, [({"comm": "app", "zone": zone}, "f", 1) for zone in "abc"]))
    [shown] = json.loads(run("report", path, "-f", "speedscope").stdout)["profiles"]
    assert shown["weights"] == [3000]
    assert run("report", path, "--label", "zone=b").stdout == "app;f 1\n"
    run("report", path, "-o", folder / "out.svg", "-o", folder / "out.pb.gz")
    stored = Pprof((folder / "out.pb.gz").read_bytes())
    assert [labels["zone"] for labels, _, _ in stored.samples] == list("abc")


def test_long_names_are_read_whole_and_surplus_labels_are_reported(folder):
    name, labels = "f" * 70000, {f"key{i}": "value" for i in range(40)}
    (folder / "in").write_bytes(make_pprof(1, 1, [({"comm": "app", **labels}, name, 1)]))
    result = run("report", folder / "in", "-o", "-", "-o", folder / "out.pb.gz")
    assert result.stdout == f"app;{name} 1\n" and "over 32 labels" in result.stderr
