"""`report` on the folded stacks and pprof files of other tools, and on files that are neither."""

import gzip
import json
import os
import re

import pytest

from harness import SOURCES, assert_refused, capped, go, run
from page import Page
from pprof import message, varint


def report(text, *arguments):
    return run("report", "-", *arguments, input=text)


def foreign_pprof(path, types, values, default="", period=None):
    """`types` are such as "cpu/nanoseconds", and `values` has a list for each function."""
    strings = {"": 0}

    def text(string):
        return strings.setdefault(string, len(strings))

    def kind(name):
        return message(*enumerate(map(text, name.split("/")), 1))

    parts = [*((1, kind(name)) for name in types), (14, text(default))]
    parts += [(11, kind(period[0])), (12, period[1])] if period else []
    for number, (function, row) in enumerate(values.items(), 1):
        parts += [(5, message((1, number), (2, text(function)))),
                  (4, message((1, number), (4, message((1, number))))),
                  (2, message((1, number), (2, b"".join(map(varint, row)))))]
    path.write_bytes(message(*parts, *((6, string.encode()) for string in strings)))
    return path


@pytest.mark.parametrize("text, folded, total", [
    ("a;b 12.5\na;c 7\na;b 80.25\n", "a;b 92.75\na;c 7\n", "99.75"),
    ("a 0.003\nb .001\nc 2e-09\n", "a 0.003\nb 0.001\nc 0.000000002\n", "0.004000002"),
    ("a 0.30000000000000004\nb 1.5E+3\nc 2.0\n", "a 0.3\nb 1500\nc 2\n", "1502.3"),
    ("a 1e6\nb 1e-30\n", "a 1000000\nb 0.00000001\n", "1000000.00000001"),
])
def test_fractional_counts_are_kept(text, folded, total):
    result = report(text)
    assert result.stdout == folded and result.stderr.startswith(f"jitprof: {total} samples,")


def test_fractions_are_merged_compared_and_shown(folder):
    small, whole = folder / "small", folder / "whole"
    small.write_text("a 0.75\nb 0.25\n")
    whole.write_text("a 1000000\nb 3000000\n")
    for paths in (small, whole), (whole, small):
        assert run("report", *paths).stdout == "a 1000000.75\nb 3000000.25\n"
    assert re.search(r"25.00% +75.00% +\+200% .* a\n",
                     run("report", small, "--diff", whole, "--sort", "self").stdout)
    assert " 75.00%  75.00%     0.75  native  a\n" in run("report", small, "-f", "top").stdout
    assert "a (native, 0.75 samples, 75.00%)" in run("report", small, "-f", "svg").stdout
    [shown] = json.loads(run("report", small, "-f", "speedscope").stdout)["profiles"]
    assert shown["weights"] == [0.75, 0.25] and shown["endValue"] == 1
    assert_refused(run("report", small, "-o", folder / "a.pb.gz"), 1, "whole numbers")


def test_two_counts_are_refused_by_name():
    text = "main;parse 10 30\nmain;render 0 70.5\n"
    assert_refused(report(text), 1, "differential", "--diff", "--value samples")
    assert report(text, "--value", "samples").stdout == text
    assert "taken as part of a name" in report("main;parse 10 30\n").stderr


@pytest.mark.parametrize("text", ["main;phase 2 30\n", "main;phase 2 30\nmain;render 70\n",
                                  "main;worker 1 30\nmain;worker 2 70\n", "# a;b 1\n#private 2\n",
                                  "app;step 7 1.5: go 3\n"])
def test_names_that_look_like_something_else(text):
    assert report(text).stdout == text


