"""Real runtimes that the user started with their own flags."""

import subprocess

import pytest

from harness import SOURCES, program, runtime


@pytest.mark.parametrize("python, flag", [("python3.14", "perf_jit"), ("python3.12", "perf")])
def test_cpython(lab, python, flag):
    workload = lab.start(runtime(f"{python}/bin/python"), "-X", flag, SOURCES / "hot.py")
    profile = lab.profile(workload, 1000)
    print(profile.messages)
    assert profile.whole() >= 0.99
    assert profile.share(r";_start;.*serve\b.*middle\b.*leaf\b[^;]*_\[j\];") >= 0.95


def test_erlang_processes_have_stacks_of_their_own(lab):
    subprocess.run([program("erlc"), SOURCES / "hot.erl"], cwd=lab.folder, check=True)
    erlang = lab.start(program("erl"), "+JPperf", "true", "-noshell", "-run", "hot", "main")
    profile = lab.profile(erlang, 1000)
    chain = r"^;[^;]+;erts_beamasm:normal_exit/0[^;]*;hot:work/0[^;]*;hot:middle/0[^;]*;hot:leaf/2"
    assert profile.share(chain, among="hot:leaf") >= 0.995


@pytest.mark.parametrize("flags", ["", "-w"], ids=["debug_frame", "frame_pointer"])
def test_goroutines_have_stacks_of_their_own(lab, flags):
    subprocess.run([program("go"), "build", f"-ldflags={flags}", SOURCES / "hot.go"], check=True,
                   cwd=lab.folder, env={"GOCACHE": lab.folder / "cache", "GOPATH": lab.folder})
    profile = lab.profile(lab.start(lab.folder / "hot"), 1000)
    chain = r"^;hot;runtime\.goexit[^;]*;main\.work;main\.middle;main\.leaf;"
    assert profile.share(chain, among=r"main\.leaf") >= 0.995
