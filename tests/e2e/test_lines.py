"""From a function to its lines and instructions, and what the JIT did to it."""

import os
import re
import shutil
import subprocess

import pytest

from harness import (BUILT, NOBODY, SOURCES, annotate, as_nobody, capped, line_of,
                     optional_runtime, program, runtime)


@pytest.fixture(params=["system", "24"])
def node(request):
    return program("node") if request.param == "system" else runtime("nodejs24/bin/node")


def test_nodes_hot_loop_is_on_its_line(lab, node):
    profile = lab.launch(node, SOURCES / "hot.js", 1200,
                         options=["--lines", "-o", "listing", "-f", "annotate"])
    loop = line_of("hot.js", "for (let i")
    share = profile.share(rf";leaf hot.js:4 \(hot.js:{loop}\)_\[j\];$", among=r";leaf [^;]*;$")
    print(share)
    assert share >= 0.95
    hottest = (lab.folder / "listing").read_text().split("\n== ")[0]
    assert hottest.startswith("== leaf hot.js:4\nturbofan, ")
    shares = re.findall(rf"^ *([\d.]+)% .*hot.js:{loop}  for \(let i = 0;", hottest, re.M)
    assert sum(map(float, shares)) >= 95
    assert re.search(r"^ *[\d.]+% +[0-9a-f]+  [a-z]+ ", hottest, re.M)
    assert re.search(r"  (call|j\w+) 0x[0-9a-f]+  ; Builtin", hottest)


def test_erlangs_lines_have_no_offset(lab):
    subprocess.run([program("erlc"), SOURCES / "hot.erl"], cwd=lab.folder, check=True)
    erlang = lab.start(program("erl"), "+JPperf", "true", "-noshell", "-run", "hot", "main")
    profile = lab.profile(erlang, 500, "--lines", "--only-dumps")
    call = line_of("hot.erl", "middle() ->")
    assert profile.share(rf";hot:middle/0 \(hot.erl:{call}\)", among="hot:leaf") >= 0.99


def test_julias_lines_have_llvms_offset(lab):
    profile = lab.launch(optional_runtime("julia/bin/julia"), SOURCES / "hot.jl", 700,
                         options=["--lines", "--only-dumps"])
    call = line_of("hot.jl", "middle(rounds) =")
    assert profile.share(rf";middle \(hot.jl:{call}\)_\[j\];leaf", among=";leaf") >= 0.99


@pytest.mark.parametrize("separate", [False, True])
def test_native_frames_get_lines_and_inlined_callers(lab, separate):
    shutil.copy(BUILT / "inlined", lab.folder)
    if separate:
        for flags in (["--only-keep-debug", "inlined", "inlined.debug"],
                      ["--strip-all", "--add-gnu-debuglink=inlined.debug", "inlined"]):
            subprocess.run(["objcopy", *flags], cwd=lab.folder, check=True)
    workload = lab.start(lab.folder / "inlined")
    chain = "".join(rf";{name} \(inlined.c:{line_of('inlined.c', 'in ' + name)}\)"
                    for name in ("main", "outer", "inner"))
    assert lab.profile(workload, 300, "--lines").share(chain + r";spin \(control.h:") >= 0.9
    assert lab.profile(workload, 300).share(";main;outer;$") >= 0.9


def test_inlined_callers_are_found_inside_namespaces(lab):
    subprocess.run(["clang", "-O2", "-g", "-fno-exceptions", "-o", lab.folder / "nested",
                    SOURCES / "nested.cc"], check=True)
    call = line_of("nested.cc", "count();")
    profile = lab.launch(lab.folder / "nested", options=["--lines"])
    assert profile.share(rf";shop::till::total \(nested.cc:{call}\);shop::count ",
                         among="shop::till::total") >= 0.9


@pytest.mark.parametrize("mode", ["", "move", "buffered"])
def test_overwritten_code_is_annotated(lab, mode):
    jit = lab.start(BUILT / "testjit", "microseconds=40000", *mode.split())
    listing = annotate(lab, jit, 600, "--symbol", "^gen_[0-9]*[02468]$")
    versions = re.findall(r"== gen_(\d+)\n(.*?)(?=\n== |\Z)", listing, re.S)
    assert len(versions) >= 5
    for generation, text in versions:
        assert int(generation) % 2 == 0
        assert set(re.findall(r"; marker_(\d+)", text)) == {str(int(generation) % 16)}
        shares = re.findall(r"([\d.]+)% ", text.split("CALLS")[1])
        assert sum(map(float, shares)) == pytest.approx(100, abs=0.1)


def test_absent_code_is_said_to_be_so(lab):
    jit = lab.start(BUILT / "testjit", "no-dump", "map", "microseconds=100000")
    assert "logged no machine code" in annotate(lab, jit, 600)
    assert "No sampled JIT function" in annotate(lab, jit, 100, "--symbol", "nothing")


def test_fake_code_is_said_to_be_so(lab):
    python = lab.start(runtime("python3.15/bin/python"), "-X", "perf_jit", SOURCES / "hot.py")
    listing = annotate(lab, python, 300, "--symbol", "leaf", "--only-dumps")
    assert re.search("== leaf hot.py\n.*fake", listing)


def readable(path):
    path.chmod(0o644)


def roots_alone(path):
    path.chmod(0o600)


def roots_group(path):
    path.chmod(0o640)


def behind_a_link(path):
    path.chmod(0o600)
    path.symlink_to(path.rename(path.with_name("target")))
    os.lchown(path, NOBODY, NOBODY)


def fifo(path):
    path.unlink()
    os.mkfifo(path, 0o666)


@pytest.mark.optimised
@pytest.mark.parametrize("guard", [readable, roots_alone, roots_group, behind_a_link, fifo])
def test_source_is_read_with_the_targets_own_rights(lab, guard):
    source = lab.folder / "source.js"
    source.write_bytes(b"\xef\xbb\xbffirst\r\n\tthe \x1b secret\r\nthird")
    guard(source)
    for name in ("sourced.js", "control.js"):
        shutil.copy(SOURCES / name, lab.folder)
    node = lab.start(*as_nobody(program("node"), "--perf-prof", "sourced.js", source))
    listing = annotate(lab, node, 400, "--symbol", "borrowed", extra_groups=[0],
                       preexec_fn=capped)
    assert "source.js:2" in listing
    assert ("source.js:2  the   secret\n" in listing) == (guard is readable)
    assert ("secret" in listing) == (guard is readable)


def test_a_deoptimisation_loop_and_interpreted_code_stand_out(lab):
    node = lab.start(program("node"), "--perf-prof", "--interpreted-frames-native-stack",
                     "--allow-natives-syntax", "--no-sparkplug", SOURCES / "deoptimising.js")
    lab.profile(node, 1000, "-o", "table", "-f", "top", "-o", "rest.folded")
    table = (lab.folder / "table").read_text()
    found = re.search(r" unstable .*{turbofan (\d+)%.*; compiled (\d+)x}", table)
    assert int(found[1]) > 90 and int(found[2]) >= 5
    assert re.search(r" stuck .*{interpreted 100%}", table)
