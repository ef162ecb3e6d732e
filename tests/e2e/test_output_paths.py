"""No other user decides where root writes, or what it reads by a path that it was given."""

import os
import subprocess

import pytest

from harness import (BUILT, JITPROF, NOBODY, PATIENCE, Profile, as_nobody, assert_refused,
                     await_true, run)
from pyroscope import Pyroscope
from windows import plant_window, window_files

pytestmark = pytest.mark.usefixtures("resting")
STACKS = "app;main 1\n"
SUDO_USER = 1234
UNDER_SUDO = {**os.environ, "SUDO_UID": str(SUDO_USER), "SUDO_GID": str(SUDO_USER)}


@pytest.fixture
def place(lab):
    """Root's directory "vault", and another user's, "theirs"."""
    (lab.folder / "vault").mkdir(0o700)
    (lab.folder / "theirs").mkdir()
    os.chown(lab.folder / "theirs", NOBODY, NOBODY)
    return lab.folder


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = Pyroscope()
    server.open()
    yield server
    server.close()


def link(path, target, owner=NOBODY):
    path.symlink_to(target)
    os.lchown(path, owner, owner)


def open_fifo(path, owner):
    os.mkfifo(path)
    os.chown(path, owner, owner)
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK))


def report(place, output, **options):
    return run("report", "-", "-f", "folded", "-o", output, input=STACKS, cwd=place,
               env=UNDER_SUDO, **options)


def record(place, *arguments, env=None):
    return run("-p", os.getpid(), "-d", 0.01, *arguments, cwd=place,
               env={**os.environ, **UNDER_SUDO, "no_proxy": "127.0.0.1", **(env or {})})


@pytest.mark.parametrize("option, path", [
    ("-o", "theirs/link/out.svg"), ("-o", "ours/out.svg"), ("--metrics-file", "theirs/link/m"),
    ("--out-dir", "theirs/link"), ("--out-dir", "theirs/link/new/windows"),
])
def test_another_users_link_is_refused(place, option, path):
    link(place / "theirs/link", place / "vault")
    link(place / "ours", "theirs/link", owner=0)
    assert_refused(record(place, option, path), 1, f"'link' is a link of user {NOBODY}")
    assert os.listdir(place / "vault") == []


@pytest.mark.parametrize("owner", [0, SUDO_USER, NOBODY])
def test_only_our_own_fifos_get_the_profile(place, owner):
    with open_fifo(place / "fifo", owner) as reader:
        result = report(place, "fifo")
        assert reader.read() == ("" if owner == NOBODY else STACKS)
    if owner == NOBODY:
        assert_refused(result, 1, "'fifo' is a FIFO of user")


def test_a_hard_link_to_roots_fifo_is_refused(place):
    with open_fifo(place / "vault/control", 0) as reader:
        os.link(place / "vault/control", place / "theirs/out")
        assert_refused(report(place, "theirs/out"), 1, "hard link")
        assert reader.read() == ""


@pytest.mark.parametrize("tail", ["fd/0", "cwd/out", "task/{pid}/cwd/out"])
def test_links_in_another_users_process_are_refused(lab, place, tail):
    (place / "vault/precious").write_text("untouched")
    with (place / "vault/precious").open() as held:
        other = lab.start(*as_nobody("sh", "-c", "echo ready; exec sleep 600"), stdin=held,
                          cwd=place / "vault")
    result = report(place, f"/proc/{other.pid}/" + tail.format(pid=other.pid))
    assert_refused(result, 1, f"a process of user {NOBODY}")
    assert [path.read_text() for path in (place / "vault").iterdir()] == ["untouched"]


def test_our_own_links_and_descriptors_work(place):
    link(place / "theirs/by-root", "../vault", owner=0)
    link(place / "by-user", place / "theirs/by-root", owner=SUDO_USER)
    link(place / "loop", "loop", owner=0)
    assert report(place, "by-user/../vault//out").returncode == 0
    assert (place / "vault/out").read_text() == STACKS
    assert_refused(report(place, "loop/out"), 1, "Too many levels")
    assert report(place, "/dev/stdout").stdout == STACKS
    with (place / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        report(place, f"/proc/{os.getpid()}/fd/{log.fileno()}")
    assert (place / "log").read_text() == "earlier\n" + STACKS
    assert subprocess.run(["bash", "-c", '"$0" report - -o >(cat)', JITPROF], input=STACKS,
                          capture_output=True, text=True, timeout=PATIENCE).stdout == STACKS


def test_a_link_at_the_end_is_replaced_and_a_later_swap_changes_nothing(lab, place):
    (place / "theirs/sub").mkdir()
    link(place / "theirs/sub/out.folded", place / "vault/out")
    native = lab.start(BUILT / "native", "plain")
    recording = lab.attach(native.pid, "-o", "theirs/sub/out.folded", "--out-dir", "theirs/sub")
    (place / "theirs/sub").rename(place / "theirs/moved")
    link(place / "theirs/sub", place / "vault")
    native.work(50)
    recording.stop()
    assert os.listdir(place / "vault") == [] and window_files(place / "theirs/moved")
    assert Profile((place / "theirs/moved/out.folded").read_text()).total


@pytest.mark.parametrize("plant, cause", [
    (link, "a link of"), (lambda path, target: os.link(target, path), "hard link"),
    (lambda path, _: (path.touch(), os.chown(path, 4321, 4321)), "a file of user 4321"),
])
def test_planted_credentials_are_not_read(place, server, plant, cause):
    (place / "vault/secrets").write_text("JITPROF_PUSH_TOKEN=s3cret\n")
    plant(place / "theirs/file", place / "vault/secrets")
    assert_refused(record(place, "--push", server.url, "--push-credentials", "theirs/file"), 1,
                   cause)
    assert_refused(record(place, "--push", server.url,
                          env={"JITPROF_PUSH_CA_FILE": "theirs/file"}), 1, cause)


def test_credentials_are_never_cut_short(place, server):
    (place / "secrets").write_text("#" * 70000 + "\nJITPROF_PUSH_TOKEN=s3cret\n")
    assert_refused(record(place, "--push", server.url, "--push-credentials", "secrets"), 1, "limit")


def test_hard_links_in_a_backlog_neither_leak_nor_change_a_file(lab, place, server):
    private = plant_window(place / "vault", -90, [({"comm": "x", "service_name": "a"}, "f", 1)])
    os.link(private, place / "theirs" / private.name)
    (place / f"theirs/.{private.name}.unsent").touch()
    honest = plant_window(place / "theirs", -60, [({"comm": "x", "service_name": "b"}, "f", 1)])
    (place / "vault/precious").touch()
    os.link(place / "vault/precious", place / f"theirs/.{honest.name}.unsent")
    recording = lab.attach(os.getpid(), "--push", server.url, "--out-dir", "theirs")
    await_true(lambda: server.accepted)
    assert server.accepted[0].service == "b" and "hard link" in recording.stop().messages
    assert (place / "vault/precious").stat().st_size == 0
