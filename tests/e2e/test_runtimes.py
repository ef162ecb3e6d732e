"""Real runtimes that the user started with their own flags."""

import subprocess

import pytest

from harness import SOURCES, files_in_tmp, go, only_child, program, runtime

PYTHON_CHAIN = r";_start;.*;serve hot.py_\[j\];.*;middle hot.py_\[j\];.*;leaf hot.py_\[j\];"
PHP_JIT = ["-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=32M",
           "-dopcache.jit_debug=32"]


@pytest.mark.parametrize("python, flag", [("python3.14", "perf_jit"), ("python3.12", "perf")])
def test_cpython(lab, python, flag):
    workload = lab.start(runtime(f"{python}/bin/python"), "-X", flag, SOURCES / "hot.py")
    profile = lab.profile(workload, 1000)
    print(profile.messages)
    assert profile.whole() >= 0.99
    assert profile.share(PYTHON_CHAIN) >= 0.95


@pytest.mark.parametrize("flag", ["perf_jit", "perf"])
@pytest.mark.parametrize("when", ["before", "during"])
def test_a_forked_cpython_has_frames_that_only_its_parent_named(lab, flag, when):
    python = lab.start(runtime("python3.14/bin/python"), "-X", flag, SOURCES / "forking.py")
    recording = lab.attach(python.pid) if when == "during" else None
    python.request(0)
    python.expect("ready\n")
    child = only_child(python.pid)
    recording = recording or lab.attach(child)
    python.work(700)
    profile = recording.stop()
    for path in files_in_tmp(child):
        path.unlink()
    chain = r";_start;.*;supervise forking.py_\[j\];.*;serve hot.py.*;leaf hot.py_\[j\];"
    assert profile.share(chain) >= 0.9


def test_php_runs_in_the_interpreters_frame(lab):
    profile = lab.profile(lab.start(program("php"), *PHP_JIT, SOURCES / "hot.php"), 700)
    assert profile.share(r";_start;.*;zend_execute;leaf_\[j\];") >= 0.95


@pytest.mark.parametrize("target", ["parent and worker", "worker"])
def test_a_php_worker_logs_in_its_parents_dump(lab, target):
    php = lab.start(program("php"), *PHP_JIT, SOURCES / "hot.php", "fork")
    worker = only_child(php.pid)
    recording = lab.attach(worker if target == "worker" else f"{php.pid},{worker}")
    php.work(700)
    assert recording.stop().share(r";zend_execute;leaf_\[j\];") >= 0.95


@pytest.mark.parametrize("name, script, cure", [
    ("node", "settled.js", '--perf-prof --interpreted-frames-native-stack" '),
    ("python3", "hot.py", "PYTHONPERFSUPPORT=1 "),
])
def test_how_to_restart_is_said_while_sampling_goes_on(lab, name, script, cure):
    path = program("node") if name == "node" else runtime("python3.12/bin/python")
    recording = lab.attach(lab.start(path, SOURCES / script, "two words").pid)
    recording.expect(f"{cure}{path} {SOURCES / script} 'two words'\n")
    recording.stop()


def test_erlang_processes_have_stacks_of_their_own(lab):
    subprocess.run([program("erlc"), SOURCES / "hot.erl"], cwd=lab.folder, check=True)
    erlang = lab.start(program("erl"), "+JPperf", "true", "-noshell", "-run", "hot", "main")
    profile = lab.profile(erlang, 1000)
    chain = r"^;[^;]+;erts_beamasm:normal_exit/0[^;]*;hot:work/0[^;]*;hot:middle/0[^;]*;hot:leaf/2"
    assert profile.share(chain, among="hot:leaf") >= 0.995


@pytest.mark.parametrize("flags", ["", "-w"], ids=["debug_frame", "frame_pointer"])
def test_goroutines_have_stacks_of_their_own(lab, flags):
    go("build", f"-ldflags={flags}", SOURCES / "hot.go", folder=lab.folder)
    profile = lab.profile(lab.start(lab.folder / "hot"), 1000)
    chain = r"^;hot;runtime\.goexit[^;]*;main\.work;main\.middle;main\.leaf;"
    assert profile.share(chain, among=r"main\.leaf") >= 0.995
