"""Keeping what a recording saw, and running jitprof on it again with no root and no runtime.

tests/replay has the two programs, and the layout of their records. A recording's file has those
records, and more of the same form for the files that were read.
"""

import lzma
import os
import re
import signal
import struct
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from harness import PATIENCE, ROOT, Profile, Recording, check_no_crash

START, STOP, BATCH, SAMPLE, EVENT, MEMORY, KERNEL_NAME, FILE_READ, CLOCKS, LOG_BYTES = range(10)
# The first has a path, and a size as its `first`. The second has bytes of that file, and an offset.
FILE, FILE_BYTES, LINK = range(100, 103)
HEAD = struct.Struct("<IIQQ")
EVENT_FIELDS = struct.Struct("<11Q")
EVENT_PID, EVENT_INODE = 3, 8
TOOLS = Path(os.environ.get("JITPROF_REPLAY_TOOLS", ROOT / "build/sanitized"))
# Only these frames are compared, so a small recording need hold no symbols.
SHOWN = ("--hide-native", "--lines", "--tiers")


def parse(data):
    at = 0
    while at < len(data):
        kind, size, first, second = HEAD.unpack_from(data, at)
        at += HEAD.size
        yield kind, first, second, data[at:at + size]
        at += size + -size % 8


def serialise(records):
    return b"".join(HEAD.pack(kind, len(data), first, second) + data + bytes(-len(data) % 8)
                    for kind, first, second, data in records)


def merge(ranges):
    merged = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged


def describe_process(pid):
    """Its environment and its cgroup are the machine's, and are left out."""
    for name in ("status", "stat", "maps", "cmdline"):
        text = Path(f"/proc/{pid}/{name}").read_bytes()
        yield FILE, len(text), 0, f"/proc/{pid}/{name}".encode()
        yield FILE_BYTES, 0, 0, text
    yield LINK, 0, 0, f"/proc/{pid}/exe\0{os.readlink(f'/proc/{pid}/exe')}".encode()


def copy_files(reads):
    for path, ranges in reads.items():
        if os.path.isfile(path) and not path.startswith((b"/proc/", b"/sys/")):
            yield FILE, os.path.getsize(path), 0, b"/root" + path
            with open(path, "rb") as file:
                for start, end in merge(ranges):
                    yield FILE_BYTES, start, 0, os.pread(file.fileno(), end - start, start)


def record(lab, pids, work, *options, block=4096):
    """Returns the records of what jitprof sees of the processes while `work` is called."""
    path, reads = lab.folder / "records", defaultdict(list)
    now = time.monotonic_ns()
    kept = [(CLOCKS, time.time_ns() - now, time.clock_gettime_ns(time.CLOCK_BOOTTIME) - now, b""),
            *(record for pid in pids for record in describe_process(pid))]
    recorder = Recording(lab.spawn(
        TOOLS / "recorder", "-p", ",".join(map(str, pids)), "-o", "recorded.folded", *options,
        stderr=subprocess.PIPE, env={"RECORDING": str(path), "RECORDING_BLOCK": str(block)}))
    work()
    recorder.stop(signal.SIGINT)
    for kind, first, second, data in parse(path.read_bytes()):
        if kind == FILE_READ:
            reads[data].append((first, first + second))
        elif kind != EVENT or EVENT_FIELDS.unpack_from(data)[EVENT_PID] in pids:
            kept.append((kind, first, second, data))
    logs = {data.partition(b"\0")[0] for kind, _, _, data in kept if kind == LOG_BYTES}
    return [*kept, *copy_files(reads), *((FILE, 0, 0, b"/root" + path) for path in logs)]


def save(records, path):
    path.write_bytes(lzma.compress(serialise(records), preset=9 | lzma.PRESET_EXTREME))


def load(path):
    return list(parse(lzma.decompress(path.read_bytes())))


class Replay:
    """A recording, unpacked into a folder that stands in for /proc and for the root directory."""

    def __init__(self, folder, records):
        self.folder = folder
        self.write_files(records)
        self.pids = [int(path.name) for path in folder.glob("proc/*")]
        for pid in self.pids:
            self.adapt_process(pid)
        (folder / "records").write_bytes(serialise(
            (kind, first, second, self.adapt_event(data) if kind == EVENT else data)
            for kind, first, second, data in records if kind < FILE))
        start, stop = (min(first for kind, first, *_ in records if kind == wanted)
                       for wanted in (START, STOP))
        last_batch = min(first for kind, first, *_ in records if kind == BATCH and first >= stop)
        self.milliseconds = (last_batch - start) // 10**6 + 1

    def write_files(self, records):
        for kind, first, _, data in records:
            if kind == FILE:
                path = Path(f"{self.folder}{os.fsdecode(data)}")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(b"")
                os.truncate(path, first)
            elif kind == FILE_BYTES:
                with open(path, "r+b") as file:
                    os.pwrite(file.fileno(), data, first)
            elif kind == LINK:
                link, target = os.fsdecode(data).split("\0")
                os.symlink(f"{self.folder}/root{target}", f"{self.folder}{link}")

    def inode(self, path, otherwise):
        copy = Path(f"{self.folder}/root{path}")
        return copy.stat().st_ino if copy.is_file() else otherwise

    def adapt_process(self, pid):
        """Its files have new numbers, it is this user's, and the vDSO is not this kernel's."""
        proc = self.folder / f"proc/{pid}"
        maps = re.sub(r" (\d+) +(/.*)", lambda line: f" {self.inode(line[2], line[1])} {line[2]}",
                      (proc / "maps").read_text())
        (proc / "maps").write_text(maps.replace("[vdso]", ""))
        status = (proc / "status").read_text()
        for key, value in (("Uid", f"\t{os.getuid()}" * 4), ("Gid", f"\t{os.getgid()}" * 4),
                           ("Groups", "\t" + " ".join(map(str, os.getgroups())))):
            status = re.sub(f"\n{key}:.*", f"\n{key}:{value}", status)
        (proc / "status").write_text(status)
        (proc / "mem").write_text(str(pid))
        (proc / "mountinfo").symlink_to("/proc/self/mountinfo")
        (proc / "root").symlink_to(self.folder / "root")

    def adapt_event(self, data):
        fields, path = list(EVENT_FIELDS.unpack_from(data)), data[EVENT_FIELDS.size:]
        fields[EVENT_INODE] = self.inode(os.fsdecode(path[:-1]), fields[EVENT_INODE])
        return EVENT_FIELDS.pack(*fields) + path

    def command(self, *options):
        return ["env", f"REPLAY={self.folder}", TOOLS / "replayer", "--no-enable", "-p",
                ",".join(map(str, self.pids)), "-d", f"{self.milliseconds}ms", *options]

    def run(self, *options):
        result = subprocess.run(self.command(*options), capture_output=True, text=True,
                                timeout=PATIENCE)
        check_no_crash(result.returncode, result.stderr)
        assert result.returncode == 0, result.stderr
        return Profile(result.stdout, result.stderr)
