"""The reader of CPython's memory, on Pythons that were started with no flags.

`make test-cpython` sets JITPROF_PYTHONS, and then each test that takes `python` runs on each, for
longer.
"""

import os
import re
import shutil
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from harness import (JITPROF, PATIENCE, ROOT, SHARED_SOURCES, SOURCES, annotate, check_right,
                     files_in_tmp, in_container, line_of, only_child, program, read_until, run,
                     runtime)
from machine import Machine
from pprof import Pprof

pytestmark = pytest.mark.usefixtures("resting")
PYTHONS = os.environ.get("JITPROF_PYTHONS", "").split()
LONGER = 5 if PYTHONS else 1
DEBIAN = "/usr/bin/python3"
NEWEST = "python3.15"
CALLS = SOURCES / "calls.py"
OFTEN = ["-F", 4999]
INCOMPLETE = r";\[(truncated|unknown|native frames omitted)\];"
HOT_CHAIN = r";serve hot.py_\[j\];(.*;)?middle hot.py_\[j\];(.*;)?leaf hot.py_\[j\];"
ROOT_CALLS = ["<module>", "serve"]
EVENT_LOOP = ["run_until_complete", "run_forever", "_run_once", "_run"]
TINY_CALLS = {
    "tiny": {"one", "three", "relay", "once", "__init__", "x", "fail"}, "one": {"two"},
    "three": {"four"}, "relay": {"source"}, "source": {"five"}, "once": {"six"},
    "__init__": {"seven"}, "x": {"eight"}, "<module>": {"serve"}, "serve": {"tiny"},
    "": {"<module>"}}


def find(name):
    return name if "/" in name else runtime(f"{name}/bin/python")


@pytest.fixture(params=PYTHONS or [DEBIAN, NEWEST])
def python(request):
    return find(request.param)


@pytest.fixture(params=PYTHONS or [NEWEST])
def newest(request):
    """For what needs a later version than Debian's, or need not be tried twice."""
    return find(request.param)


@cache
def ask(python, expression):
    return subprocess.check_output([python, "-c", f"import sys, sysconfig; print({expression})"],
                                   text=True).strip()


def minor(python):
    return int(ask(python, "sys.version_info.minor"))


def require(python, version):
    if minor(python) < version:
        pytest.skip(f"optional: this came with Python 3.{version}")


def file_of(python):
    """The program or the library that holds the interpreter."""
    library = re.search(r"/\S*/libpython3\S*", subprocess.check_output(["ldd", python], text=True))
    return os.path.realpath(library[0] if library else python)


def chains(profile):
    """Samples by their Python functions, with no class and no file."""
    counts = Counter()
    for frames, count in profile.stacks:
        kept = [frame for frame in frames if re.search(r"_\[j\]$|^\[(unknown|trunc)", frame)]
        counts[tuple(frame.split()[0].split(".")[-1] for frame in kept)] += count
    return counts


def check_exact(profile, *calls):
    """A sample may end anywhere on the way, but nearly all get to the end."""
    expected, found = (*ROOT_CALLS, *calls), chains(profile)
    exact = sum(count for chain, count in found.items()
                if chain and chain == expected[:len(chain)])
    print(f"{exact} of {profile.total} exact")
    assert profile.total > 50, profile
    assert exact >= 0.995 * profile.total and found[expected] >= 0.7 * profile.total, profile


def test_the_layout_is_that_of_the_headers(folder, python):
    include = Path(ask(python, "sysconfig.get_path('include')"))
    subprocess.run([program("cc"), "-w", *(f"-I{include / path}" for path in
                                           ("", "internal", "internal/mimalloc")),
                    "-o", folder / "layout", SOURCES / "cpython-layout.c"], check=True)
    real, ours = ({line for line in subprocess.check_output(command, text=True).splitlines()
                   if not line.endswith(" 0")}
                  for command in ([folder / "layout"],
                                  [ROOT / "build/compare_layout", file_of(python)]))
    assert ours == real and len(real) > 20


