"""Naming the JIT frames of a perf recording."""

import re
import subprocess
from collections import Counter

import pytest

from dumps import Dump
from harness import BUILT, JITPROF, Profile, Score, assert_refused, program, read_until, run

SECOND = 10**9
CHAIN = """\
# a comment
my app 12     9 [001] {time}:    1003009 cpu-clock:
\t            {leaf} [unknown] (/tmp/perf-7.map)
\t            1020 [unknown] (/tmp/perf-7.map)
\t            1004 main+0x4 (/bin/app (deleted))
\t            1004 [unknown] (/lib/libc.so)

"""


@pytest.fixture
def dump(folder):
    return (Dump().load(5 * SECOND, 0x1000, 0x10, b"old").load(5 * SECOND, 0x1010, 0x10, b"caller")
            .load(6 * SECOND, 0x1000, 0x10, b"new\n\xff").save(folder / "jit-7.dump"))


def named(text, *names):
    for name in names:
        text = text.replace("[unknown]", name, 1)
    return text


def test_frames_are_named_by_time_and_the_rest_passes_through(dump):
    early, late = (CHAIN.format(time=time, leaf=1000) for time in ("5.999999", "6.000000001"))
    result = run("resolve", dump, input=early + late)
    assert result.stdout == named(early, "old", "caller") + named(late, "new \ufffd", "caller")
    assert result.stderr.count("\n") == 1 and "named 4 frames in 2 samples" in result.stderr


@pytest.mark.parametrize("change", [
    lambda text: text.replace(b"\n", b"\r\n"), lambda text: b"\xef\xbb\xbf" + text[12:],
    lambda text: text.split(b"\n\t            1004")[0], lambda text: text.replace(b"\n", b"\n\n"),
    lambda text: text.replace(b"\t", b"    "), lambda text: b"\0\xff" + b"x" * 10**6 + b"\n" + text,
])
def test_text_as_people_save_it(dump, change):
    text = CHAIN.format(time="5.5", leaf=1000)
    result = subprocess.run([JITPROF, "resolve", dump], input=change(text.encode()),
                            capture_output=True)
    assert result.stdout == change(named(text, "old", "caller").encode())


def test_each_process_gets_its_own_names(folder, dump):
    (folder / "perf-8.map").write_text("1000 10 mapped\n")
    line = "app {} 5.5: 1 cpu-clock: 1000 {} ([unknown])\n"
    cases = [("7/9", "old"), ("7", "old"), ("8/7", "mapped"), ("9/9", "[unknown]"), ("55", "old")]
    result = run("resolve", dump, folder / "perf-8.map", f"55={dump}",
                 input="".join(line.format(ids, "[unknown]") for ids, _ in cases))
    assert result.stdout == "".join(line.format(*case) for case in cases)
    assert "is for pid 7" in run("resolve", dump, input=line.format(9, "")).stderr


@pytest.mark.parametrize("time", ["1.0", "900.0"])
def test_another_clock_gets_a_warning(dump, time):
    result = run("resolve", dump, input=CHAIN.format(time=time, leaf=1000))
    assert "perf record -k 1" in result.stderr


def test_it_streams(lab, dump):
    process = lab.spawn(JITPROF, "resolve", dump)
    process.stdin.write(CHAIN.format(time="5.5", leaf=1000).encode())
    process.stdin.flush()
    assert " old (" in read_until(process.stdout.fileno(), "libc.so)\n")


def test_bad_input(folder, dump):
    assert_refused(run("resolve", input=""), 2, "no file")
    assert_refused(run("resolve", folder / "missing", input=""), 1, "No such file")
    assert "holds no sample" in run("resolve", dump, input="prose\n").stderr


@pytest.mark.parametrize("text", [CHAIN.replace("{time}:", "").format(leaf=1000),
                                  f"{'app':>16}     7  {1000:16} [unknown] ([unknown])\n"])
def test_text_with_no_timestamps_says_so(dump, text):
    result = run("resolve", dump, input=text)
    assert result.stdout == text and "has no timestamps" in result.stderr


def record_with_perf(lab, milliseconds, *flags):
    options = {"cwd": lab.folder, "check": True, "text": True, "stdout": subprocess.PIPE}
    subprocess.run([program("perf"), "record", "-qN", "-e", "cpu-clock", "-F997", *flags,
                    "-o", "perf.data", BUILT / "testjit"], input=f"{milliseconds}\n", **options)
    script = subprocess.run(["perf", "script", "--ns", "--header", "-i", "perf.data"],
                            **options).stdout
    return run("resolve", *lab.folder.glob("jit-*.dump"), input=script)


def test_perfs_header_gives_away_its_clock(lab):
    assert "perf record -k 1" in record_with_perf(lab, 50).stderr


def test_a_real_recording_of_reused_addresses(lab):
    result = record_with_perf(lab, 2500, "-k", "1", "-g")
    assert "-k 1" not in result.stderr
    # Under a marker, which sets up no frame, perf itself loses the JIT frame.
    stacks = Counter(";".join(reversed(re.findall(r"^\t *\w+ ([^ +]+)", sample, re.M)))
                     for sample in result.stdout.split("\n\n") if "(/tmp/perf-" in sample)
    Score(Profile("".join(f"{stack} {n}\n" for stack, n in sorted(stacks.items())))).check()
