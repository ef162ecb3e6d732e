"""Whole stacks, with and without frame pointers, and honest ones where that cannot be."""

import os
import random
import re
import shutil
import subprocess

import pytest

from harness import BUILT, Score, compile_dotnet, program, runtime

NATIVE = BUILT / "native"
TESTJIT = BUILT / "testjit"
IN_JIT = r"gen_|marker_|\[unknown\]"


def jit_chain(depth):
    """A sample on its way down or up has fewer levels, but then no marker."""
    level = r"gen_\d+_\[j\];"
    return (r"^;testjit;_start;.*;main;run_generation;run_for;enter_\d+;"
            rf"(({level}){{{depth}}}marker_\d+;|({level}){{1,{depth}}})([^;]*_\[k\];)*$")


@pytest.mark.parametrize("mode", [
    "style=opaque unwind=v8", "style=opaque unwind=spec", "style=opaque unwind=jitlink",
    "style=opaque unwind=v8 move", "style=opaque unwind=v8 buffered",
    "style=opaque unwind=spec deleted", "style=fixed", "style=fixed unwind=placeholder",
    "style=pointer unwind=placeholder", "style=pointer unwind=wrong",
])
def test_frame_sizes_change_at_one_address(lab, mode):
    profile = lab.profile(lab.start(TESTJIT, *mode.split()), 750, "-F", 1999)
    Score(profile).check()
    assert profile.share(jit_chain(1), among=IN_JIT) >= 0.995


@pytest.mark.optimised
@pytest.mark.parametrize("mode", ["style=opaque unwind=v8", "style=fixed", "style=pointer"])
def test_a_thousand_jit_frames(lab, mode):
    """Much of this time is spent in prologues and epilogues."""
    profile = lab.profile(lab.start(TESTJIT, "depth=1000", *mode.split()), 1500)
    Score(profile).check()
    assert profile.share(jit_chain(1000), among=IN_JIT) >= 0.995


def test_code_is_not_read_from_memory_once_it_has_been_overwritten(lab):
    profile = lab.profile(lab.start(TESTJIT, "no-dump", "map", "microseconds=20000"), 1000)
    assert profile.share(r";run_for;enter_\d+;[^;]+;marker_", among="marker_") == 1


def test_code_that_cannot_be_unwound_is_marked_and_nothing_is_invented(lab):
    profile = lab.profile(lab.start(TESTJIT, "style=opaque"), 700)
    assert profile.share(r"^;testjit;\[truncated\];gen_\d+_\[j\];marker_", among="marker_") == 1


@pytest.mark.parametrize("build", ["native", "native-debug-frame", "native-frame-pointer"])
def test_each_kind_of_native_code(lab, build):
    profile = lab.profile(lab.start(BUILT / build, "plain"), 400)
    assert profile.share(";_start;__libc_start_main;[^;]+;main;plain;middle;leaf;",
                         among=";leaf;") == 1
    assert profile.whole() >= 0.99


@pytest.mark.parametrize("scenario, chain", [
    ("threads", "^;native;[^;]+;[^;]+;worker;middle;leaf;"),
    ("signalled", ";_start;.*;main;signalled;raise;.*;handler;middle;leaf;"),
    ("signalled altstack", ";_start;.*;main;signalled;raise;.*;handler;middle;leaf;"),
    ("sparse", ";_start;.*;main;sparse;middle;leaf;"),
    ("coroutine", "^;native;[^;]+;middle;leaf;"),
    ("deep 2000", ";_start;.*;main;deep;(descend;){2000}leaf;"),
])
def test_each_kind_of_stack(lab, scenario, chain):
    profile = lab.profile(lab.start(NATIVE, *scenario.split()), 400)
    assert profile.share(chain, among=";leaf;") == 1
    assert profile.whole(among=";leaf;") == 1


# Where addresses are not random, a thread's stack lies just below the main one.
@pytest.mark.parametrize("wrapper", ["env", "setarch --addr-no-randomize"])
def test_a_thread_that_has_only_just_been_made_has_a_whole_stack(lab, wrapper):
    # On two CPUs, most of the time would go in waking the other.
    cpu = min(os.sched_getaffinity(0))
    native = lab.start("taskset", "-c", cpu, *wrapper.split(), NATIVE, "brief_threads")
    profile = lab.profile(native, 500, "-F", 9999)
    assert profile.count("^;native;_*clone3?;ret_from_fork") > 10
    assert not profile.count(r";\[truncated\];_*clone3?;")


