"""An arm64 machine under QEMU, which runs shell scripts. tests/arm64/init is its other half."""

import base64
import gzip
import os
import re
import select
import shlex
import subprocess

from harness import PATIENCE, ROOT, Profile, program

BUILD = ROOT / "build/arm64"
# The guest's clock counts instructions, so a sample can fall on any of them, and this machine's
# load changes no result.
FLAGS = "-M virt -icount shift=2 -nodefaults -nic none -display none -serial stdio -no-reboot"
# Graviton 2's core. The other is twice as slow, even with a cheap cipher for its signatures.
PLAIN_CPU = "neoverse-n1"
SIGNING_CPU = "max,pauth-impdef=on,sve=off,sme=off"
# Only a hang takes this long, even under emulation.
SLOW_PATIENCE = 5 * PATIENCE


class Guest:
    def __init__(self, image, series="6.1", cpu=PLAIN_CPU):
        self.process = subprocess.Popen(
            [program("qemu-system-aarch64"), *FLAGS.split(), "-cpu", cpu, "-m", "2048",
             "-kernel", BUILD / f"guest/vmlinuz-{series}", "-initrd", BUILD / f"guest/{image}.cpio",
             "-append", "console=ttyAMA0 loglevel=1 panic=-1 cryptomgr.notests"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.read_reply()

    def read_reply(self):
        fd, text = self.process.stdout.fileno(), b""
        while not text.endswith(b"== end\n"):
            assert select.select([fd], [], [], SLOW_PATIENCE)[0], text[-2000:]
            more = os.read(fd, 1 << 16)
            assert more, text[-2000:]
            text += more
        return text.decode()

    def run(self, script):
        """Returns what the script wrote to stdout and to stderr. It must succeed."""
        self.process.stdin.write(base64.b64encode(script.encode()) + b"\n")
        status, *files = re.search(r"== status (\d+)\n(.*)\n(.*)\n", self.read_reply()).groups()
        output, messages = (gzip.decompress(base64.b64decode(file)).decode() for file in files)
        assert status == "0", messages
        return output, messages

    def profile(self, command, milliseconds, *options, warm_up=0):
        """Starts a workload, and samples that much of its CPU time."""
        steps = [f"start {command}", *[f"work {warm_up}"] * bool(warm_up),
                 f"profile {milliseconds} -F 997 {shlex.join(map(str, options))}"]
        return Profile(*self.run("\n".join(steps)))

    def launch(self, command):
        slowed = shlex.quote(f"renice -n 19 -p $$ && exec {command}")
        return Profile(*self.run(f"jitprof -F 997 -o out.folded -- sh -c {slowed}; cat out.folded"))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate()
