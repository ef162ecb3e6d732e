"""What jitprof writes, and what it has a runtime write, is closed to other users."""

import os
import re
import shutil
import stat
from pathlib import Path

import pytest

from harness import BUILT, JITPROF, NOBODY, PATIENCE, ROOT, SOURCES, await_true, program, run
from pyroscope import Pyroscope
from windows import window_files

pytestmark = pytest.mark.usefixtures("resting")
SUDO_USER = 1234
UNDER_SUDO = {"SUDO_UID": str(SUDO_USER), "SUDO_GID": str(SUDO_USER), "no_proxy": "127.0.0.1"}


def rights(path):
    status = path.stat()
    return oct(stat.S_IMODE(status.st_mode)), status.st_uid, status.st_gid


def record(lab, *arguments):
    return run("-p", os.getpid(), "-d", 0.01, *arguments, cwd=lab.folder, umask=0o022,
               env={**os.environ, **UNDER_SUDO})


def test_outputs_are_for_the_user_who_ran_sudo_alone(lab):
    (lab.folder / "old.html").touch(0o644)
    result = record(lab, "-o", "old.html", "-o", "new.pb.gz", "-f", "speedscope", "-o", "/dev/full")
    rescued = Path(re.search(r"saved the samples in (\S+) instead", result.stderr)[1])
    found = {rights(path) for path in (lab.folder / "old.html", lab.folder / "new.pb.gz", rescued)}
    rescued.unlink()
    assert found == {("0o600", SUDO_USER, SUDO_USER)}


def test_windows_are_private_and_metrics_are_not(lab):
    server = Pyroscope()
    workload = lab.start(BUILT / "testjit")
    recording = lab.attach(workload.pid, "--out-dir", "new/windows", "--interval", 0.1,
                           "--metrics-file", "metrics", "--push", server.url, env=UNDER_SUDO,
                           umask=0o022)
    workload.work(50)
    windows = lab.folder / "new/windows"
    await_true(lambda: list(windows.glob(".*.unsent")) and window_files(windows))
    recording.process.kill()
    recording.process.wait()
    server.server_close()
    assert rights(windows) == rights(windows.parent) == ("0o700", SUDO_USER, SUDO_USER)
    files = [*windows.glob(".*.unsent"), *window_files(windows)]
    assert set(map(rights, files)) == {("0o600", SUDO_USER, SUDO_USER)}
    assert rights(lab.folder / "metrics")[0] == "0o644"


def test_a_directory_like_the_services_shares_its_windows_with_its_group(lab):
    unit = (ROOT / "packaging/jitprof.service").read_text()
    services = int(re.search(r"^StateDirectoryMode=(\d+)", unit, re.M)[1], 8)
    for mode, expected in ((services, ("0o640", SUDO_USER, NOBODY)),
                           (0o755, ("0o600", SUDO_USER, SUDO_USER))):
        windows = lab.folder / oct(mode)
        windows.mkdir()
        windows.chmod(mode)
        os.chown(windows, 0, NOBODY)
        assert record(lab, "--out-dir", windows).returncode == 0
        assert set(map(rights, window_files(windows))) == {expected}


@pytest.mark.parametrize("flags, mode", [(["--perf-prof"], "0o644"), ([], "0o600")])
def test_a_dump_is_closed_to_others_unless_the_user_asked_for_it(lab, flags, mode):
    for name in ("control.js", "kinds.js"):
        shutil.copy(SOURCES / name, lab.folder)
    launched = lab.start(JITPROF, "--only-dumps", "--interval", 0.1, "--out-dir", "windows", "--",
                         program("node"), *flags, "kinds.js", umask=0o022)
    # Further windows show that jitprof has been round its loop since.
    seen = len(window_files(lab.folder / "windows"))
    await_true(lambda: len(window_files(lab.folder / "windows")) > seen + 3)
    [dump] = lab.folder.glob("jit-*.dump")
    found = rights(dump)[0]
    launched.process.communicate(timeout=PATIENCE)
    assert found == mode


def test_a_log_in_our_folder_is_private_before_we_have_found_it(lab):
    script = 'umask 0; cd "$JITDUMPDIR" && touch log && stat -c %a log'
    assert lab.launch("sh", "-c", script, options=["--only-dumps"]).stdout == "600\n"
