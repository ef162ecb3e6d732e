"""Real runtimes that the user started with their own flags."""

import subprocess

import pytest

from harness import SOURCES, go, only_child, program

PHP_JIT = ["-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=32M",
           "-dopcache.jit_debug=32"]


def test_php_runs_in_the_interpreters_frame(lab):
    php = lab.start(program("php"), *PHP_JIT, SOURCES / "hot.php")
    profile = lab.profile(php, 700, "--only-dumps")
    assert profile.share(r";_start;.*;zend_execute;leaf_\[j\];") >= 0.95


@pytest.mark.parametrize("target", ["parent and worker", "worker"])
def test_a_php_worker_logs_in_its_parents_dump(lab, target):
    php = lab.start(program("php"), *PHP_JIT, SOURCES / "hot.php", "fork")
    worker = only_child(php.pid)
    recording = lab.attach(worker if target == "worker" else f"{php.pid},{worker}", "--only-dumps")
    php.work(700)
    assert recording.stop().share(r";zend_execute;leaf_\[j\];") >= 0.95


def test_erlang_processes_have_stacks_of_their_own(lab):
    subprocess.run([program("erlc"), SOURCES / "hot.erl"], cwd=lab.folder, check=True)
    erlang = lab.start(program("erl"), "+JPperf", "true", "-noshell", "-run", "hot", "main")
    profile = lab.profile(erlang, 1000, "--only-dumps")
    chain = r"^;[^;]+;erts_beamasm:normal_exit/0[^;]*;hot:work/0[^;]*;hot:middle/0[^;]*;hot:leaf/2"
    assert profile.share(chain, among="hot:leaf") >= 0.995


@pytest.mark.parametrize("flags", ["", "-w"], ids=["debug_frame", "frame_pointer"])
def test_goroutines_have_stacks_of_their_own(lab, flags):
    go("build", f"-ldflags={flags}", SOURCES / "hot.go", folder=lab.folder)
    profile = lab.profile(lab.start(lab.folder / "hot"), 1000)
    chain = r"^;hot;runtime\.goexit[^;]*;main\.work;main\.middle;main\.leaf;"
    assert profile.share(chain, among=r"main\.leaf") >= 0.995
