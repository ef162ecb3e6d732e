"""Switching on .NET's dump: under --only-dumps, and for a release that cannot be read."""

import contextlib
import os
import re
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fuse
from clr import BY_THE_USER, CHAIN, HOT, RENAMED, find_dotnet, outputs, publish
from harness import (JITPROF, NOBODY, PATIENCE, SOURCES, WITHOUT_ICU, as_nobody, await_true,
                     compile_dotnet, files_in_tmp, in_container, only_child, open_files, program,
                     read_until, run, with_own_tmp)
from machine import Machine

WORK = 120  # milliseconds of CPU time
FIXED = "dotnet-sdk10"
REFUSAL = "crash while it describes its code; update it to 10.0.12 or later"


@pytest.fixture
def lab(lab, resting):
    lab.options = ["-F", 2999, "--only-dumps"]
    return lab


@pytest.fixture(scope="session")
def compiled(request, tmp_path_factory):
    """For a release that can be switched on, unless a test asks for another."""
    name = getattr(request, "param", FIXED)
    version = int(re.search(r"\d+", name)[0])
    folder = tmp_path_factory.mktemp("dotnet")
    compile_dotnet(find_dotnet(f"dotnet-sdk{version}"), version, folder)
    return find_dotnet(name), folder


@pytest.fixture
def command(lab, compiled):
    shutil.copytree(compiled[1], lab.folder, dirs_exist_ok=True)
    return compiled[0], "Hot.dll"


def test_a_flagless_process_is_switched_on_and_off_again(lab, command):
    dotnet = lab.start(*command)

    def record(*options):
        profile = lab.profile(dotnet, WORK, "--threads", *options)
        assert profile.whole(among=HOT) >= 0.95 and profile.messages.count("switched on .NET") == 1
        assert not outputs(dotnet.pid)
        return profile

    tidy = record()
    assert tidy.share(RENAMED + CHAIN, among=HOT) >= 0.95
    raw = record("--raw-names")
    for name in (r"P\+<WorkAsync>d__\d+::MoveNext\(\)", r"P::Middle.*;float64 \[Hot\] P::Leaf",
                 r"System\.Threading\.[^;]*\[PreJIT\]_\[j\];"):
        assert raw.share(name, among=HOT) >= 0.95


def test_code_compiled_after_a_flood_of_stubs_is_named(lab, command):
    """In .NET 10 that ends the dump, and only the map is left."""
    profile = lab.profile(lab.start(*command, "churn"), WORK, "--threads", "--tiers")
    assert profile.share(r"Latecomer[^;]*_\[j\];", among=r";P\.RunForever") >= 0.9
    assert profile.share(r";System\.Threading\.[^;]* \[PreJIT\]_\[j\];", among=HOT) >= 0.95
    assert "incomplete" not in profile.messages
    assert profile.messages.count("as is usual with .NET 10") == 1


@pytest.mark.parametrize("compiled", ["dotnet-runtime10.0.0"], indirect=True)
@pytest.mark.parametrize("way", ["attach", "all", "launch"])
def test_a_release_that_could_hang_is_never_switched_on(lab, command, way):
    if way == "attach":
        messages = lab.profile(lab.start(*command), WORK).messages
    elif way == "all":
        machine = Machine(lab)
        dotnet = machine.start("unshare", "--mount", *with_own_tmp(*command))
        recording = machine.record("-a", "--enable", "--only-dumps", "-F", 499)
        dotnet.work(WORK)
        recording.expect("code descriptions")
        messages = recording.stop().messages
    else:
        launched = lab.start(JITPROF, "-o", "out.folded", "--only-dumps", "--", "sh", "-c",
                             'echo $$ >pid && exec "$@"', "sh", *command, stderr=subprocess.PIPE)
        assert not outputs(int((lab.folder / "pid").read_text()))
        messages = read_until(launched.process.stderr.fileno(), REFUSAL)
        messages += launched.process.communicate(b"%d\n" % WORK, PATIENCE)[1].decode()
    assert messages.count(REFUSAL) == 1 and "switched on .NET" not in messages
    assert way == "all" or "have its compiler" not in messages


@pytest.mark.parametrize("compiled", ["dotnet-sdk8", "dotnet-sdk9"], indirect=True)
@pytest.mark.exhaustive("sdk9")
def test_8_and_9_are_switched_on_for_a_user_who_takes_the_risk(lab, command):
    dotnet = lab.start(*command)
    for _ in range(2):
        profile = lab.profile(dotnet, WORK, "--threads")
        assert not outputs(dotnet.pid) & set(map(str, files_in_tmp(dotnet.pid)))
        assert profile.share(CHAIN, among=HOT) >= 0.95


