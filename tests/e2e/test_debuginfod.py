"""Symbols from the servers in DEBUGINFOD_URLS. Each test has a network of its own: loopback."""

import ctypes
import fcntl
import http.server
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import threading
import urllib.request
from pathlib import Path

import pytest

from harness import BUILT, NOBODY, PATIENCE, await_true, line_of, program

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
PORT = 8002
URL = f"http://127.0.0.1:{PORT}"
CHAIN = ";main;outer;$"


@pytest.fixture(autouse=True)
def own_network(lab):
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outside:
        assert libc.unshare(CLONE_NEWNET) == 0
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        yield
        assert libc.setns(outside.fileno(), 0) == 0


@pytest.fixture
def bare(lab):
    """A stripped program that is running. Its debug file is in the folder `served`."""
    (lab.folder / "served").mkdir()
    for flags in (["--only-keep-debug", "--decompress-debug-sections", "served/debug"],
                  ["--strip-all", "bare"]):
        subprocess.run([program("objcopy"), *flags[:-1], BUILT / "inlined", flags[-1]],
                       cwd=lab.folder, check=True)
    return lab.start(lab.folder / "bare")


def build_id(path):
    notes = subprocess.run([program("readelf"), "-n", path], text=True, capture_output=True).stdout
    return re.search(r"Build ID: (\w+)", notes)[1]


def asking(lab, **more):
    return {"DEBUGINFOD_URLS": URL, "DEBUGINFOD_CACHE_PATH": str(lab.folder / "cache"),
            "no_proxy": "*", **more}


def start_debuginfod(lab):
    lab.spawn(program("debuginfod"), "-p", PORT, "-d", ":memory:", "-F", "served",
              stderr=subprocess.DEVNULL)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def has(path):
        try:
            return opener.open(f"{URL}/buildid/{build_id(path)}/debuginfo").read()
        except OSError:
            return False
    await_true(lambda: all(map(has, (lab.folder / "served").iterdir())))


@pytest.fixture
def held_server(lab, bare):
    """Has only the program's debug file, and sends that once `release` is set."""
    wanted = build_id(BUILT / "inlined")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if wanted not in self.path:
                return self.send_error(404)
            server.asked.set()
            server.release.wait(PATIENCE)
            self.send_response(200)
            self.end_headers()
            self.wfile.write((lab.folder / "served/debug").read_bytes())

    with http.server.ThreadingHTTPServer(("127.0.0.1", PORT), Handler) as server:
        server.asked, server.release = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.release.set()
        server.shutdown()


def fetchers():
    """The processes that download, in this test's network."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        try:
            if ((path / "comm").read_text() == "jitprof-fetch\n" and
                    os.readlink(path / "ns/net") == os.readlink("/proc/thread-self/ns/net")):
                found.append(path)
        except OSError:
            pass
    return found


def test_names_and_lines_come_from_debuginfod(lab, bare):
    # Distributions move what debug files share to a supplement, which is a download of its own.
    shutil.copy(lab.folder / "served/debug", lab.folder / "twin")
    subprocess.run([program("dwz"), "-m", "served/shared", "-M", "/nowhere/shared", "served/debug",
                    "twin"], cwd=lab.folder, check=True)
    start_debuginfod(lab)
    chain = "".join(rf";{name} \(inlined.c:{line_of('inlined.c', 'in ' + name)}\)"
                    for name in ("main", "outer", "inner"))
    assert lab.profile(bare, 200, "--lines", env=asking(lab)).share(chain) > 0.95
    profile = lab.launch("./bare", feed="200\n", env=asking(lab))
    assert profile.share(CHAIN) > 0.9 and profile.count(r"\[bare\];outer") == 0


def test_samples_from_before_the_download_are_named(lab, bare, held_server):
    recording = lab.attach(bare.pid, env=asking(lab))
    bare.work(200)
    assert held_server.asked.wait(PATIENCE)
    os.kill(bare.pid, signal.SIGSTOP)
    held_server.release.set()
    await_true(lambda: list(lab.folder.glob(f"cache/{build_id(BUILT / 'inlined')}/debuginfo")))
    profile = recording.stop()
    assert profile.share(CHAIN) > 0.95
    assert "samples lack" not in profile.messages


def test_a_silent_server_costs_only_the_names(lab, bare, held_server):
    recording = lab.attach(bare.pid, env=asking(lab))
    bare.work(200)
    assert held_server.asked.wait(PATIENCE)
    os.kill(bare.pid, signal.SIGSTOP)
    profile = recording.stop()
    assert profile.share(r";\[bare\];\[bare\];$") > 0.95
    wanted = build_id(BUILT / "inlined")
    lost = re.search(r"(\d+) samples lack native names or lines, because the symbols of \S+/bare "
                     rf"had not .* debuginfo {wanted}\n", profile.messages)
    assert int(lost[1]) == profile.count(r"\[bare\]")
    await_true(lambda: not fetchers())
    # An empty file would tell the next run, and GDB, that there is nothing to download.
    assert not list(lab.folder.glob(f"cache/{wanted}/*"))


def test_a_cache_that_cannot_be_made_is_not_blamed_on_the_server(lab, bare):
    profile = lab.profile(bare, 50, env=asking(lab, DEBUGINFOD_CACHE_PATH="/proc/none/cache"))
    assert "set DEBUGINFOD_CACHE_PATH" in profile.messages and "no server" not in profile.messages


def test_the_download_is_done_as_whoever_ran_sudo(lab, bare, held_server):
    held_server.release.set()
    recording = lab.attach(bare.pid, env=asking(lab, SUDO_UID=str(NOBODY), SUDO_GID=str(NOBODY)))
    bare.work(200)
    assert held_server.asked.wait(PATIENCE)
    [fetcher] = fetchers()
    assert re.search(r"CapPrm:\s+0+\n", (fetcher / "status").read_text())
    assert "libcurl" not in Path(f"/proc/{recording.pid}/maps").read_text()
    assert recording.stop().share(CHAIN) > 0.95
    assert {path.stat().st_uid for path in lab.folder.glob("cache/**/*")} == {NOBODY}


def test_another_programs_file_is_refused(lab, bare, held_server):
    shutil.copy(BUILT / "native", lab.folder / "served/debug")
    held_server.release.set()
    profile = lab.profile(bare, 200, env=asking(lab))
    assert profile.share(r";\[bare\];\[bare\];$") > 0.95
    assert "bare is not its debug file" in profile.messages


def test_the_network_is_used_only_when_asked_for(lab, bare):
    def counters():
        return [Path("/proc/thread-self/net", name).read_text() for name in ("snmp", "snmp6")
                if Path("/proc/thread-self/net", name).exists()]

    before = counters()
    for env in ({}, {"DEBUGINFOD_URLS": " "}):
        recording = lab.attach(bare.pid, "--lines", env=env)
        bare.work(50)
        assert not fetchers()
        assert recording.stop().count(r"\[bare\]")
    assert counters() == before
    assert lab.profile(bare, 50, env=asking(lab)).messages.count("cannot download symbols") == 1
    assert counters() != before
