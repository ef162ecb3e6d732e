"""What the kernel lets BPF read, and when the reader gets to see it."""

import os
import re
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILT, JITPROF, SOURCES, program
from jvm import compile_java
from windows import await_more

pytestmark = pytest.mark.usefixtures("resting")

IN_KERNEL = r"_\[k\];$"
WARNING = "inside this kernel get no callers in user code"


def as_old_kernel():
    """jitprof takes a kernel that calls itself 2.6 to be one on which a read can deadlock."""
    return [program("setarch"), "--uname-2.6"]


def test_where_a_read_can_deadlock_ticks_in_the_kernel_read_nothing(lab):
    profile = lab.profile(lab.start(BUILT / "native", "in_kernel"), 300, wrapper=as_old_kernel())
    assert profile.share(r"^;native;\[truncated\];[^;]+;([^;]+_\[k\];)+$", among=IN_KERNEL) == 1
    assert profile.messages.count(WARNING) == 1
    whole = float(re.search(r"([\d.]+)% (of stacks )?whole", profile.messages)[1])
    assert whole == pytest.approx(100 * profile.whole(), abs=0.1)


@pytest.mark.parametrize("command, chain", [
    ([BUILT / "native", "plain"], ";_start;.*;main;plain;middle;leaf;$"),
    ([sys.executable, SOURCES / "hot.py"], ";_start;.*;serve hot.py.*;middle hot.py.*;leaf hot.py"),
    (["php", SOURCES / "chains.php", "patterns"], ";_start;.*;serve control.php"),
], ids=["native", "python", "php"])
def test_where_a_read_can_deadlock_ticks_in_user_code_are_whole(lab, command, chain):
    profile = lab.profile(lab.start(program(command[0]), *command[1:]), 300,
                          wrapper=as_old_kernel())
    assert profile.share(chain, among=r"(?<!_\[k\]);$") >= 0.98
    assert profile.count(IN_KERNEL, "_start|serve") == 0


def test_doctor_tells_of_a_kernel_where_a_read_can_deadlock(lab):
    findings = subprocess.check_output([*as_old_kernel(), JITPROF, "doctor"], text=True)
    assert re.search(f"note +kernel +.*{WARNING}.*; upgrade to", findings)


def test_hidden_pages_of_a_stack_are_read_as_of_the_sample(lab):
    profile = lab.profile(lab.start(BUILT / "cold-pages", "hidden"), 400)
    if profile.count("first_caller.*second_leaf|second_caller.*first_leaf"):
        pytest.fail(f"some stacks are mixed: {profile}")
    assert profile.share(r";_start;.*;main;(\w+)_caller;(descend;){32}work;\1_leaf;",
                         among="_leaf;") == 1


@pytest.mark.parametrize("is_late", [False, True], ids=["named_before", "named_after"])
def test_a_bpf_program_does_not_get_the_name_of_another_at_its_address(lab, is_late):
    workload = lab.start(BUILT / "reloading-bpf")
    # The kernel's records of such programs have another size for each profiler that listens.
    lab.attach(workload.pid)
    recording = lab.attach(workload.pid, "--interval", 0.1, "--metrics-file", "metrics", "-o", "-")
    lab.attach(workload.pid)
    if is_late:
        os.kill(recording.pid, signal.SIGSTOP)
    workload.work(200)
    if not is_late:
        await_more(lab.folder / "metrics", more=2)
    workload.work(200)
    if is_late:
        os.kill(recording.pid, signal.SIGCONT)
        # Other processes may have filled the buffers of events, which costs the names so far.
        await_more(lab.folder / "metrics", more=2)
        workload.work(200)
    profile = recording.stop()
    if profile.count(r"with_first;.*bpf_prog_\w+_second|with_second;.*bpf_prog_\w+_first"):
        pytest.fail(f"some names are wrong: {profile}")
    assert profile.count(r"with_second;.*bpf_prog_\w+_second") > 20
    assert is_late or profile.count(r"with_first;.*bpf_prog_\w+_first") > 20


def bpf_instructions():
    """The opcode and the immediate of each, from the object inside the program."""
    program_bytes = Path(JITPROF).read_bytes()
    image = program_bytes[re.search(b"\x7fELF.{14}\xf7\0", program_bytes, re.S).start():]
    table, count = struct.unpack_from("<Q12xH", image, 40)
    for header in range(table, table + 64 * count, 64):
        flags, start, size = struct.unpack_from("<8xQ8xQQ", image, header)
        if flags & 4:  # SHF_EXECINSTR
            yield from struct.iter_unpack("<B3xi", image[start:start + size])


def test_the_only_atomic_instruction_is_the_one_that_arm64_has_before_linux_5_18():
    atomic_add = 0
    assert {operation for opcode, operation in bpf_instructions()
            if opcode in (0xc3, 0xcb, 0xd3, 0xdb)} == {atomic_add}


@pytest.mark.parametrize("frequency", [199, 2], ids=["end", "start"])
def test_wall_ticks_count_up_to_an_end_that_passed_while_jitprof_was_stopped(lab, frequency):
    """At the lower rate, it is stopped before its first tick."""
    threads = lab.start(BUILT / "threads", "parked=3")
    recording = lab.attach(threads.pid, "--off-cpu", "-F", frequency, "-d", 1)
    os.kill(recording.pid, signal.SIGSTOP)
    lab.start("sh", "-c", "sleep 1.7; echo ready")
    os.kill(recording.pid, signal.SIGCONT)
    counts = re.search(r"(\d+) samples in .* (\d+) dropped", recording.wait().messages).groups()
    assert sum(map(int, counts)) == pytest.approx(4 * frequency, abs=4)


def test_a_waiting_jvm_thread_is_read_before_its_class_is_unloaded(lab):
    compile_java(lab.folder, SOURCES / "waiting/Unloading.java")
    jvm = lab.start(program("java"), "-Xmx64m", "-XX:+UseSerialGC", "Unloading")
    profile = lab.profile(jvm, 50, "--off-cpu", "-F", 199)
    assert profile.share(r";Unloading\$Job\.run_", among="JavaMain.*Unsafe_Park") > 0.7
