"""Whole stacks through code that has neither unwind tables nor frame pointers."""

import random
import re
import subprocess

import pytest

from harness import BUILT, ROOT, SOURCES, program


def library(user, name):
    listing = subprocess.check_output([program("ldd"), user], text=True)
    return re.search(rf"{name}\S* => (\S+)", listing)[1]


def compare_inference(path, symbols, stride):
    print(path, symbols)
    return shares_of_rules(subprocess.check_output(
        [ROOT / "build/sanitized/compare_inference", symbols, str(stride), path], text=True))


def shares_of_rules(output):
    """Returns the shares of right and of wrong rules in what compare_inference printed."""
    tallies = re.findall(r"(\d+) right, (\d+) unknown, (\d+) wrong", output)
    right, unknown, wrong = (sum(map(int, column)) for column in zip(*tallies))
    total = right + unknown + wrong
    print(f"{total} rules, {right / total:.2%} right, {wrong / total:.2%} wrong")
    assert total > 1000
    return right / total, wrong / total


@pytest.mark.parametrize("symbols", ["stripped", "named"])
def test_inferred_rules_agree_with_the_compilers(symbols):
    right, wrong = compare_inference(library(program("xz"), "liblzma"), symbols, 23)
    assert right >= 0.99 and wrong <= 0.003


def test_a_library_with_its_tables_removed(lab):
    subprocess.run([program("objcopy"), "-R", ".eh_frame", "-R", ".eh_frame_hdr",
                    library(program("xz"), "liblzma"), lab.folder / "liblzma.so.5"], check=True)
    (lab.folder / "input").write_bytes(random.Random(1).randbytes(1 << 20))
    profile = lab.launch("xz", "-T1", "input", env={"LD_LIBRARY_PATH": str(lab.folder)})
    assert profile.share(r"^;xz;.*__libc_start_main;.*;lzma_code;",
                         among=r"\[liblzma\.so\.5\];\[liblzma\.so\.5\]") >= 0.99


def test_endless_loops_computed_jumps_and_signal_handlers(lab):
    profile = lab.profile(lab.start(BUILT / "tableless"), 400)
    chain = r"^;tableless;_start;.*;main;serve;interpret;(raise;.*;handler;)?"
    assert profile.share(chain + "leaf;", among=";leaf;") == 1
    assert profile.whole(among=";interpret;") >= 0.99


def test_luajits_traces(lab):
    profile = lab.launch(program("luajit"), SOURCES / "traces.lua")
    # Between are the interpreter and string.gsub, if the trace is in the callback.
    chain = r";main;lua_cpcall;(\[luajit\];)+lua_pcall;(\[luajit\];\[luajit\];)?\[unknown\];"
    assert profile.share(chain, among=r"\[unknown\]") >= 0.99
    assert profile.count(r"lua_pcall;\[luajit\];\[luajit\];\[unknown\]") > 0.2 * profile.total
    assert profile.whole() >= 0.99


def test_rubys_fibers_and_threads(lab):
    profile = lab.launch(program("ruby"), "--disable-gems", SOURCES / "chains.rb", "threads",
                         "fibers", feed="400\n", options=["--only-dumps"])
    assert profile.whole(among="rb_vm_invoke_proc") >= 0.99
