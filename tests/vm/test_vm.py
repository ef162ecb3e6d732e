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
    arguments = f"console=ttyS0 quiet panic=-1 capabilities={service_capabilities()}"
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
