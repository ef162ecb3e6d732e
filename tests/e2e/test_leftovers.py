"""Removing what a launched command's runtimes wrote because of us, at no cost to the recording."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import fuse
from harness import (JITPROF, NOBODY, PATIENCE, await_true, is_asleep, open_files, program,
                     read_until)

pytestmark = pytest.mark.usefixtures("own_tmp")
WAIT = "console.log('ready'); process.stdin.resume()"


def start(lab, *command, **options):
    return lab.start(JITPROF, "--only-dumps", "-o", "out.folded", "--", *command, **options)


def finish(launched):
    launched.process.stdin.close()
    assert launched.process.wait(PATIENCE) == 0


def await_opened(launched, text):
    """Until jitprof has one of the command's files open, and so has seen it running."""
    await_true(lambda: any(text in path for path in open_files(launched.pid)))


def written(lab, pattern="*-[0-9]*"):
    return sorted(path.name for path in lab.folder.rglob(pattern))


def test_the_log_of_a_worker_in_another_directory(lab):
    (lab.folder / "sub").mkdir()
    worker = "new (require('worker_threads').Worker)('', {eval: true})"
    launched = start(lab, program("node"), "-e",
                     f"process.chdir('sub'); {worker}.on('exit', () => {{ {WAIT} }})")
    assert list(lab.folder.glob("sub/isolate-*.log"))
    await_opened(launched, ".dump")
    await_true(lambda: is_asleep(launched.pid))
    finish(launched)
    assert not written(lab)


def test_the_log_of_a_program_whose_own_options_resemble_v8s(lab):
    launched = start(lab, program("node"), "-e", WAIT, "--", "--log-level=2", "--profile")
    assert written(lab, "isolate-*")
    finish(launched)
    assert not written(lab)


@pytest.mark.parametrize("flag, is_kept", [("", False), ("--prof", True)])
def test_the_log_of_a_child_that_was_gone_before_we_looked(lab, flag, is_kept):
    launched = start(lab, "sh", "-c", f"echo ready; read _; node {flag} -e 1; echo done")
    os.kill(launched.pid, signal.SIGSTOP)
    os.waitpid(launched.pid, os.WUNTRACED)
    launched.work(0)
    assert written(lab, "isolate-*")
    os.kill(launched.pid, signal.SIGCONT)
    finish(launched)
    assert bool(written(lab, "isolate-*")) == is_kept


def test_the_log_of_a_process_that_has_no_dump(lab):
    """As when it is killed between making the one and the other."""
    node = shutil.copy("/bin/sh", lab.folder / "node")
    finish(start(lab, node, "-c", "echo ready; : >isolate-0x1-$$-v8.log; read _; true"))
    assert not written(lab)


def test_the_files_of_a_child_that_outlives_the_command(lab):
    os.mkfifo(lab.folder / "fifo")
    launched = start(lab, "sh", "-c", f'node -e "{WAIT}" <fifo 2>&- & exec 3>fifo; read _; true',
                     stderr=subprocess.PIPE)
    with open(lab.folder / "fifo", "w"):
        finish(launched)
        [scratch] = re.findall(r"still running; remove (\S+),",
                               launched.process.stderr.read().decode())
        assert len(written(lab)) == 2
    await_true(lambda: not written(lab))
    shutil.rmtree(scratch)


def test_the_files_of_a_command_whose_jitprof_was_killed(lab):
    launched = start(lab, program("node"), "-e", WAIT)
    await_opened(launched, ".dump")
    launched.process.kill()
    launched.process.stdin.close()
    await_true(lambda: not written(lab))


def test_nothing_is_removed_that_the_command_could_not_remove(lab):
    (lab.folder / "sub").mkdir()
    (lab.folder / "sub").chmod(0o777)
    launched = start(lab, "env", "-C", "sub", program("node"), "-e", WAIT,
                     env={"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    (lab.folder / "sub").chmod(0o755)
    finish(launched)
    assert len(written(lab)) == 2


def test_a_directory_that_hangs_does_not_hold_up_the_exit(lab):
    """Not a real Node, whose own exit would wait to close its files there."""
    node = shutil.copy("/bin/sh", lab.folder / "node")
    with fuse.mounted(lab) as mount:
        # jitprof starts there too, so it knows the directory even if the command is gone too soon.
        launched = lab.start(*mount.enter, JITPROF, "--only-dumps", "-o", lab.folder / "out.folded",
                             "--", node, "-c", "echo ready; read _; true", stderr=subprocess.PIPE)
        await_opened(launched, str(node))
        mount.hang()
        messages = launched.process.communicate(timeout=PATIENCE)[1]
    assert launched.process.returncode == 0 and b"may be left" in messages


def test_a_runtime_with_no_environment_is_not_waited_for(lab):
    """Waiting for an environment to appear would take hundreds of naps."""
    python = shutil.copy("/bin/sh", lab.folder / "python3.12")
    launched = lab.start(JITPROF, "-d", 0.2, "-o", "out.folded", "--", "env", "-i", python, "-c",
                         "echo ready; read _; true", stderr=subprocess.PIPE)
    read_until(launched.process.stderr.fileno(), "wrote out.folded")
    status = Path(f"/proc/{launched.pid}/status").read_text()
    finish(launched)
    assert int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status)[1]) < 400
