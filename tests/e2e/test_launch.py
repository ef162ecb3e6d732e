"""jitprof -- COMMAND."""

import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (BUILT, JITPROF, NOBODY, OFTEN, PATIENCE, SOURCES, Score, assert_refused,
                     optional_runtime, program, read_until, run)

SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
JS_CHAIN = r";middle hot.js:11_\[j\];([^;]*;)?leaf hot.js:4_\[j\];"
WITH_LOGS = ["--only-dumps"]
WORK = 350  # milliseconds of CPU time, once started


def share_of_work(profile, pattern):
    """Not of all samples, since start-up takes longer on a slower machine."""
    return profile.count(pattern) / WORK


@pytest.fixture(autouse=True)
def nothing_is_left_in_tmp(own_tmp):
    def litter():
        return {path for pattern in ("perf-*.map", "jit-*.dump", "jitprof-??????")
                for path in Path("/tmp").glob(pattern)}
    before = litter()
    yield
    assert litter() <= before


def test_the_command_is_sampled_from_its_first_instruction(lab):
    profile = lab.launch("sh", "-c", "for i in $(seq 75); do /bin/true; done", options=OFTEN)
    assert profile.count("^;true;") > 20 and profile.count("^;true;.*(ld-linux|_dl_)") > 0
    assert profile.count("^;jitprof;") == 0


def test_children_are_followed(lab):
    Score(lab.launch("sh", "-c", f"echo 200 | {BUILT / 'testjit'} buffered; true",
                     options=OFTEN)).check()


def test_its_streams_and_identity_are_the_users(lab):
    profile = lab.launch("sh", "-c", "cat; id -u; id -G; echo $USER; echo oops >&2; ls /proc/$$/fd",
                         feed="input\n", env=SUDO)
    assert profile.stdout == f"input\n{NOBODY}\n{NOBODY}\nnobody\n0\n1\n2\n"
    assert profile.messages.startswith("oops\n")


def test_its_signals_and_limits_are_as_they_would_be_without_us(lab):
    command = ["grep", "-hE", "^Sig(Blk|Ign)|Max (open files|core)", "/proc/self/status",
               "/proc/self/limits"]
    assert lab.launch(*command).stdout == subprocess.check_output(command, text=True)


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM)])
def test_jitprof_ends_as_the_command_did_and_still_saves_a_flame_graph(lab, script, status):
    result = run("--", "sh", "-c", script, cwd=lab.folder)
    assert (result.returncode, result.stdout) == (status, "")
    assert [path.suffix for path in lab.folder.iterdir()] == [".html"]


