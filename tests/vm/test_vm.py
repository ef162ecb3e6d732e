"""The test JIT on Debian's own kernel, under QEMU. tests/vm/init says what the guest does."""

import re
import subprocess

import pytest

from harness import PATIENCE, ROOT, Profile, Score, program
from machine import service_capabilities

IMAGE = ROOT / "build/vm"


@pytest.fixture(scope="module")
def console():
    flags = "-accel tcg -m 512 -nodefaults -nic none -display none -serial stdio -no-reboot".split()
    flags += ["-smp", "2,maxcpus=64"]
    arguments = f"console=ttyS0 quiet panic=-1 maxcpus=1 capabilities={service_capabilities()}"
    text = subprocess.run([program("qemu-system-x86_64"), *flags, "-kernel", IMAGE / "vmlinuz",
                           "-initrd", IMAGE / "initramfs", "-append", arguments],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          timeout=2 * PATIENCE, check=True).stdout
    assert "== end" in text, text
    return text


def part(console, name):
    found = re.search(rf"== {name}\n(.*?)== status (\d+)\n(.*?)== ", console, re.S)
    output, status, messages = found.groups()
    assert status == "0", messages
    return output, messages


def test_the_kernel_is_debian_12s(console):
    assert part(console, "kernel")[0].startswith("6.1.")


@pytest.mark.parametrize("name, sees_outside", [("pid", False), ("all", True), ("cgroup", False)])
def test_stacks_are_whole_and_rightly_named(console, name, sees_outside):
    profile = Profile(*part(console, name))
    Score(profile, least=30).check(right=0.99)
    assert profile.count(";_start;.*_inside") > 0 == profile.count(r"^;testjit;\[truncated\]")
    assert (profile.count("_outside") > 0) == sees_outside
    assert profile.count("^;swapper") == 0


@pytest.mark.parametrize("name", ["added", "back"])
def test_a_cpu_that_comes_online_is_sampled(console, name):
    profile = Profile(*part(console, name))
    # The test JIT runs on no other CPU. Its stacks need that CPU's events as well as its ticks.
    assert profile.count("^;testjit;_start;.*;main;") > 0, profile
    assert "a CPU came online" in profile.messages


def test_kernel_memory_does_not_follow_the_possible_cpus(console):
    assert 0 < sum(map(int, re.findall(r"\d+", part(console, "memory")[0]))) < 12 << 20


def test_throttled_samples_count_as_dropped(console):
    messages = part(console, "throttled")[1]
    throttled = int(re.search(r"paused sampling, which dropped about (\d+) samples", messages)[1])
    samples, dropped = map(int, re.search(r"(\d+) samples in .* (\d+) dropped", messages).groups())
    assert 0 < throttled == dropped and samples + dropped < 1200


def test_waiting_threads_add_up_to_the_elapsed_time(console):
    profile = Profile(*part(console, "wall"))
    assert profile.count(r";parked/.*;parked;.*_\[k\];\[sleeping\];") == pytest.approx(147, abs=4)
    assert profile.count(";spinning/") == pytest.approx(2 * 147, rel=0.15)
    assert profile.count(r";spinning;.*\[runnable\]") > 100