@pytest.mark.exhaustive(FIXED)
@pytest.mark.parametrize("name", ["dotnet-runtime10.0.0", FIXED])
def test_a_process_that_makes_stubs_amid_collections_goes_on_working(lab, name):
    compile_dotnet(find_dotnet(FIXED), 10, lab.folder, "Stubs")
    messages = lab.profile(lab.start(find_dotnet(name), "Stubs.dll"), 6000, "-F", 99).messages
    assert ("switched on .NET" in messages) == (name == FIXED)


@pytest.mark.parametrize("host", ["singlefilehost", "apphost"])
@pytest.mark.exhaustive("apphost")
def test_the_release_of_an_application_that_brings_its_runtime_is_found(lab, command, host):
    app = publish(lab.folder, command[0].parent, host)
    for profile in (lab.profile(lab.start(app, env=WITHOUT_ICU), WORK),
                    lab.launch(app, feed=f"{3 * WORK}\n", env=WITHOUT_ICU)):
        assert profile.count(CHAIN) > 100, profile


def start_mock(lab, version, *answers):
    (lab.folder / "version.c").write_text(f'char version[] = "@(#)Version {version} @Commit: 0";')
    subprocess.run([program("cc"), "-shared", "-o", "libcoreclr.so", "version.c"], cwd=lab.folder,
                   check=True)
    # Under another name, so that it is not taken for a Python.
    python = shutil.copy(sys.executable, lab.folder / "app")
    return lab.start(python, SOURCES / "refusing_dotnet.py", *answers,
                     env={"TMPDIR": lab.folder, "LD_PRELOAD": lab.folder / "libcoreclr.so"})


@pytest.mark.parametrize("version, words", [
    ("10.0.1126.37301", ".NET 10.0.11 can hang"),
    ("10.0.1527.5101", "a recording will switch it on"),
    ("9.0.2326.55101", ".NET 9 can, in rare cases, crash"),
    ("11.0.26.30215", "this preview of .NET 11.0.0 can hang"),
    ("11.0.26.52411", "a recording will switch it on"),
    ("12.0.27.10101", "a recording will switch it on"),
    ("42.42.42.42424", "its release cannot be told"),
    ("N/A", "its release cannot be told"),
])
def test_the_release_is_told_from_the_runtimes_file(lab, version, words):
    assert words in run("doctor", "-p", start_mock(lab, version).pid).stdout


def publish_unreadable(lab, command):
    """It has .NET 10, but for a version of one of the contracts that it lists."""
    app = publish(lab.folder, command[0].parent, "singlefilehost")
    app.write_bytes(app.read_bytes().replace(b'"ExecutionManager":2', b'"ExecutionManager":9'))
    return app


def test_a_release_that_cannot_be_read_is_switched_on_unasked(lab, command):
    app = publish_unreadable(lab, command)
    lab.options.remove("--only-dumps")
    profile = lab.profile(lab.start(app, env=WITHOUT_ICU), WORK)
    assert "has a newer ExecutionManager" in profile.messages
    assert "switched on .NET" in profile.messages and profile.count(CHAIN) > 100


def test_a_refusal_is_put_in_words(lab):
    answers = {"0x80131385": "unknown command (HRESULT 0x80131385); re",
               "0x80131371": "has not finished starting (HRESULT 0x80131371); try again",
               "0x80001234": "with HRESULT 0x80001234; restart it with DOTNET_PerfMapEnabled=1"}
    mock = start_mock(lab, "10.0.1226.42308", *answers)
    for words in answers.values():
        assert words in lab.attach(mock.pid, "-d", 0.02).wait().messages


def test_a_process_that_exits_as_it_is_asked_is_left_no_files(lab):
    mock = start_mock(lab, "10.0.1226.42308", "exit")
    messages = run("--only-dumps", "-p", mock.pid).stderr
    assert "it has exited" in messages and not files_in_tmp(mock.pid)


def test_doctor_does_not_wait_for_a_process_whose_tmp_hangs(lab, command):
    place = lab.folder / "tmp"
    place.mkdir()
    app = publish_unreadable(lab, command)
    with fuse.mounted(lab, place) as mount:
        dotnet = lab.start(*mount.enter, app, env={"TMPDIR": place, **WITHOUT_ICU})
        mount.hang()
        assert "it has not answered" in run("doctor", "-p", dotnet.pid).stdout


@pytest.mark.exhaustive("sdk8-[12]|sdk9|sdk10-3")
@pytest.mark.parametrize("kind", "123")
@pytest.mark.parametrize("compiled", ["dotnet-sdk8", "dotnet-sdk9", FIXED], indirect=True)
def test_what_the_user_enabled_is_left_alone(lab, command, kind):
    dotnet = lab.start(*command, env={**BY_THE_USER, "DOTNET_PerfMapEnabled": kind})
    before = {path: Path(path).read_bytes() for path in outputs(dotnet.pid)}
    profile = lab.profile(dotnet, WORK, "--threads")
    assert "switched on" not in profile.messages and profile.share(CHAIN, among=HOT) >= 0.95
    assert before and set(before) <= set(open_files(dotnet.pid))
    assert all(Path(path).read_bytes().startswith(data) for path, data in before.items())