def test_python_and_c_make_one_stack(lab, python):
    workload = lab.start(python, CALLS, "mixed")
    profile = lab.profile(workload, 100 * LONGER, *OFTEN, "-o", "-", "-o", "out.pb.gz")
    counts = chains(profile)
    expected = (*ROOT_CALLS, "mixed", *EVENT_LOOP, "outer", "inner", "produce", "__init__",
                "dumps", "encode", "iterencode", "généré", "価格", "spin")
    spinning = sum(count for chain, count in counts.items() if "spin" in chain)
    # The collector may call a finaliser from there.
    exact = sum(count for chain, count in counts.items() if chain[:len(expected)] == expected)
    print(f"{exact} of {spinning} exact")
    assert exact >= 0.995 * spinning >= 0.8 * profile.total, profile
    assert profile.share(INCOMPLETE) <= 0.005

    basket = r"Basket\." * (minor(python) >= 11)
    native = r"([^;]*(?<!_\[j\]);)*"
    assert profile.share(rf";_start;.*;PyEval_EvalCode;.*iterencode encoder.py_\[j\];{native}"
                         rf"(\[_json|encoder_call)[^;]*;{native}{basket}généré calls.py_\[j\];",
                         among=";spin ") >= 0.995
    assert profile.share(";_PyEval_EvalFrameDefault") <= 0.005
    assert not re.search("restart|no jitdump|python[^ /]*, which lacks", profile.messages)
    stored = Pprof((lab.folder / "out.pb.gz").read_bytes())
    assert {labels["runtime"] for labels, _, _ in stored.samples} == {"python"}
    assert ("spin calls.py", str(CALLS)) in {f[:2] for stack in stored.frames for f in stack}

    profile = lab.profile(workload, 100, *OFTEN, "--lines")
    into, last, loop, total = (line_of("calls.py", f"# {text}") for text in
                               ("into C", "the last call", "the loop", "the sum"))
    assert profile.share(rf"__init__ calls.py \(calls.py:{into}\)_.*"
                         rf";価格 calls.py \(calls.py:{last}\)_.*"
                         rf";spin calls.py \(calls.py:({loop}|{total})\)_",
                         among=";spin ") >= 0.98
    assert profile.count(rf"\(calls.py:{total}\)") > profile.count(rf"\(calls.py:{loop}\)") > 0


def test_a_task_that_is_being_cancelled(lab, python):
    profile = lab.profile(lab.start(python, CALLS, "cancelled"), 100 * LONGER, *OFTEN)
    # 3.9 does not link these frames to their callers, even for its own tracebacks.
    callers = (*ROOT_CALLS, "cancelled", *EVENT_LOOP) if minor(python) > 9 else ("[truncated]",)
    assert chains(profile)[*callers, "waiting", "cleaning", "spin"] == profile.count(";spin ") > 100
    assert not profile.count(";spin ", "omitted|_PyEval_EvalFrameDefault")


@pytest.mark.exhaustive(DEBIAN)
def test_the_source_view_has_callers_and_leaves(lab, python):
    listing = annotate(lab, lab.start(python, CALLS, "deep", 3), 50, *OFTEN, "--symbol",
                       "spin|descend")
    assert re.search(r"\d+\.\d+% +calls.py:\d+ +total = \(total \* 31", listing), listing
    assert re.search(r"calls.py:\d+ +return descend\(depth - 1\)", listing), listing


@pytest.mark.exhaustive(f"^{NEWEST}-deep-|^{DEBIAN}-deep_by_c")
@pytest.mark.parametrize("way, name, depth", [("deep", "descend", 900),
                                              ("deep_by_c", "descend_by_c", 450)])
