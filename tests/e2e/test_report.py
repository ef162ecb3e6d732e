"""Profiles on their way to other tools and back."""

import gzip
import json
import random
import re
import time
from collections import Counter

import pytest

from harness import (BUILT, CLEAN, HOSTILE, SOURCES, Profile, assert_refused, go, module, run,
                     runtime)

FOLDED = "app;main;parse 30\napp;main;run_[j] 60\napp;main;run_[j];write_[k] 10\n"


def record(lab, *options):
    jit = lab.start(BUILT / "testjit", HOSTILE, "late", "microseconds=100000")
    native = lab.start(BUILT / "native", "in_kernel")
    recording = lab.attach(f"{jit.pid},{native.pid}", "-o", "-", *options)
    jit.work(200)
    native.work(100)
    return recording.stop(), jit.pid


def report(folder, *arguments, **files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return run("report", *arguments, cwd=folder)


@pytest.mark.parametrize("options", [[], ["--threads", "--lines"], ["--max-depth", "3"]])
def test_our_pprof_converts_back_exactly(lab, options):
    profile, _ = record(lab, "-o", "a.pb.gz", "-o", "a.folded", *options)
    result = report(lab.folder, "a.pb.gz", "-o", "-", "-o", "again.pb.gz")
    assert result.stdout == (lab.folder / "a.folded").read_text()
    assert result.stderr.split("\n")[-2] == profile.messages.split("\n")[-2]
    assert report(lab.folder, "again.pb.gz").stdout == result.stdout
    assert report(lab.folder, "a.folded").stdout == result.stdout


def test_go_reads_our_pprof(lab):
    before = time.time()
    profile, pid = record(lab, "-o", "a.pb.gz", "--lines")

    def pprof(*flags):
        return go("tool", "pprof", "-symbolize=none", *flags, "a.pb.gz", folder=lab.folder)

    top = pprof("-top", "-sample_index=samples", "-nodefraction=0")
    assert f"100% of {profile.total} total" in top
    assert int(re.search(r"(\d+) +\S+%  marker_1\n", top)[1]) == profile.count(";marker_1;")
    raw = pprof("-raw")
    assert "samples/count cpu/nanoseconds" in raw and "Period: 1003009\n" in raw
    values = re.findall(r"^ +(\d+) +(\d+): ", raw, re.M)
    assert sum(int(cpu) for _, cpu in values) == profile.total * 1003009
    assert f"pid:[{pid}]" in raw and "comm:[testjit]" in raw and CLEAN in raw
    assert re.search(r"/testjit [0-9a-f]{40} ", raw)
    started = time.mktime(time.strptime(re.search(r"Time: (.{19})", raw)[1], "%Y-%m-%d %H:%M:%S"))
    assert abs(started - before) < 86400 and "Duration: " in raw


def test_we_read_gos_pprof(folder):
    go("run", SOURCES / "profiled.go", "go.pprof", folder=folder)
    top = go("tool", "pprof", "-top", "-sample_index=samples", "go.pprof", folder=folder)
    profile = Profile(report(folder, "go.pprof").stdout)
    assert f" of {profile.total} total" in top
    leaf = int(re.search(r"(\d+) +\S+%  main.leaf\n", top)[1])
    assert profile.count(";runtime.main;main.main;main.inlined;main.leaf;") == leaf > 0
    assert ";main.inlined (profiled.go:20);" in report(folder, "--lines", "go.pprof").stdout


def test_speedscope_passes_its_schema(lab):
    schema = runtime("speedscope/node_modules/speedscope/dist/release/file-format-schema.json")
    profile, _ = record(lab, "-o", "a.speedscope.json")
    document = json.loads((lab.folder / "a.speedscope.json").read_text())
    module("jsonschema").validate(document, json.loads(schema.read_text()))
    names = [frame["name"].replace(";", ":") for frame in document["shared"]["frames"]]
    sampled = document["profiles"][0]
    theirs, ours = Counter(), Counter()
    for stack, weight in zip(sampled["samples"], sampled["weights"], strict=True):
        theirs[tuple(names[i] for i in stack)] += weight
    for frames, count in profile.stacks:
        ours[tuple(re.sub(r"_\[[jk]\]$", "", frame) for frame in frames)] += count * 1003009
    assert theirs == ours and sampled["endValue"] == sum(ours.values())


def test_inputs_of_both_kinds_are_merged(folder):
    report(folder, "a", "-o", "a.pb.gz", a=FOLDED)
    result = report(folder, "a.pb.gz", "b", "c", b="app;main;parse 1\nother 2\n",
                    c=gzip.compress(b"other 3"))
    assert result.stdout == FOLDED.replace("30", "31") + "other 5\n"
    assert run("report", "-", input=FOLDED).stdout == FOLDED


@pytest.mark.parametrize("text", [
    FOLDED.replace("\n", "\r\n"), FOLDED.replace("\n", "\r"), "\ufeff" + FOLDED, FOLDED.strip(),
    FOLDED.replace("\n", " \n\n"), FOLDED.replace(" ", "\t"), FOLDED.replace(" ", "  "),
    FOLDED.replace("\napp", "\n  app"),
])
def test_folded_files_as_people_save_them(folder, text):
    result = report(folder, "a", a=text)
    assert result.stdout == FOLDED and "skipped" not in result.stderr


def test_a_malformed_line_is_reported_and_loses_no_other(folder):
    result = report(folder, "a", a="\r\nno count\r\n" + FOLDED + "x -1\nx 99999999999999999999\n")
    assert result.stdout == FOLDED
    assert re.findall(r"a: line (\d+) skipped", result.stderr) == ["2", "6", "7"]
    assert "holds no stack" in report(folder, "a", a="some prose\n").stderr
    assert_refused(report(folder, "a", a=FOLDED.encode("utf-16")), 1, "UTF-16")
    assert_refused(report(folder, "missing"), 1, "No such file")


@pytest.mark.parametrize("filler, limit", [(b"\0", "64 MiB"), (b"\n", "256 MiB"),
                                           (b"\x32\x00", "20 million")])
def test_a_gzip_bomb_is_refused_at_the_limit(folder, filler, limit):
    bomb = gzip.compress(filler * (16 << 20)) * 1000
    assert_refused(report(folder, "bomb", bomb=bomb), 1, f"limit of {limit}")


def test_a_corrupt_pprof_is_refused(folder):
    report(folder, "a", "-o", "a.pb.gz", a=FOLDED)
    packed = (folder / "a.pb.gz").read_bytes()
    assert_refused(report(folder, "cut", cut=packed[:-9]), 1, "cut short or corrupt")
    plain = gzip.decompress(packed)
    assert report(folder, "plain", plain=plain).stdout == FOLDED
    assert_refused(report(folder, "cut", cut=plain[:-3]), 1, "not a sound pprof")
    dice = random.Random(5)
    for _ in range(40):
        at = dice.randrange(len(plain))
        result = report(folder, "bad", bad=plain[:at] + dice.randbytes(1) + plain[at + 1:])
        assert result.returncode in (0, 1) and "Sanitizer" not in result.stderr


def test_a_difference_is_normalised_for_totals(folder):
    now = "app;main;parse 600\napp;main;run_[j] 300\napp;main;fresh 100\n"
    result = report(folder, "now", "--diff", "base", "-o", "diff.svg", now=now, base=FOLDED)
    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        ["+30.00%", "30.00%", "60.00%", "native", "parse"],
        ["-30.00%", "60.00%", "30.00%", "jit", "run"],
        ["+10.00%", "0.00%", "10.00%", "native", "fresh"],
        ["-10.00%", "10.00%", "0.00%", "kernel", "write"]]
    assert_refused(report(folder, "now", "--diff", "none", "-f", "top", none=""), 1, "base has no")


@pytest.mark.parametrize("arguments, cause", [
    ([], "no input"), (["a", "-f", "annotate"], "no machine code"),
    (["a", "--diff", "a", "-o", "x.pb.gz"], "cannot show a difference"),
])
def test_wrong_usage(folder, arguments, cause):
    assert_refused(report(folder, *arguments, a=FOLDED), 2, cause)