def test_a_second_switching_on_sees_new_code(lab, command):
    dotnet = lab.start(*command, "churn")
    lab.attach(dotnet.pid, "-d", 0.1).wait()
    dotnet.work(1)
    assert lab.profile(dotnet, WORK, "--threads").share(r"Latecomer[^;]*_\[j\];", among=HOT) >= 0.8


def test_an_earlier_dump_is_not_truncated(lab, command):
    dotnet = lab.start(*command)
    earlier = Path(f"/tmp/jit-{dotnet.pid}.dump")
    earlier.write_text("the user's")
    assert lab.profile(dotnet, WORK, "--threads").share(CHAIN, among=HOT) >= 0.95
    assert earlier.read_text() == "the user's"


def test_the_last_jitprof_to_leave_switches_off_even_after_a_sigkill(lab, command):
    dotnet = lab.start(*command)
    killed, first, last = (lab.attach(dotnet.pid, "--threads") for _ in range(3))
    killed.stop(signal.SIGKILL, status=-signal.SIGKILL)
    first.stop()
    assert outputs(dotnet.pid)
    dotnet.work(WORK)
    assert last.stop().share(CHAIN, among=HOT) >= 0.95
    await_true(lambda: not outputs(dotnet.pid))


def test_a_killed_jitprof_is_undone(lab, command):
    dotnet = lab.start(*command)
    recording = lab.attach(dotnet.pid)
    assert outputs(dotnet.pid)
    recording.stop(signal.SIGKILL, status=-signal.SIGKILL)
    await_true(lambda: not outputs(dotnet.pid))


def find_session(pid):
    """The process of ours that has the target's map open."""
    for name in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            if (name.read_text() == "jitprof-switch\n" and
                    f"/tmp/perf-{pid}.map" in open_files(name.parent.name)):
                return name.parent


@pytest.mark.parametrize("how, then", [("stopped", signal.SIGCONT), ("stopped", signal.SIGKILL),
                                       ("frozen", None)])
def test_a_process_that_is_held_as_we_leave_is_switched_off_later(lab, command, cgroup, how, then):
    dotnet = lab.start(*command)
    recording = lab.attach(dotnet.pid)
    if how == "stopped":
        os.kill(dotnet.pid, signal.SIGSTOP)
        os.waitpid(dotnet.pid, os.WUNTRACED)
    else:
        (cgroup / "cgroup.procs").write_text(str(dotnet.pid))
        (cgroup / "cgroup.freeze").write_text("1")
        await_true(lambda: "frozen 1" in (cgroup / "cgroup.events").read_text())
    assert f"process {dotnet.pid} is {how}" in recording.stop().messages

    session = find_session(dotnet.pid)
    assert not any("pipe:" in path for path in open_files(session.name))
    assert not re.search("bpf-map|perf_event", (session / "maps").read_text())
    with open(os.pidfd_open(int(session.name))) as ended:
        if then:
            os.kill(dotnet.pid, then)
        else:
            (cgroup / "cgroup.freeze").write_text("0")
        await_true(lambda: select.select([ended], [], [], 0)[0])
    assert not outputs(dotnet.pid)


def test_its_directory_is_touched_with_its_own_rights(lab, command):
    lab.folder.chmod(0o755)
    roots = lab.folder / "roots"
    roots.mkdir(0o755)
    dotnet = lab.start(*as_nobody(*command), env={"DOTNET_PerfMapJitDumpPath": roots})
    earlier, later = roots / f"jit-{dotnet.pid}.dump", roots / f"perfinfo-{dotnet.pid}.map"
    earlier.mkdir()
    recording = lab.attach(dotnet.pid)
    later.touch()
    assert set(roots.iterdir()) == {earlier, later}
    assert "cannot move aside" in recording.stop().messages
    assert set(roots.iterdir()) == {earlier, later}

    os.chown(roots, NOBODY, NOBODY)
    assert "switched on" in lab.attach(dotnet.pid, "-d", 0.02).wait().messages
    assert set(roots.iterdir()) == {earlier, later}


def test_with_diagnostics_off_it_says_why_and_profiles_the_rest(lab, command):
    profile = lab.profile(lab.start(*command, env={"DOTNET_EnableDiagnostics": "0"}), WORK)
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
    dotnet.work(WORK)
    assert recording.stop().share(CHAIN, among=HOT) >= 0.95


def test_launch(lab, command):
    profile = lab.launch(*command, options=["--threads"], feed=f"{3 * WORK}\n")
    assert profile.stdout == "ready\ndone\n" and profile.share(CHAIN, among=HOT) >= 0.9
    assert "switch" not in profile.messages