def test_the_default_recursion_limit_fits(lab, python, way, name, depth):
    profile = lab.profile(lab.start(python, CALLS, way, depth), 200 + 300 * LONGER, "-F", 499)
    check_exact(profile, way, *[name] * (depth + 1), "spin")
    if way == "deep" and minor(python) >= 11:
        assert profile.share(INCOMPLETE) <= 0.005


def test_native_frames_give_way_and_then_the_root_does(lab):
    workload = lab.start(DEBIAN, CALLS, "deep_by_c", 100)
    for limit in (["--max-stack", "8K"], ["--max-depth", 200]):
        profile = lab.profile(workload, 200, *limit)
        check_exact(profile, "deep_by_c", *["descend_by_c"] * 101, "spin")
        assert profile.share(r";\[native frames omitted\];", among=";spin ") == 1
    profile = lab.profile(lab.start(DEBIAN, CALLS, "deep", 3000), 200)
    assert profile.share(r"^;[^;]+;\[truncated\];(descend [^;]+;){1900}", among=";spin ") == 1


@pytest.mark.exhaustive(f"^{NEWEST}-plain")
@pytest.mark.parametrize("flags", [[], ["-X", "perf"]], ids=["plain", "trampolines"])
def test_short_calls_have_no_false_edge(lab, python, flags):
    if flags:
        require(python, 12)
    profile = lab.profile(lab.start(python, *flags, CALLS, "tiny"), 600 * LONGER, *OFTEN)
    counts = chains(profile)
    unfinished = sum(count for chain, count in counts.items()
                     if not chain or "[truncated]" in chain or "[unknown]" in chain)
    edges = {edge for chain in counts for edge in zip(("", *chain), chain)
             if not any(name.startswith("[") for name in edge)}
    print(f"{profile.total} samples, {unfinished} unfinished")
    assert edges == {(caller, name) for caller, names in TINY_CALLS.items() for name in names}
    assert unfinished <= 0.005 * profile.total
    assert not profile.count(r";(\S+ calls.py_\[j\]);(.*;)?\1;")


@pytest.mark.busy
@pytest.mark.parametrize("way", ["churn", "churn_slowly"])
def test_functions_that_are_made_and_freed(lab, python, way):
    profile = lab.profile(lab.start(python, CALLS, way), 400 * LONGER, *OFTEN)
    verdicts = Counter()
    for frames, count in profile.stacks:
        for caller, n, file in re.findall(r"enter_(\d+) .*?gen_(\d+) (\d+)", ";".join(frames)):
            verdicts[int(n) % 16 == int(caller) and n == file] += count
    total = profile.count(r";enter_\d+ [^;]+;.*(_\[j\]|\[unknown\]);")
    print(f"{total} samples: {verdicts[True]} right, {verdicts[False]} wrong")
    check_right(verdicts[False], total)
    assert verdicts[True] >= 0.99 * total > 100


def test_a_long_lived_function_lends_no_name_to_its_twin(lab):
    profile = lab.profile(lab.start(DEBIAN, CALLS, "twins"), 600, *OFTEN)
    pairs = Counter()
    for frames, count in profile.stacks:
        for caller, number in re.findall(r"enter_(\d+) .*?gen_(\d+) ", ";".join(frames)):
            pairs[int(caller), int(number)] += count
    assert all(caller == number for caller, number in pairs), pairs
    assert len(pairs) >= 2 and pairs.total() > 500, pairs


def test_calls_that_are_not_found_are_counted_as_unnamed(lab):
    """The oldest thread's state is the last in the list, and here beyond the search's reach."""
    script = (f"import sys, threading; sys.path[:0] = ['{CALLS.parent}']; import hot\n"
              "threading.stack_size(1 << 16); lock = threading.Lock(); lock.acquire()\n"
              "for _ in range(5000): threading._start_new_thread(lock.acquire, ())\n"
              "hot.serve()")
    profile = lab.profile(lab.start(DEBIAN, "-Bc", script), 300, "--max-depth", 64)
    assert profile.share(r";\[unknown\];") > 0.9 and not profile.count("_PyEval_EvalFrameDefault")
    assert " 0.0% of frames unnamed" not in profile.messages


