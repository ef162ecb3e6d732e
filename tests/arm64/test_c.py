"""The test JIT and C programs: on a processor that signs return addresses, and with large pages."""

import re

import pytest

from guest import SIGNING_CPU, Guest
from harness import Profile, Score

IN_JIT = r"gen_|marker_|\[unknown\]"
PLAIN_CHAIN = ";_start;__libc_start_main;[^;]+;main;plain;middle;leaf;"


@pytest.fixture(scope="module")
def guest():
    with Guest("base", cpu=SIGNING_CPU) as guest:
        yield guest


def check_test_jit(guest, mode, depth=1):
    # Rounds are few, so that prologues and epilogues get their share of samples.
    profile = guest.profile(f"testjit rounds=40 depth={depth} {mode}", 400, "-F", 1999)
    level = r"gen_\d+_\[j\];"
    chain = (r"^;testjit;_start;.*;main;run_generation;run_for;enter_\d+;"
             rf"(({level}){{{depth}}}marker_\d+;|({level}){{1,{depth}}})([^;]*_\[k\];)*$")
    Score(profile, least=300).check()
    assert profile.share(chain, among=IN_JIT) >= 0.995 and profile.whole() >= 0.99


@pytest.mark.parametrize("mode", [
    pytest.param("style=fixed tsc", marks=pytest.mark.short), "style=opaque unwind=v8 move",
    "style=opaque unwind=jitlink", "style=pointer unwind=placeholder",
])
def test_the_test_jit_reuses_one_address(guest, mode):
    check_test_jit(guest, mode, depth=5)


def test_jit_code_that_cannot_be_unwound_gets_no_callers(guest):
    profile = guest.profile("testjit style=opaque", 300)
    assert profile.share(r"^;testjit;\[truncated\];gen_\d+_\[j\];marker_", among="marker_") == 1


@pytest.mark.parametrize("build", [
    "native", pytest.param("native-signed", marks=pytest.mark.short), "native-bare",
    "native-frame-pointer",
])
def test_each_kind_of_native_code(guest, build):
    profile = guest.profile(f"{build} plain", 200)
    assert profile.share(PLAIN_CHAIN, among=";leaf;") == 1 and profile.whole() >= 0.99


def test_the_processor_signs_return_addresses(guest):
    assert " paca " in guest.run("cat /proc/cpuinfo")[0]


@pytest.mark.parametrize("scenario, chain", [
    ("threads", "^;native-signed;[^;]+;[^;]+;worker;middle;leaf;"),
    ("signalled", ";_start;.*;main;signalled;raise;.*;handler;middle;leaf;"),
    ("signalled altstack", ";_start;.*;main;signalled;raise;.*;handler;middle;leaf;"),
    ("coroutine", "^;native-signed;[^;]+;middle;leaf;"),
    ("deep 500", ";_start;.*;main;deep;(descend;){500}leaf;"),
])
def test_each_kind_of_stack(guest, scenario, chain):
    profile = guest.profile(f"native-signed {scenario}", 200)
    assert profile.share(chain, among=";leaf;") == 1 and profile.whole(among=";leaf;") == 1


def test_a_thread_that_has_only_just_been_made_has_a_whole_stack(guest):
    profile = guest.profile("native brief_threads", 1000)
    assert profile.count("^;native;clone;ret_from_fork") == profile.count(";ret_from_fork") > 10


def test_endless_loops_and_computed_jumps_with_no_tables(guest):
    profile = guest.profile("tableless", 200)
    chain = r"^;tableless;_start;.*;main;serve;interpret;(raise;.*;handler;)?leaf;"
    assert profile.share(chain, among=";leaf;") == 1 and profile.whole() >= 0.99


def test_frame_pointers_lead_beyond_the_copy(guest):
    profile = guest.profile("native-frame-pointer deep 1000", 200, "--max-stack", "8K")
    assert profile.share(";_start;.*;main;deep;(descend;){1000}leaf;", among=";leaf;") == 1


def test_the_vdso_and_the_linkers_stubs_have_callers(guest):
    profile = guest.profile("native in_vdso", 400)
    assert profile.share(";_start;.*;main;in_vdso;") >= 0.99
    assert profile.share(r";in_vdso;[^;]*clock_gettime;(__kernel_clock_gettime|\[vdso\]);") > 0.5
    assert profile.count(r";in_vdso;\[native\];") > 0 == profile.count(r";\$[xd];")


def test_kernel_frames_follow_the_user_stack(guest):
    profile = guest.profile("native in_kernel", 200)
    assert profile.share(r";main;in_kernel;getrandom;.*;__arm64_sys_getrandom_\[k\];") >= 0.9


def test_a_listing_is_of_arm64s_instructions(guest):
    listing, _ = guest.run("start testjit microseconds=100000; "
                           "profile 200 -F 997 -f annotate --symbol gen_")
    assert re.search(r"stp +x29, x30", listing) and re.search(r"\d% .*subs +w1", listing), listing
    assert re.search(r"movz? +x2, .*marker_", listing), listing


def test_a_launch_and_doctor(guest):
    output, messages = guest.run("echo 200 | jitprof -F 997 -o out.folded -- testjit >/dev/null && "
                                 "cat out.folded; start testjit; jitprof doctor -p $workload >&2")
    Score(Profile(output), least=100).check()
    assert re.search("ok +unwinding +100%", messages), messages


def test_pages_of_16_kb_on_linux_6_12():
    with Guest("base", series="6.12") as guest:
        assert re.search("KernelPageSize: +16 kB", guest.run("cat /proc/self/smaps")[0])
        check_test_jit(guest, "style=opaque unwind=v8")
        profile = guest.profile("native sparse", 200)
        assert profile.share(";_start;.*;main;sparse;middle;leaf;", among=";leaf;") == 1
        profile = guest.profile("cycles", 4, "--wall", "-F", 499)
        assert profile.share(r";main;await_reply;.*\[sleeping\]") == pytest.approx(0.7, abs=0.1)
