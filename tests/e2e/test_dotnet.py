""".NET, running with no flags."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import (annotate, compile_dotnet, files_in_tmp, in_container, only_child, open_files,
                     optional_runtime, runtime)

HOT = r"^;dotnet;hot/\d+;"
CHAIN = r";P\.Work\(\)_\[j\];P\.Middle\(\)_\[j\];P\.Leaf\(int32\)_\[j\];"


@pytest.fixture(scope="session", params=[8, 9, 10])
def compiled(request, tmp_path_factory):
    find = optional_runtime if request.param == 9 else runtime
    dotnet = find(f"dotnet-sdk{request.param}/lib/dotnet/dotnet")
    folder = tmp_path_factory.mktemp("dotnet")
    compile_dotnet(dotnet, request.param, folder)
    return dotnet, folder


@pytest.fixture
def command(lab, compiled):
    shutil.copytree(compiled[1], lab.folder, dirs_exist_ok=True)
    return compiled[0], "Hot.dll"


def outputs(pid):
    """Its dumps and maps, open or on disk. .NET 8 never closes a dump, so a deleted one is none."""
    paths = open_files(pid) + [str(path) for path in files_in_tmp(pid)]
    return {path for path in paths if path.endswith(".dump") or f"perf-{pid}.map" in path}


def test_a_flagless_process_is_switched_on_and_off_again(lab, command):
    dotnet = lab.start(*command)
    for _ in range(2):
        profile = lab.profile(dotnet, 700, "--threads")
        print(profile.share(CHAIN, among=HOT))
        assert profile.share(CHAIN, among=HOT) >= 0.95 and profile.whole(among=HOT) >= 0.95
        assert profile.messages.count("switched on .NET") == 1
        assert not outputs(dotnet.pid)


def test_ready_to_run_methods_are_named(lab, command):
    profile = lab.profile(lab.start(*command), 500, "--threads", "--tiers")
    assert profile.share(r";System\.Threading\.[^;]* \[PreJIT\]_\[j\];", among=HOT) >= 0.95


def test_code_compiled_after_a_flood_of_stubs_is_named(lab, command):
    """In some versions that kills the dump, and only the map is left."""
    profile = lab.profile(lab.start(*command, "churn"), 3000, "--threads")
    assert profile.share(r"Latecomer[^;]*_\[j\];", among=r";P\.RunForever") >= 0.9


@pytest.mark.parametrize("kind", "123")
def test_what_the_user_enabled_is_left_alone(lab, command, kind):
    dotnet = lab.start(*command, env={"DOTNET_PerfMapEnabled": kind,
                                      "DOTNET_PerfMapStubGranularity": "2"})
    before = {path: Path(path).read_bytes() for path in outputs(dotnet.pid)}
    profile = lab.profile(dotnet, 500, "--threads")
    assert "switched on" not in profile.messages and profile.share(CHAIN, among=HOT) >= 0.95
    assert before and set(before) <= set(open_files(dotnet.pid))
    assert all(Path(path).read_bytes().startswith(data) for path, data in before.items())


def test_a_second_switching_on_sees_new_code(lab, command):
    dotnet = lab.start(*command, "churn")
    lab.attach(dotnet.pid, "-d", 0.1).wait()
    dotnet.work(3000)
    assert lab.profile(dotnet, 300).share(r"Latecomer[^;]*_\[j\];") >= 0.8


def test_an_earlier_dump_is_not_truncated(lab, command):
    dotnet = lab.start(*command)
    earlier = Path(f"/tmp/jit-{dotnet.pid}.dump")
    earlier.write_text("the user's")
    assert lab.profile(dotnet, 300, "--threads").share(CHAIN, among=HOT) >= 0.95
    assert earlier.read_text() == "the user's"


def test_the_last_jitprof_to_leave_switches_off_even_after_a_sigkill(lab, command):
    dotnet = lab.start(*command)
    killed, first, last = (lab.attach(dotnet.pid, "--threads") for _ in range(3))
    killed.stop(signal.SIGKILL, status=-signal.SIGKILL)
    first.stop()
    assert outputs(dotnet.pid)
    dotnet.work(300)
    assert last.stop().share(CHAIN, among=HOT) >= 0.95
    assert not outputs(dotnet.pid)


def test_with_diagnostics_off_it_says_why_and_profiles_the_rest(lab, command):
    profile = lab.profile(lab.start(*command, env={"DOTNET_EnableDiagnostics": "0"}), 300)
    assert "no diagnostics socket" in profile.messages and profile.total > 100


def test_a_stopped_process_is_sent_nothing(lab, command):
    dotnet = lab.start(*command)
    os.kill(dotnet.pid, signal.SIGSTOP)
    os.waitpid(dotnet.pid, os.WUNTRACED)
    assert "it is stopped" in lab.attach(dotnet.pid, "-d", 0.1).wait().messages
    os.kill(dotnet.pid, signal.SIGCONT)
    dotnet.work(100)
    assert not outputs(dotnet.pid)


def test_in_a_container(lab, command):
    dotnet = lab.start(*in_container(*command))
    recording = lab.attach(only_child(dotnet.pid), "--threads")
    dotnet.work(500)
    assert recording.stop().share(CHAIN, among=HOT) >= 0.95


def test_launch(lab, command):
    profile = lab.launch(*command, options=["--threads"], feed="700\n")
    assert profile.stdout == "ready\ndone\n" and profile.share(CHAIN, among=HOT) >= 0.9


def test_the_annotation_shows_the_loops_instructions(lab, command):
    hottest = annotate(lab, lab.start(*command), 700).split("\n== ")[0]
    assert hottest.startswith("== P.Leaf(int32)\n")
    root = re.search(r"([0-9a-f]+)  v?sqrtsd ", hottest)
    jumps = re.findall(r"([0-9a-f]+)  j\w+ 0x([0-9a-f]+)", hottest[root.end():])
    end, start = next((at, to) for at, to in jumps if to <= root[1])
    shares = re.findall(r"^ *([\d.]+)% +([0-9a-f]+)  ", hottest, re.M)
    assert sum(float(share) for share, at in shares if start <= at <= end) >= 90