@pytest.mark.parametrize("content, name", [
    (b'{"nodes":[{"id":1,"callFrame":{}}]}', ".cpuprofile"), (b'{\n"a": 1\n,"b": []}', "JSON"),
    (b"@[\n    f+1\n    g+2\n]: 5\nx\n", "bpftrace"), (b"PERFILE2h\0\0\0", "perf script -i"),
    (b"FLR\0\0\2", "Flight Recording"), (b"\x28\xb5\x2f\xfd\0\0", "unpack"),
    (b"# Samples: 7\n# Overhead  Symbol\n  50.00%  [.] f\n", "perf report"),
    (b"# Children      Self  Symbol\n  50.00%  9.00%  [.] f\n", "perf report"),
    (b"--- contention:\ncycles/second=1000\n5 1 @ 0x1\n", "debug=1"),
    (b"heap profile: 1: 2 [3: 4] @ heap/2\n1: 2 [3: 4] @ 0x1\n", "debug=1"),
    (b"Dear all,\nsee page 3\nRegards\n", "no stack on 2 of its 3 lines"),
])
def test_another_format_is_named(folder, content, name):
    (folder / "in").write_bytes(content)
    assert_refused(run("report", folder / "in"), 1, name)


@pytest.mark.parametrize("types, default, count, summary", [
    (["samples/count", "cpu/nanoseconds"], "", 3, "3 samples at 100 Hz"),
    (["samples/count", "cpu/nanoseconds"], "cpu", 500, "500 nanoseconds of cpu,"),
    (["wall/microseconds", "samples/count"], "wall", 3, "3 microseconds of wall,"),
    (["samples/count", "space/bytes"], "", 500, "500 bytes of space,"),
    (["a/count", "samples/nanoseconds"], "", 500, "500 nanoseconds of samples,"),
    (["a/count", 'x"<&/count'], "", 500, "500 x___,"),
])
def test_a_pprofs_default_type_and_unit(folder, types, default, count, summary):
    result = run("report", foreign_pprof(folder / "in", types, {"f": [3, 500]}, default,
                                         ("cpu/microseconds", 10000)))
    assert result.stdout == f"f {count}\n" and f"jitprof: {summary}" in result.stderr


def test_bytes_stay_bytes_in_a_pprof(folder):
    heap = foreign_pprof(folder / "in", ["alloc_objects/count", "alloc_space/bytes"],
                         {"f": [3, 4096], "g": [1, 64]})
    assert run("report", heap, "-o", folder / "out.pb.gz").returncode == 0
    again = run("report", folder / "out.pb.gz")
    assert again.stdout == "f 4096\ng 64\n" and "4160 bytes of alloc_space" in again.stderr


def test_time_is_compared_and_written_as_time(folder):
    base, now = (foreign_pprof(folder / str(n), ["cpu/milliseconds"], {"f": [n], "g": [500]})
                 for n in (1000, 3000))
    assert re.search(r"1.00 s +3.00 s +\+200% .* f\nThese are not counts of samples",
                     run("report", now, "--diff", base, "--sort", "self").stdout)
    [shown] = json.loads(run("report", base, "-f", "speedscope").stdout)["profiles"]
    assert shown["unit"] == "nanoseconds" and shown["weights"] == [10**9, 5 * 10**8]
    assert json.loads(run("report", base, "-f", "cpuprofile").stdout)["endTime"] == 1500000
    assert_refused(report("f 1\n", base), 1, "counts milliseconds of cpu", "before it samples")
    assert_refused(report("f 1\n", "--value", "cpu"), 1, "one of: samples")


def test_gos_memory_profiles(folder):
    go("run", SOURCES / "allocating.go", folder=folder)

    def mebibytes(*arguments):
        """The collector's own few bytes are charged to whichever function starts it."""
        text = run("report", *arguments, cwd=folder).stdout
        return {name: int(count) >> 20 for name, count in re.findall(r"main\.(\w+) (\d{7,})", text)}

    assert mebibytes("heap") == {"keep": 3}
    assert mebibytes("allocs") == mebibytes("heap", "--value", "alloc_space") == {"keep": 3,
                                                                                  "drop": 10}
    assert_refused(run("report", folder / "heap", "--value", "samples"), 1,
                   "one of: alloc_objects, alloc_space, inuse_objects, inuse_space")
    for form, shown in ("top", " BYTES "), ("svg", " bytes, 100.00%"), ("speedscope", '"bytes"'):
        result = run("report", folder / "heap", "-f", form, "--focus", "keep")
        assert shown in result.stdout and "bytes of inuse_space" in result.stderr
        assert not re.search(r"\d samples|SAMPLES", result.stdout + result.stderr)
    run("report", "heap", "--value", "inuse_space", "-o", "a.pb.gz", cwd=folder, check=True)
    assert mebibytes("a.pb.gz") == {"keep": 3}


