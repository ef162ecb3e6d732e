"""The agent, which jitprof loads into HotSpot under --only-dumps.

`make test-agent` sets JITPROF_JDKS, and then each test that takes `java` runs on each.
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import fuse
from harness import (BUILT, JITPROF, NOBODY, PATIENCE, SOURCES, Profile, as_nobody, await_true,
                     files_in_tmp, in_container, only_child, program, run, with_own_tmp)
from jvm import (CHAIN, DEBIANS, HOT, JDKS, SHOW_CRASH, agent_files, attach_at_once,
                 attach_repeatedly, check_chain, compile_hot, finish_quietly, java_of)
from windows import window_files, window_name


@pytest.fixture
def lab(lab, resting):
    lab.options = ["--only-dumps", "-F", 2999]
    return lab


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    compile_hot(folder)
    return folder


HARMED = [version for version in JDKS if version in (9, 10)]
ATTACHED = [version for version in JDKS if version not in HARMED]


@pytest.fixture(params=ATTACHED or [DEBIANS])
def version(request):
    return request.param


@pytest.fixture
def java(version, lab, classes):
    shutil.copytree(classes, lab.folder, dirs_exist_ok=True)
    return java_of(version)


@pytest.mark.parametrize("version", ATTACHED or [DEBIANS, 25])
def test_a_flagless_jvm_has_whole_java_chains(lab, java):
    jvm = lab.start(java, "Hot")
    profile = lab.profile(jvm, 400, "--threads")
    print(f"{profile.whole(among=HOT):.2%} whole, {profile.share(CHAIN, among=HOT):.2%} chained")
    check_chain(profile)
    assert profile.messages.count("switched on HotSpot") == 1
    await_true(lambda: not agent_files(jvm.pid))
    assert [path.name for path in files_in_tmp(jvm.pid)] == [f".java_pid{jvm.pid}"]
    finish_quietly(jvm)


@pytest.mark.optimised
def test_some_cycles_and_a_sigkill_leave_it_healthy(lab, java):
    attach_repeatedly(lab, java, 4)


@pytest.mark.optimised
def test_a_collection_unloads_no_method_whose_event_is_under_way(lab, java):
    jvm = lab.start(java, *SHOW_CRASH, "Hot", 1, env={"LD_PRELOAD": BUILT / "slow-service.so"})

    def unloaded():
        return (lab.folder / "unloaded").stat().st_size

    # With no guard, the JVM aborts after some 20.
    recording, goal = lab.attach(jvm.pid, "-F", 99), unloaded() + 150
    await_true(lambda: unloaded() > goal or jvm.process.poll() is not None)
    assert jvm.process.poll() is None, jvm.process.stdout.read(4000)
    assert "switched on" in recording.stop().messages
    finish_quietly(jvm)


def test_two_jitprofs_do_not_disturb_each_other(lab, java):
    jvm = lab.start(java, "Hot")
    first, second = (lab.attach(jvm.pid, "--threads") for _ in range(2))
    first.stop()
    jvm.work(250)
    check_chain(second.stop())


@pytest.mark.optimised
def test_jitprofs_that_attach_at_once_cause_no_thread_dump(lab, java):
    attach_at_once(lab, java, 3)


def test_a_jvm_whose_tmp_hangs_holds_up_nothing_else(lab, classes):
    with fuse.mounted(lab, Path("/tmp")) as mount:
        shutil.copytree(classes, mount.backing, dirs_exist_ok=True)
        jvm = lab.start(*mount.enter, program("java"), "-XX:-UsePerfData", "Hot")
        mount.hang()
        doctor = lab.spawn(JITPROF, "doctor", "-p", jvm.pid)
        jit = lab.start(BUILT / "testjit")
        recording = lab.attach(jit.pid, "-p", jvm.pid)
        jit.work(200)
        jit.process.stdin.close()
        profile = recording.stop()
        assert b"no flags and no agent" in doctor.communicate(timeout=PATIENCE)[0]
    assert profile.share(r";gen_\d+", among="^;testjit;") > 0.9
    assert f"process {jvm.pid}: it has not answered" in profile.messages


def test_its_files_are_made_with_its_supplementary_groups(lab, classes):
    shutil.copytree(classes, lab.folder, dirs_exist_ok=True)
    jvm = lab.start("unshare", "--mount", *with_own_tmp(
        "sh", "-c", 'chgrp 4242 /tmp && chmod 775 /tmp && exec "$@"', "sh", "setpriv",
        f"--reuid={NOBODY}", f"--regid={NOBODY}", "--groups=4242", program("java"), "Hot"))
    assert "switched on" in lab.attach(jvm.pid, "-d", 0.02).wait().messages
    assert not list(Path(f"/proc/{jvm.pid}/root/tmp").glob(".jitprof*"))


def test_the_agents_dump_has_java_lines_and_unwind_rules(lab, java):
    # Code that was compiled before the agent came has lines only at its safepoints.
    jvm = lab.start(java, "-XX:+UseCountedLoopSafepoints", "Hot")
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
    jvm = lab.start(java, "Hot", env={"JAVA_TOOL_OPTIONS": " ".join(flags)})
    profile = lab.profile(jvm, 100)
    assert message in profile.messages and profile.total > 100
    finish_quietly(jvm)


def test_xrs_with_its_socket_removed_gets_no_signal(lab, java):
    jvm = lab.start(java, "-Xrs", "Hot")
    os.unlink(f"/tmp/.java_pid{jvm.pid}")
    assert "as with -Xrs" in lab.profile(jvm, 10).messages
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
    assert jvm.communicate(b"150\n")[0] == b"ready\ndone\n" and jvm.returncode == 0
    assert recording.wait().count("Hot.leaf") > 100


def test_no_enable_leaves_it_untouched(lab, java):
    jvm = lab.start(java, "Hot")
    assert lab.profile(jvm, 50, "--no-enable").count("Hot.leaf") == 0
    assert not files_in_tmp(jvm.pid)


@pytest.mark.parametrize("user_namespace", [False, True])
def test_in_a_container(lab, java, user_namespace):
    lab.folder.chmod(0o777)
    command = in_container(java, "Hot", user_namespace=user_namespace)
    jvm = lab.start(*(as_nobody(*command) if user_namespace else command))
    recording = lab.attach(only_child(jvm.pid), "--threads")
    jvm.work(250)
    check_chain(recording.stop())


@pytest.mark.busy
def test_naming_recovers_from_a_full_disk(lab, java):
    jvm = lab.start("unshare", "--mount", *with_own_tmp(java, "Hot", 100))
    subprocess.run(["nsenter", "-m", "-t", str(jvm.pid), "mount", "-o", "remount,size=32m", "/tmp"],
                   check=True)
    recording = lab.attach(jvm.pid, "--threads", "--interval", 0.2, "--out-dir", "out")
    filler = Path(f"/proc/{jvm.pid}/root/tmp/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(32 << 20))
    recording.expect("could not be written to")

    def next_window():
        """One that began after now, and in which the hot thread ran."""
        now = lab.folder / "out" / window_name(time.time_ns())
        await_true(lambda: max(window_files(now.parent), default=now) > now)
        path = window_files(now.parent)[-1]
        profile = Profile(run("report", path, "-f", "folded", "-o", "-").stdout)
        return profile if profile.count(HOT) else next_window()

    assert next_window().count(r"_\[j\];", r"Hot\.|Interpreter") == 0
    filler.unlink()
    await_true(lambda: next_window().count(CHAIN))
    recording.stop()
    finish_quietly(jvm)


def test_launch(lab, java):
    profile = lab.launch(java, "Hot", options=["--threads", "--tiers"], feed="800\n")
    assert profile.stdout == "ready\ndone\n"
    assert profile.whole(among=HOT) >= 0.9
    assert profile.share(r";Hot\.middle \[C2\]_\[j\];Hot\.leaf \[C2\]_\[j\];", among=HOT) > 0.3


@pytest.mark.skipif(21 not in JDKS, reason="optional: run make test-agent")
@pytest.mark.parametrize("version", [21])
def test_a_stub_that_is_still_being_generated_at_the_start(lab, java):
    """JDK 21's compiler thread makes some as the agent asks for all code, though not every time."""
    script = 'for i in $(seq 20); do "$0" -version & "$0" -version && wait $! || exit; done'
    profile = lab.launch("sh", "-c", script, java, options=["-F", 19])
    assert profile.messages.count("-agentpath:") == 40 and profile.stdout == ""


@pytest.mark.skipif(not HARMED, reason="optional: run make test-agent")
@pytest.mark.parametrize("version", HARMED or [9])
def test_a_release_that_the_agent_can_crash_is_not_given_it(lab, java):
    jvm = lab.start(java, "Hot")
    assert "the agent can crash JDK 9 and 10" in lab.profile(jvm, 100).messages
    assert not agent_files(jvm.pid)
    finish_quietly(jvm)
    assert "no jitdump or perf map was found" in lab.launch(java, "Hot", feed="100\n").messages
