"""The test JIT on Debian's own kernels, under QEMU. tests/vm/init says what the guest does."""

import os
import re
import subprocess

import pytest

from harness import PATIENCE, ROOT, Profile, Score, program
from machine import service_capabilities

IMAGE = ROOT / "build/vm"
CONTAINER = "0123456789abcdef" * 4
BRIEF_KERNELS = os.environ["JITPROF_BRIEF_KERNELS"].split()
FURTHER_PARTS = {"pid", "cgroup", "balanced", "swapped", "guarded", "largest", "clang",
                 "added", "memory", "tracepoints", "back", "wall", "throttled"}
COLD_CHAIN = ";_start;.*;main;first_caller;(descend;){32}work;first_leaf;"


@pytest.fixture(scope="module", params=os.environ["JITPROF_KERNELS"].split())
def series(request):
    return request.param


@pytest.fixture(scope="module")
def console(series, tmp_path_factory):
    swap = tmp_path_factory.mktemp("guest") / "swap"
    swap.write_bytes(bytes(4 << 20))
    flags = "-accel tcg -m 512 -nodefaults -nic none -display none -serial stdio -no-reboot".split()
    flags += ["-smp", "2,maxcpus=64", "-kernel", IMAGE / f"vmlinuz-{series}"]
    for node, cpus in enumerate(["0-31", "32-63"]):
        flags += ["-object", f"memory-backend-ram,id=node{node},size=256M",
                  "-numa", f"node,memdev=node{node},cpus={cpus}"]
    flags += ["-drive", f"file={swap},format=raw,if=none,id=swap",
              "-device", "nvme,drive=swap,serial=swap"]
    # Five levels of page tables, which the host is unlikely to have.
    flags += ["-cpu", "qemu64,+la57"]
    # The check of the timer fails on a busy host. The next two only save time.
    arguments = ("console=ttyS0 quiet panic=-1 maxcpus=1 no_timer_check mitigations=off "
                 f"cryptomgr.notests capabilities={service_capabilities()} container={CONTAINER}")
    arguments += " brief=yes" * (series in BRIEF_KERNELS)
    text = subprocess.run([program("qemu-system-x86_64"), *flags, "-initrd", IMAGE / "initramfs",
                           "-append", arguments],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          timeout=2 * PATIENCE, check=True).stdout
    assert "== end" in text, text
    return text


def part(console, name, expected_status=0):
    if name in FURTHER_PARTS and "== brief" in console:
        pytest.skip("left out of a brief run")
    found = re.search(rf"== {name}\n(.*?)== status (\d+)\n(.*?)== ", console, re.S)
    output, status, messages = found.groups()
    assert int(status) == expected_status, messages
    return output, messages


def test_the_kernel_is_the_one_asked_for(console, series):
    assert part(console, "kernel")[0].startswith(f"{series}.")


def test_the_verifier_accepts_what_clang_19_builds(console):
    assert "the BPF program loads" in part(console, "clang")[0]


def test_the_verifier_accepts_the_largest_limits(console):
    part(console, "largest")


def test_only_the_stricter_lockdown_is_an_obstacle(console):
    part(console, "integrity")
    refusal = r"kernel lockdown forbids .+; boot with lockdown=integrity.*\n"
    assert re.fullmatch(f"jitprof: {refusal}", part(console, "locked", 1)[1])
    assert re.match(f"PROBLEM +kernel +{refusal}", part(console, "doctor", 1)[0])


@pytest.mark.parametrize("label, jit", [("service", "_outside"), ("container", "_inside")])
def test_labels_come_from_a_v1_hierarchy(console, label, jit):
    profile = Profile(*part(console, label))
    assert profile.count(jit) == profile.count("_(in|out)side") > 0
    assert profile.count(jit) == Profile(*part(console, "all")).count(jit)


@pytest.mark.parametrize("name, sees_outside", [("pid", False), ("all", True), ("cgroup", False)])
def test_stacks_are_whole_and_rightly_named(console, name, sees_outside):
    profile = Profile(*part(console, name))
    Score(profile, least=30).check(right=0.99)
    assert profile.count(";_start;.*_inside") > 0 == profile.count(r"^;testjit;\[truncated\]")
    assert (profile.count("_outside") > 0) == sees_outside
    assert profile.count("^;swapper") == 0


def test_pages_that_numa_balancing_hides_are_read(console):
    assert Profile(*part(console, "balanced")).share(COLD_CHAIN, among="first_leaf") >= 0.99


def test_swapped_pages_are_brought_back(console):
    profile = Profile(*part(console, "swapped"))
    assert profile.share(COLD_CHAIN, among="first_leaf") >= 0.8
    # The first sample cannot be whole, and must say so. It may fall before the leaf is called.
    cut = r"\[truncated\];(descend;)*work;"
    assert profile.count(cut) > 0
    assert profile.count(f"{cut}first_leaf;") + profile.count(COLD_CHAIN) == profile.count(
        "first_leaf")


def test_the_verifier_accepts_the_guard_against_a_deadlock(console):
    profile = Profile(*part(console, "guarded"))
    assert profile.count(";_start;.*_inside") > 0 == profile.count(r";_start;.*_\[k\]")


@pytest.mark.parametrize("name", ["added", "back"])
def test_a_cpu_that_comes_online_is_sampled(console, name):
    profile = Profile(*part(console, name))
    # The test JIT runs on no other CPU. Its stacks need that CPU's events as well as its ticks.
    assert profile.count("^;testjit;_start;.*;main;") > 0, profile
    assert "a CPU came online" in profile.messages


def test_kernel_memory_does_not_follow_the_possible_cpus(console):
    assert 0 < sum(map(int, re.findall(r"\d+", part(console, "memory")[0]))) < 12 << 20


def test_the_loading_and_freeing_of_modules_is_watched(console):
    assert {"module_load", "module_free"} <= set(part(console, "tracepoints")[0].split())


def test_throttled_samples_count_as_dropped(console):
    messages = part(console, "throttled")[1]
    throttled = int(re.search(r"paused sampling, which dropped about (\d+) samples", messages)[1])
    samples, dropped = map(int, re.search(r"(\d+) samples in .* (\d+) dropped", messages).groups())
    assert 0 < throttled == dropped and samples + dropped < 1200


def test_waiting_threads_add_up_to_the_elapsed_time(console):
    profile = Profile(*part(console, "wall"))
    assert profile.count(r";parked/.*;parked;.*_\[k\];\[sleeping\];") == pytest.approx(147, abs=12)
    assert profile.count(";spinning/") == pytest.approx(2 * 147, rel=0.15)
    assert profile.count(r";spinning;.*\[runnable\]") > 100
