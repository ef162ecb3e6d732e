"""The views, which every format is written from."""

import re

import pytest

from harness import BUILT, Profile, assert_refused, on_terminal, run
from pprof import Pprof
from windows import plant_window, read_gapless

STACKS = "app;main;load;read 5\napp;main;load_[j];parse_[j] 3\napp;main;save;write 2\napp;gc 1\n"
SERVICE = """node;main;handle app.js:1_[j];total app.js:5_[j] 20
node;main;handle app.js:1_[j];total app.js:5_[j];Builtin:ArrayMap_[j];malloc 15
node;main;handle app.js:1_[j];write;do_syscall_64_[k] 5
node;main;handle app.js:1_[j];v8::internal::Heap::CollectGarbage;sweep 4
node;main;handle app.js:1_[j];read;do_syscall_64_[k];[sleeping] 6
node;start_thread;v8::internal::ConcurrentMarking::Run 8
java;call_stub_[j];Orders.load_[j];jlong_arraycopy_[j] 12
java;call_stub_[j];Orders.load_[j];Orders.sum_[j] 9
java;CompileBroker::compiler_thread_loop;Compile::Optimize 10
java;CompileBroker::compiler_thread_loop;futex_[k];[sleeping] 1
php;{main} a.php:1_[j];sort a.php:3_[j];usort_[j] 3
xz;main;lzma_code 7
"""


def shown(*options, text=STACKS):
    result = run("report", "-", *options, input=text)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("options, counts", [
    (["--focus", "load"], [5, 3]), (["--focus", "^(save|gc)$"], [1, 2]),
    (["--focus", "load", "--focus", "read"], [5]), (["--ignore", "load", "--ignore", "gc"], [2]),
    (["--focus", "main", "--ignore", "read"], [3, 2]),
])
def test_focus_and_ignore(options, counts):
    result = shown(*options)
    assert [count for _, count in Profile(result.stdout).stacks] == counts
    assert f"showing {sum(counts)} of 11 samples" in result.stderr


def test_a_view_that_leaves_nothing_says_so():
    assert "leaves none of the 11 samples" in shown("--focus", "absent").stderr
    assert_refused(run("report", "-", "--focus", "("), 2, "bad pattern '(' for --focus")


def test_groups_are_root_frames_in_every_format(folder):
    path = plant_window(folder, 1800000000, [({"comm": "a", "zone": "eu"}, "f", 2),
                                             ({"comm": "a", "zone": "us"}, "f", 3),
                                             ({"comm": "b"}, "g", 1)])
    result = run("report", path, "--group-by", "zone", "-o", "-", "-o", folder / "out.pprof")
    assert result.stdout == "no zone;b;g 1\nzone=eu;a;f 2\nzone=us;a;f 3\n"
    assert Pprof((folder / "out.pprof").read_bytes()).samples[0] == (
        {"comm": "a", "zone": "eu"}, ["f", "zone=eu"], 2)
    assert "record with --threads" in run("report", path, "--group-by", "thread").stderr


def test_a_recording_and_its_windows_get_the_view(lab):
    threads = lab.start(BUILT / "threads", "parked=2")
    profile = lab.attach(threads.pid, "--wall", "-d", 0.3, "--group-by", "thread", "--focus",
                         "^parked$", "--interval", 0.1, "--out-dir", "out", "-o", "-").wait()
    assert profile.share(r"^;thread=parked/\d+;threads;[^/]*;parked;") == 1
    assert len({frames[0] for frames, _ in profile.stacks}) == 2
    assert sum(window.total for window in read_gapless(lab.folder / "out")) == profile.total


def terminal_table(*options, text=SERVICE):
    with on_terminal() as (terminal, screen):
        run("report", "-", "-f", "top", *options, input=text, stdout=terminal)
    return screen