def test_threads_with_and_without_the_gil(lab, python):
    profile = lab.profile(lab.start(python, CALLS, "in_threads", 100), 400 * LONGER)
    start = r"_bootstrap threading.py_\[j\];.*run threading.py_\[j\];.*"
    hashing = profile.count("(?i)libcrypto|sha256")
    assert profile.count(rf"{start}digest calls.py_\[j\];.*(?i:libcrypto|sha256)") == hashing > 10
    assert profile.count(rf"{start}spin calls.py") == profile.count(";spin ") > 50
    assert not profile.count(";serve ", ";(spin|digest) ")
    assert profile.share(INCOMPLETE) <= 0.005


@pytest.mark.optimised
@pytest.mark.best_of_three
def test_a_launch_is_named_from_its_start_and_its_forks_from_theirs(lab, python):
    """The interpreter does not wait for its reader, which a busy machine can make late."""
    profile = lab.launch(python, CALLS, "forks", feed="750\n")
    assert profile.stdout == "ready\ndone\n"
    assert profile.count(r";forks calls.py_\[j\];.*child calls.py_\[j\];.*spin calls.py") > 30
    unnamed = profile.count(r";_PyEval_EvalFrameDefault|;\[unknown\]")
    print(f"{unnamed} of {profile.total} unnamed")
    assert unnamed <= 0.02 * profile.total, profile


def test_a_fork_has_its_calls_until_its_memory_is_gone(lab, newest):
    profile = lab.profile(lab.start(newest, CALLS, "forks"), 300, "-F", 9999)
    assert profile.count(r";child calls.py_\[j\];.*;_exit;") == profile.count(";_exit;") > 0


def test_a_script_of_a_virtual_environment(lab, newest):
    subprocess.run([newest, "-m", "venv", "--without-pip", lab.folder / "venv"], check=True)
    script = lab.folder / "venv/bin/server"
    script.write_text(f"#!{script.parent}/python -B\nimport sys\nsys.path += ['{CALLS.parent}']\n"
                      "import hot\nhot.serve()\n")
    script.chmod(0o755)
    profile = lab.launch(script, feed="200\n")
    assert profile.share(HOT_CHAIN, among=";leaf ") == 1


def test_a_launch_changes_nothing(lab, python):
    depth = 100000 if minor(python) >= 11 else 5000
    script = ("import os, sys; sys.setrecursionlimit(200000); f = lambda n: n and 1 + f(n - 1)\n"
              f"print(f({depth}), os.getenv('PYTHONPERFSUPPORT'))")
    wrapped = lab.launch("env", "-u", "PYTHONPATH", python, "-c", script)
    assert wrapped.stdout == subprocess.check_output([python, "-c", script], text=True)


@pytest.mark.parametrize("way", ["spin", "tiny"])
def test_the_jit_leaves_stacks_whole(lab, newest, way):
    if "jit" not in ask(newest, "sysconfig.get_config_var('PY_CORE_CFLAGS')").lower():
        pytest.skip("optional: this build has no JIT")
    workload = lab.start(newest, CALLS, way, env={"PYTHON_JIT": "1"})
    profile = lab.profile(workload, 300 * LONGER, *OFTEN)
    if way == "spin":
        compiled = r"(?m) r-xp 0+ 00:00 0 *(\[anon.*)?$"
        assert re.search(compiled, Path(f"/proc/{workload.pid}/maps").read_text())
    print(f"{profile.count(INCOMPLETE)} of {profile.total} incomplete")
    assert profile.whole() >= 0.995
    assert profile.share(rf";<module> .*;serve hot.py_\[j\];{way} calls.py_\[j\];") >= 0.98
    # Not all of 3.13's compiled code can be unwound, and then only Python's frames are left.
    if minor(newest) >= 14:
        assert profile.share(INCOMPLETE) <= 0.005