def test_the_depth_limit_marks_the_cut_and_can_be_raised(lab):
    native = lab.start(NATIVE, "deep", 3000)
    profile = lab.profile(native, 600)
    assert profile.share(r"^;native;\[truncated\];(descend;){2047}leaf;", among=";leaf;") == 1
    assert float(re.search(r"([\d.]+)% of stacks whole", profile.messages)[1]) < 50
    profile = lab.profile(native, 600, "--max-depth", 4000)
    assert profile.share(";main;deep;(descend;){3000}leaf;", among=";leaf;") == 1


def test_the_stack_limit_marks_the_cut(lab):
    profile = lab.profile(lab.start(NATIVE, "deep", 2000), 300, "--max-stack", "8K")
    assert profile.share(r"^;native;\[truncated\];(descend;){500,520}leaf;", among=";leaf;") == 1


def test_frame_pointers_lead_beyond_the_copy(lab):
    native = lab.start(BUILT / "native-frame-pointer", "deep", 2000)
    profile = lab.profile(native, 300, "--max-stack", "8K")
    assert profile.share(";_start;.*;main;deep;(descend;){2000}leaf;", among=";leaf;") == 1


def test_an_outer_frames_pointer_skips_no_caller(lab):
    profile = lab.profile(lab.start(BUILT / "uncharted"), 300)
    assert profile.share(r";(\[truncated\]|main;middle);uncharted;leaf;", among=";leaf;") == 1


def test_a_dotnet_method_that_was_replaced_on_the_stack_has_its_own_caller(lab):
    dotnet = runtime("dotnet-sdk10/lib/dotnet/dotnet")
    compile_dotnet(dotnet, 10, lab.folder, "Endless")
    profile = lab.attach(lab.start(dotnet, "Endless.dll").pid, "--tiers", "-d", 1).wait()
    chain = r"\.Main[^;]*;Endless\.Caller[^;]*;Endless\.Serve[^;]*OSR[^;]*;Endless\.Leaf"
    assert profile.share(chain, among=r"Endless\.Leaf") >= 0.99


@pytest.mark.parametrize("scenario", ["smashed", "smashed with-code-address"])
def test_a_smashed_stack_ends_where_the_damage_is(lab, scenario):
    profile = lab.profile(lab.start(NATIVE, *scenario.split()), 300)
    assert profile.share(r"^;native;\[truncated\];smashed;middle;leaf;", among=";leaf;") == 1


@pytest.mark.parametrize("seed", range(3))
def test_corrupt_cfi_never_invents_a_frame(lab, seed):
    sections = subprocess.check_output([program("readelf"), "-SW", NATIVE], text=True)
    found = re.search(r"\.eh_frame +\w+ +\w+ (\w+) (\w+)", sections)
    start, size = int(found[1], 16), int(found[2], 16)
    image = bytearray(NATIVE.read_bytes())
    rng = random.Random(seed)
    for _ in range(size // 10):
        image[start + rng.randrange(size)] = rng.randrange(256)
    path = lab.folder / "native"
    path.write_bytes(image)
    path.chmod(0o755)
    profile = lab.profile(lab.start(path, "plain"), 300)
    true = r"^;native;(\[truncated\];)?((((.*libc.*;)?main;)?plain;)?middle;)?leaf;"
    assert profile.share(true, among=";leaf;") == 1


def test_a_library_truncated_in_mid_run(lab):
    library = shutil.copy(BUILT / "first.so", lab.folder)
    native = lab.start(BUILT / "native", "plugins", library, library)
    recording = lab.attach(native.pid)
    native.work(300)
    os.truncate(library, 100)
    native.process.wait()
    lab.processes.remove(native.process)  # it may have died of SIGBUS, which is no fault of ours
    profile = recording.wait()
    assert profile.share(r";first_work;|;\[first\.so\];") > 0.8


def test_a_32_bit_target_is_told_what_it_gets(lab):
    try:
        native = lab.start(BUILT / "spin32")
    except OSError as error:
        pytest.skip(f"this kernel runs no 32-bit programs: {error}")
    profile = lab.attach(native.pid, "-d", 1).wait()
    assert profile.share(r"^;spin32;\[truncated\];spin32;") == 1
    assert "is 32-bit" in profile.messages


def test_a_stripped_debian_program(lab):
    xz = lab.spawn(program("xz"), "-T2", "-6", stdout=subprocess.DEVNULL)
    recording = lab.attach(xz.pid)
    xz.communicate(random.Random(1).randbytes(6 << 20))
    profile = recording.wait()
    print(profile.messages)
    assert profile.whole() >= 0.99
    assert profile.share("liblzma|lzma_code") > 0.9