def test_a_terminal_gets_the_languages_functions():
    heading, *rows, _, footer = terminal_table()
    assert heading.split() == "SELF TOTAL NATIVE SAMPLES KIND FUNCTION".split()
    assert [re.sub(" +", " ", row.strip()) for row in rows] == [
        "35.00% 35.00% 15.00% 35 jit total app.js:5",
        "15.00% 50.00% 15.00% 15 jit handle app.js:1 {waiting 12%}",
        "12.00% 21.00% 12.00% 12 jit Orders.load", "9.00% 9.00% 0.00% 9 jit Orders.sum",
        "7.00% 7.00% 7.00% 7 native lzma_code", "3.00% 3.00% 3.00% 3 jit sort a.php:3",
        "1.00% 1.00% 1.00% 1 native CompileBroker::compiler_thread_loop {waiting 100%}",
        "0.00% 7.00% 0.00% 0 native main", "0.00% 7.00% 0.00% 0 native xz",
        "0.00% 3.00% 0.00% 0 jit {main} a.php:1"]
    assert re.findall(r"[\d.]+%", footer) == ["12.0%", "10.0%", "5.0%", "19.0%"]
    assert "handle app.js:1" in terminal_table("--sort", "total")[1]
    piped = shown("-f", "top", text=SERVICE).stdout.splitlines()
    assert terminal_table("--show-native")[:21] == piped[:21] and piped[2].endswith(" malloc")


def test_unknown_inlined_code_is_charged_to_the_function_that_holds_it():
    text = ("java;Shop.load_[j];[inlined code] 60\njava;Shop.load_[j];Shop.sum_[j] 30\n"
            "java;Shop.load_[j];[inlined code];do_page_fault_[k];[runnable] 10\n")
    assert re.match(" 70.00% 100.00%  10.00% .* Shop.load ", terminal_table(text=text)[1])
    for options in ([], ["--hide-native"]):
        result = shown("-f", "top", *options, text=text)
        assert re.search(r"(?m)^ 70.00% 100.00% .* Shop.load ", result.stdout)
        assert "inlined" not in result.stdout
    assert re.search(r"70.0% are in \[inlined code\].*-XX:\+DebugNonSafepoints", result.stderr)


def test_a_stripped_runtime_is_not_said_to_collect_nothing():
    text = ("dotnet;[libc.so.6];[libcoreclr.so];P.Main()_[j] 50\n"
            "dotnet;[libc.so.6];[libcoreclr.so];P.Main()_[j];[libc.so.6] 4\n"
            "dotnet;[libc.so.6];[libcoreclr.so];P.Main()_[j];[libcoreclr.so] 46\n")
    *_, footer, reason = terminal_table(text=text)
    assert "garbage collection unknown" in footer
    assert reason == "Cannot tell what 46.0% were doing: [libcoreclr.so] is stripped."
    assert "garbage collection not seen" in terminal_table(text=text.rsplit("dotnet", 1)[0])[-1]


def test_hiding_native_code_leaves_the_languages():
    result = shown("--hide-native", text=SERVICE)
    assert result.stdout == """Orders.load_[j] 12
Orders.load_[j];Orders.sum_[j] 9
handle app.js:1_[j] 9
handle app.js:1_[j];[sleeping] 6
handle app.js:1_[j];total app.js:5_[j] 35
{main} a.php:1_[j];sort a.php:3_[j] 3
""" and "showing 74 of 100 samples" in result.stderr


def test_callers_are_printed_beside_any_file(folder):
    result = shown("--callers", "^(save|read)", "-o", folder / "out.folded")
    assert [line for line in result.stdout.splitlines() if "==" in line] == [
        "== read: total 45.45%, self 45.45%", "== save: total 18.18%, self 0.00%"]
    assert Profile((folder / "out.folded").read_text()).total == 11
    assert "No function matches" in shown("--callers", "absent").stdout
    assert_refused(run("report", "-", "--sort", "name"), 2, "self or total")


def test_labels_are_listed(folder):
    plant_window(folder, 1800000000, [({"comm": "a", "zone": "eu"}, "f", 1),
                                      ({"comm": "a", "zone": "us"}, "f", 3)])
    assert run("report", folder, "--list-labels").stdout.split()[3:] == [
        "100.00%", "4", "comm=a", "75.00%", "3", "zone=us", "25.00%", "1", "zone=eu"]