@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["symbols", "stripped"])
def test_with_tail_calls_a_function_has_its_opcodes_time(lab, flags):
    stand_in = lab.folder / "python3"
    subprocess.run([shutil.which("clang-19") or program("clang"), "-O2", "-w", "-rdynamic", *flags,
                    f"-I{SHARED_SOURCES}", "-o", stand_in, SOURCES / "tail-calls.c"], check=True)
    os.truncate(stand_in, 2 << 20)
    profile = lab.profile(lab.start(stand_in), 200, *OFTEN)
    outer, inner, end = r";main;outer app.py_\[j\]", r"inner app.py_\[j\]", r";([^;]*_\[k\];)*$"
    counts = [profile.count(chain + end) for chain in
              (outer, f"{outer};PyObject_Call", f"{outer};PyObject_Call;{inner}")]
    assert min(counts) > 20 and sum(counts) >= 0.99 * profile.count(";outer "), profile


def test_a_thread_in_two_interpreters(lab, newest):
    require(newest, 14)
    workload = lab.start(newest, CALLS, "in_subinterpreter")
    workload.work(1)
    assert lab.profile(workload, 50, *OFTEN).share(
        r";in_subinterpreter calls.py_\[j\];.*;<module> [^;]+;within <", among=";within ") >= 0.995


def test_an_extension_calls_back(lab):
    script = (f"import sys; sys.path[:0] = ['{CALLS.parent}']; import hot, numpy\n"
              "def each(n): return numpy.sort(numpy.random.rand(n))[0]\n"
              "hot.middle = lambda: numpy.frompyfunc(each, 1, 1)([50000]); hot.serve()")
    profile = lab.profile(lab.start(DEBIAN, "-Bc", script), 100, *OFTEN)
    assert profile.share(r";<lambda> [^;]+;.*\[_multiarray_umath.*;each [^;]+;.*"
                         r";sort numpy/core/fromnumeric.py_\[j\];.*\[_multiarray_umath") >= 0.6


def test_a_stripped_and_deleted_build_in_a_container(lab, newest):
    if "libpython" in file_of(newest):
        pytest.skip("optional: this build is a library")
    subprocess.run([program("strip"), "-o", lab.folder / "server", file_of(newest)], check=True)
    for name in ("calls.py", "hot.py"):
        shutil.copy(SOURCES / name, lab.folder)
    script = "exec 3<server && rm server && exec /proc/self/fd/3 calls.py deep 5"
    workload = lab.start(
        *in_container("sh", "-c", script),
        env={"PYTHONHOME": ask(newest, "sys.base_prefix"),
             "LD_LIBRARY_PATH": ask(newest, "sys.base_prefix + '/lib'")})
    recording = lab.attach(only_child(workload.pid), *OFTEN)
    workload.work(50)
    check_exact(recording.stop(), "deep", *["descend"] * 6, "spin")


def test_a_program_that_embeds_it(lab, python):
    folder, version = (ask(python, f"sysconfig.get_config_var('{name}')")
                       for name in ("LIBDIR", "LDVERSION"))
    library = Path(folder, f"libpython{version}.so")
    if not library.exists() and python != DEBIAN:
        pytest.skip("optional: this build has no library")
    subprocess.run([program("cc"), "-o", lab.folder / "host", SOURCES / "embedding.c", library,
                    f"-Wl,-rpath,{folder}"], check=True)
    workload = lab.start(lab.folder / "host", CALLS, "spin",
                         env={"PYTHONHOME": ask(python, "sys.base_prefix")})
    check_exact(lab.profile(workload, 50, *OFTEN), "spin")
    assert re.search("ok +runtime +CPython; its names are read from its memory",
                     run("doctor", "-p", workload.pid).stdout)


