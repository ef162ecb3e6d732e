"""HotSpot, running with no flags, and our agent in it."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (BUILT, SOURCES, as_nobody, await_true, files_in_tmp, in_container,
                     only_child, open_files, program, run, runtime)

HOT = r"^;java;hot/\d+;"
CHAIN = (r";call_stub_\[j\];(Interpreter_\[j\];)+Hot\.work_\[j\];"
         r"(Hot\.middle_\[j\];(Hot\.leaf_\[j\];)?)?([^;]*_\[k\];)*$")


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    subprocess.run([program("javac"), "-d", folder, SOURCES / "Hot.java"], check=True)
    return folder


@pytest.fixture(params=["17", "25"])
def java(request, lab, classes):
    shutil.copytree(classes, lab.folder, dirs_exist_ok=True)
    return program("java") if request.param == "17" else runtime("openjdk25/bin/java")


def check_chain(profile):
    print(profile.share(CHAIN, among=HOT), profile.whole(among=HOT))
    assert profile.share(CHAIN, among=HOT) >= 0.9 and profile.whole(among=HOT) >= 0.9
    assert profile.share(r";Hot\.middle_\[j\];Hot\.leaf_\[j\];", among=HOT) > 0.5


def agent_files(pid):
    return [path for path in open_files(pid) if "jitprof" in Path(path).name]


def finish_quietly(jvm):
    """A SIGQUIT that went astray would have printed a thread dump."""
    jvm.request(1)
    assert jvm.expect("done\n") == "done\n"
    jvm.process.stdin.close()
    assert jvm.process.stdout.read() == b"" and jvm.process.wait() == 0


def test_a_flagless_jvm_has_whole_java_chains(lab, java):
    jvm = lab.start(java, "Hot")
    profile = lab.profile(jvm, 1000, "--threads")
    check_chain(profile)
    assert profile.messages.count("switched on HotSpot") == 1
    await_true(lambda: not agent_files(jvm.pid))
    assert [path.name for path in files_in_tmp(jvm.pid)] == [f".java_pid{jvm.pid}"]
    finish_quietly(jvm)


@pytest.mark.optimised
def test_fifty_cycles_and_a_sigkill_leave_it_healthy(lab, java):
    jvm = lab.start(java, "-XX:+ErrorFileToStderr", "Hot", 100)
    for _ in range(50):
        assert "switched on" in lab.attach(jvm.pid, "-d", 0.02).wait().messages
    killed = lab.attach(jvm.pid)
    assert agent_files(jvm.pid)
    killed.stop(signal.SIGKILL, status=-signal.SIGKILL)
    await_true(lambda: not agent_files(jvm.pid))
    check_chain(lab.profile(jvm, 500, "--threads"))
    libraries = re.findall(r" 0{8} .*jitprof-agent", Path(f"/proc/{jvm.pid}/maps").read_text())
    assert len(libraries) == 1
    finish_quietly(jvm)


@pytest.mark.optimised
def test_a_collection_unloads_no_method_whose_event_is_under_way(lab, java):
    jvm = lab.start(java, "-XX:+ErrorFileToStderr", "-Xlog:class+unload:unloaded", "Hot", 1,
                    env={"LD_PRELOAD": BUILT / "slow-service.so"})

    def unloaded():
        return (lab.folder / "unloaded").read_text().count("Hot$Disposable")

    recording, goal = lab.attach(jvm.pid), unloaded() + 300
    await_true(lambda: unloaded() > goal or jvm.process.poll() is not None)
    assert jvm.process.poll() is None, jvm.process.stdout.read(4000)
    assert "switched on" in recording.stop().messages
    finish_quietly(jvm)


def test_two_jitprofs_do_not_disturb_each_other(lab, java):
    jvm = lab.start(java, "Hot")
    first, second = (lab.attach(jvm.pid, "--threads") for _ in range(2))
    first.stop()
    jvm.work(500)
    check_chain(second.stop())


def test_the_agents_dump_has_java_lines_and_unwind_rules(lab, java):
    jvm = lab.start(java, "Hot")
    recording = lab.attach(jvm.pid)
    number = next(link.name for link in Path(f"/proc/{jvm.pid}/fd").iterdir()
                  if "jitprof" in os.readlink(link))
    listing = run("dump", "--json", f"/proc/{jvm.pid}/fd/{number}").stdout
    recording.stop()
    records = [json.loads(line) for line in listing.splitlines()]
    at = next(i for i, record in enumerate(records) if "Hot.leaf(I)J" in record.get("name", ""))
    lines, rules, load = records[at - 2:at + 1]
    source = (SOURCES / "Hot.java").read_text().splitlines()
    start = source.index("    static long leaf(int rounds) {") + 1
    assert rules["type"] == "unwinding_info" and lines["code_addr"] == load["code_addr"]
    assert {entry["name"] for entry in lines["entries"]} == {"Hot.java"}
    assert all(start < entry["line"] <= start + 11 for entry in lines["entries"])


@pytest.mark.parametrize("flags, message", [
    (["-Xrs"], "switched on"),
    (["-XX:+DisableAttachMechanism"], "it runs with -XX:+DisableAttachMechanism"),
    (["-Xrs", "-XX:+DisableAttachMechanism", "-XX:-UsePerfData"], "DisableAttachMechanism"),
])
def test_a_jvm_that_would_not_take_the_signal_gets_none(lab, java, flags, message):
    (lab.folder / "flags").write_text(" ".join(flags))
    jvm = lab.start(java, "@flags", "Hot")
    profile = lab.profile(jvm, 300)
    assert message in profile.messages and profile.total > 100
    finish_quietly(jvm)


def test_xrs_with_its_socket_removed_gets_no_signal(lab, java):
    jvm = lab.start(java, "-Xrs", "Hot")
    os.unlink(f"/tmp/.java_pid{jvm.pid}")
    assert "as with -Xrs" in lab.profile(jvm, 100).messages
    finish_quietly(jvm)


@pytest.mark.parametrize("flags", [
    "-XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup -XX:PauseAtStartupFile=paused",
    "-Xshare:off -Djava.system.class.loader=Hot$PausingLoader",
], ids=["early", "late"])
def test_a_jvm_that_is_still_starting_is_waited_for(lab, java, flags):
    pause = lab.folder / "paused"
    jvm = lab.spawn(java, *flags.split(), "Hot")
    await_true(pause.exists)
    recording = lab.attach(jvm.pid)
    assert "switch" not in recording.messages
    pause.unlink()
    recording.expect("switched on HotSpot")
    assert jvm.communicate(b"300\n")[0] == b"ready\ndone\n" and jvm.returncode == 0
    assert recording.wait().count("Hot.leaf") > 100


def test_no_enable_leaves_it_untouched(lab, java):
    jvm = lab.start(java, "Hot")
    assert lab.profile(jvm, 200, "--no-enable").count("Hot.leaf") == 0
    assert not files_in_tmp(jvm.pid)


@pytest.mark.parametrize("user_namespace", [False, True])
def test_in_a_container(lab, classes, user_namespace):
    shutil.copytree(classes, lab.folder, dirs_exist_ok=True)
    lab.folder.chmod(0o777)
    command = in_container(program("java"), "Hot", user_namespace=user_namespace)
    jvm = lab.start(*(as_nobody(*command) if user_namespace else command))
    recording = lab.attach(only_child(jvm.pid), "--threads")
    jvm.work(500)
    check_chain(recording.stop())


def test_launch(lab, java):
    profile = lab.launch(java, "Hot", options=["--threads", "--tiers"], feed="1500\n")
    assert profile.stdout == "ready\ndone\n"
    assert profile.whole(among=HOT) >= 0.9
    assert profile.share(r";Hot\.middle \[C2\]_\[j\];Hot\.leaf \[C2\]_\[j\];", among=HOT) > 0.3