@pytest.mark.optimised
def test_the_page_names_the_unit(folder, browser):
    heap = foreign_pprof(folder / "heap", ["space/bytes"], {"f": [4096]})
    (folder / "small").write_text("f 0.75\n")
    for path, shown in (heap, ": 4096 bytes, "), (folder / "small", ": 0.75 samples, "):
        run("report", path, "-o", path.with_suffix(".html"))
        page = Page(browser, path.with_suffix(".html"))
        assert page.click(0.5, 1) == "f" and shown in page.text("status")


@pytest.mark.optimised
@pytest.mark.parametrize("kind", ["strings", "stacks", "lines"])
def test_a_small_file_cannot_take_gigabytes(folder, kind):
    name = b"f" * (1 << 20 if kind == "lines" else 1)
    head = message((1, message((1, 1))), (5, message((1, 1), (2, 2))), (6, b""), (6, b"samples"),
                   (6, name))
    lines = ([(4, message((1, 1), (2, n))) for n in range(1000)] if kind == "lines" else
             [(4, message((1, 1)))] * 60000)
    parts = [(4, message((1, 1), *lines))]
    for n in range(2, 2000):
        parts += [(4, message((1, n), (4, message((1, 1), (2, n))))),
                  (2, message((1, varint(n) + b"\1"), (2, 1)))]
    filler = gzip.compress(message((6, bytes(4 << 20)))) * 50 if kind == "strings" else b""
    (folder / "bomb").write_bytes(gzip.compress(head + message(*parts), 1) + filler)
    assert_refused(run("report", folder / "bomb", "--lines"), 1, "768 bytes for each", "decompress")


@pytest.mark.optimised
def test_nor_can_its_names(folder):
    name = gzip.compress(b"f" * (4 << 20))
    lines = (name + gzip.compress(b"%d 1\n" % n) for n in range(30))
    (folder / "bomb").write_bytes(b"".join(lines))
    assert_refused(run("report", folder / "bomb", "-f", "top"), 1, "768 bytes for each")


def recursion(path, name, depth, stacks):
    """A stack lists locations from the leaf: 1 is the whole recursion, and others are a call."""
    parts = [(1, message((1, 1))), (6, b""), (6, b"samples"), (6, name),
             (5, message((1, 1), (2, 2))), (4, message((1, 1), *[(4, message((1, 1)))] * depth))]
    for n, stack in enumerate(stacks, 2):
        parts += [(6, b"g%d" % n), (5, message((1, n), (2, n + 1))),
                  (4, message((1, n), (4, message((1, n))))),
                  (2, message((1, bytes(stack)), (2, 1)))]
    path.write_bytes(gzip.compress(message(*parts), 1))
    return path


@pytest.mark.optimised
def test_nor_can_its_call_tree(folder):
    apart = recursion(folder / "apart", b"f", 50000, [[1, n] for n in range(2, 102)])
    for form in "html", "svg", "cpuprofile":
        assert_refused(run("report", apart, "-f", form, preexec_fn=capped), 1, "call tree", "top")
    shared = recursion(folder / "shared", b"f", 50000, [[n, 1] for n in range(2, 102)])
    for arguments in [shared, "-f", "html"], [apart, "-f", "html", "--focus", "g2$"]:
        assert run("report", *arguments, preexec_fn=capped).returncode == 0


@pytest.mark.optimised
def test_nor_can_a_line_of_folded_stacks(folder):
    long = recursion(folder / "long", b"f" * 100000, 3000, [[1]])
    assert run("report", long, "-o", os.devnull, "-f", "folded", preexec_fn=capped).returncode == 0
    head = ";".join(["f" * 100000] * 12)
    text = f"{head} 1\n{head};a;b 2\n{head};a;c 3\ng 4\n"
    assert report(text).stdout == text