@pytest.mark.parametrize("command, status", [("no-such-program", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_run(lab, command, status):
    assert_refused(run("--", command, cwd=lab.folder), status, f"cannot run {command}")
    assert not os.listdir(lab.folder)


def test_the_command_does_not_run_if_it_cannot_be_profiled(lab):
    assert_refused(run("--jitdump", "/dev/null", "--", "touch", "ran", cwd=lab.folder), 1, "device")
    assert not os.listdir(lab.folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_to_jitprof_is_passed_on(lab, number):
    jitprof = lab.start(JITPROF, "--", BUILT / "native", "plain").process
    jitprof.send_signal(number)
    assert jitprof.wait(PATIENCE) == -number


def test_ctrl_c_reaches_the_command_once(lab):
    script = ("import signal as s; s.pthread_sigmask(0, [2, 15]); print('ready', flush=True)\n"
              "while (got := s.sigwaitinfo([2, 15])).si_signo == 2: print('from', got.si_pid)\n"
              "print('end')")
    screen, terminal = pty.openpty()
    jitprof = lab.spawn("setsid", "--ctty", "--wait", JITPROF, "--", "/usr/bin/python3", "-uc",
                        script, stdin=terminal, stdout=terminal, start_new_session=False)
    read_until(screen, "ready")
    os.write(screen, b"\x03")
    read_until(screen, "from 0")
    jitprof.terminate()
    assert "from" not in read_until(screen, "end") and jitprof.wait(PATIENCE) == 0
    os.close(screen)
    os.close(terminal)


def test_a_duration_ends_sampling_but_not_the_command(lab):
    native = lab.start(JITPROF, "-d", 0.2, "-o", "out.svg", "--", BUILT / "native", "plain",
                       stderr=subprocess.PIPE)
    read_until(native.process.stderr.fileno(), "wrote out.svg")
    native.work(100)
    native.process.stdin.close()
    assert native.process.wait(PATIENCE) == 0


def test_what_the_user_set_is_kept(lab):
    mine = {"NODE_OPTIONS": "--no-warnings", "JAVA_TOOL_OPTIONS": "-Xss2m", "ERL_FLAGS": "+S 1",
            "DOTNET_PerfMapEnabled": "3", "PYTHON_JIT": "1"}
    seen = dict(line.split("=", 1) for line in
                lab.launch("env", "-0", env=mine, options=WITH_LOGS).stdout.split("\0")[:-1])
    for name in ("NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "ERL_FLAGS"):
        assert seen[name].startswith(mine[name] + " ")
    assert seen["DOTNET_PerfMapEnabled"] == "3" and seen["DOTNET_PerfMapStubGranularity"] == "2"
    assert "PYTHONPERFSUPPORT" not in seen and "BUN_JSC_useJITDump" not in seen


def test_no_enable_adds_nothing(lab):
    seen = lab.launch("env", "-0", options=["--no-enable"]).stdout.split("\0")[:-1]
    assert dict(line.split("=", 1) for line in seen) == dict(os.environ)


def test_a_ruby_without_yjit_is_not_given_the_flag(lab):
    ruby = lab.folder / "ruby"
    ruby.write_text('#!/bin/sh\necho "[$RUBYOPT]"\n')
    ruby.chmod(0o755)
    assert lab.launch(ruby, options=WITH_LOGS).stdout == "[]\n"


@pytest.mark.parametrize("options", [[], WITH_LOGS])
def test_node_through_a_wrapper_as_the_sudo_user(lab, options):
    shutil.copy(SOURCES / "hot.js", lab.folder)
    profile = lab.launch("sh", "-c", f"{program('node')} hot.js {WORK}; true", env=SUDO,
                         options=options)
    assert profile.stdout == "done\n" and share_of_work(profile, "^;node;.*" + JS_CHAIN) > 0.7
    assert os.listdir(lab.folder) == ["hot.js"]


@pytest.mark.parametrize("wrapper, is_named", [([], True), (["env"], False)])
def test_node_in_an_unwritable_directory_keeps_its_stdout(lab, wrapper, is_named):
    script = shutil.copy(SOURCES / "hot.js", lab.folder)
    profile = lab.launch(*wrapper, program("node"), script, WORK, env=SUDO, cwd="/",
                         options=WITH_LOGS)
    assert profile.stdout == "done\n"
    assert (share_of_work(profile, JS_CHAIN) > 0.7) == is_named
    assert ("could not write its dump" in profile.messages) != is_named


@pytest.mark.parametrize("options", [[], WITH_LOGS])
def test_a_dump_that_the_user_asked_for_is_kept(lab, options):
    (lab.folder / "start").write_text(f"{program('node')} --perf-prof {SOURCES / 'hot.js'} 50")
    lab.launch("sh", "start", options=options)
    assert list(lab.folder.glob("jit-*.dump")) and list(lab.folder.glob("isolate-*.log"))


@pytest.mark.parametrize("style, name", [
    ("--tiers", r"leaf hot.js:4 \[(turbofan|maglev)\]"),
    ("--raw-names", r"(JS|LazyCompile):\S+leaf /\S+:4(:14)?"),  # Node 18 has no columns
])
def test_name_styles(lab, style, name):
    profile = lab.launch(program("node"), SOURCES / "hot.js", WORK, options=[style])
    assert share_of_work(profile, rf";{name}_\[j\];") > 0.5


def test_erlang(lab):
    subprocess.run([program("erlc"), SOURCES / "hot.erl"], cwd=lab.folder, check=True)
    profile = lab.launch(program("erl"), "-noshell", "-run", "hot", "main", feed=f"{WORK}\n",
                         options=WITH_LOGS)
    assert profile.stdout == "ready\ndone\n"
    assert share_of_work(profile, r";hot:work/0_\[j\];hot:middle/0_\[j\];hot:leaf/2_\[j\];") > 0.4


@pytest.mark.parametrize("arguments", [[], ["fork"]])
def test_php_under_only_dumps(lab, arguments):
    profile = lab.launch(program("php"), SOURCES / "hot.php", *arguments, feed=f"{WORK}\n",
                         options=WITH_LOGS)
    assert profile.stdout == "ready\ndone\n" and "turned on PHP's JIT" in profile.messages
    assert share_of_work(profile, r";_start;.*;leaf_\[j\];") > 0.8


def test_deno(lab):
    script = shutil.copy(SOURCES / "hot.js", lab.folder / "hot.cjs")
    profile = lab.launch(optional_runtime("deno/bin/deno"), "run", "-A", script, WORK,
                         env={"DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}, options=WITH_LOGS)
    assert profile.stdout == "done\n" and os.listdir(lab.folder) == ["hot.cjs"]
    assert share_of_work(profile, re.sub(r"hot\.js", "hot.cjs", JS_CHAIN)) > 0.6


def test_julia(lab):
    profile = lab.launch(optional_runtime("julia/bin/julia"), SOURCES / "hot.jl", 1000,
                         options=WITH_LOGS)
    assert profile.stdout == "done\n"
    assert profile.share(r";_start;.*;middle_\[j\];leaf_\[j\];", among=";leaf_") > 0.95


def test_ruby(lab):
    profile = lab.launch(optional_runtime("ruby4.0/bin/ruby"), SOURCES / "chains.rb", "classes",
                         feed=f"{WORK}\n", options=WITH_LOGS)
    assert profile.stdout == "ready\ndone\n" and profile.whole(among="chains.rb") > 0.95
    assert share_of_work(profile, r";spin chains.rb_\[j\];") > 0.6