def test_all_processes(lab):
    machine = Machine(lab)
    before = machine.start(DEBIAN, CALLS, "spin")
    recording = machine.record("-a", "-F", 1999)
    # Its first samples are of a shell.
    machine.start("sh", "-c", 'while [ $((i += 1)) -lt 2000 ]; do :; done; exec "$@"', "sh",
                  find(NEWEST), SOURCES / "hot.py").work(250)
    before.work(250)
    profile = recording.stop()
    assert profile.count(";serve hot.py_.*;spin calls") > 250 < profile.count(";middle .*;leaf ")
    assert "restart" not in profile.messages


@pytest.mark.parametrize("version, reason, cure", [
    (0x036300f0, "its Python is 3.99, which this jitprof does not know", "add --only-dumps"),
    (0x030f00b1, "its Python is an alpha or a beta of 3.15", "add --only-dumps"),
    (0x030e00f0, "its build of Python 3.14 has an unusual layout", "add --only-dumps"),
    (0x030b00f0, "its build of Python 3.11 has an unusual layout", "can never be named"),
])
def test_a_python_that_is_not_known_is_not_guessed_at(lab, version, reason, cure):
    fake = lab.folder / "python3"
    subprocess.run([program("cc"), "-rdynamic", f"-DVERSION={version}", "-o", fake,
                    f"-I{SHARED_SOURCES}", SOURCES / "fake-python.c"], check=True)
    os.truncate(fake, 2 << 20)
    launched = lab.spawn(JITPROF, "-F", 997, "-o", "out.folded", "--", "env", "-u", "RESTS", fake,
                         stderr=subprocess.PIPE)
    messages = read_until(launched.stderr.fileno(), cure)
    output, rest = launched.communicate(timeout=PATIENCE)
    messages += rest.decode()
    assert output == b"unset\nready\n" and messages.count(reason) == 1
    assert messages.count("--only-dumps") == cure.count("--only-dumps")
    if "3.99" in reason:
        result = run("doctor", "-p", lab.start(fake).pid)
        assert re.search("PROBLEM +runtime +CPython .*PYTHONPERFSUPPORT=1", result.stdout)
        assert reason in result.stderr


# With --only-dumps, trampolines name the functions.

def require_trampolines(python, flag):
    require(python, 13 if flag == "perf_jit" else 12)


@pytest.mark.parametrize("flag", ["perf_jit", "perf"])
def test_trampolines(lab, newest, flag):
    require_trampolines(newest, flag)
    profile = lab.profile(lab.start(newest, "-X", flag, SOURCES / "hot.py"), 100, *OFTEN,
                          "--only-dumps")
    assert profile.whole() >= 0.99 and profile.share(f";_start;.*{HOT_CHAIN}") >= 0.95


def test_a_launch_with_only_dumps_asks_for_trampolines(lab, newest):
    require_trampolines(newest, "perf")
    profile = lab.launch(newest, SOURCES / "hot.py", options=["--only-dumps"], feed="400\n")
    assert profile.stdout == "ready\ndone\n" and profile.whole(among="hot.py") >= 0.99
    assert profile.share(HOT_CHAIN) > 0.7


@pytest.mark.parametrize("flag", ["perf_jit", "perf"])
@pytest.mark.parametrize("when", ["before", "during"])
def test_a_fork_has_trampolines_that_only_its_parent_named(lab, newest, flag, when):
    require_trampolines(newest, flag)
    parent = lab.start(newest, "-X", flag, SOURCES / "forking.py")
    recording = lab.attach(parent.pid, *OFTEN, "--only-dumps") if when == "during" else None
    parent.request(0)
    parent.expect("ready\n")
    child = only_child(parent.pid)
    recording = recording or lab.attach(child, *OFTEN, "--only-dumps")
    parent.work(600)
    profile = recording.stop()
    for path in files_in_tmp(child):
        path.unlink()
    assert profile.share(rf";_start;.*;supervise forking.py_\[j\];.*{HOT_CHAIN}") >= 0.9
