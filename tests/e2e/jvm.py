"""The JDKs under test, checks on a JVM that runs Hot.java, and on our agent in it."""

import os
import re
import signal
import subprocess
from pathlib import Path

from harness import (JITPROF, SOURCES, Recording, await_true, compile_once, open_files, program,
                     runtime)

JDKS = [int(version) for version in os.environ.get("JITPROF_JDKS", "").split()]
DEBIANS = 17
EVERY_POSITION = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
HOT = r"^;java;hot/\d+;"
CHAIN = (r";call_stub_\[j\];(Interpreter_\[j\];)+Hot\.work_\[j\];"
         r"(Hot\.middle_\[j\];(Hot\.leaf_\[j\];)?)?([^;]*_\[k\];)*$")
# JDK 8 lacks the second.
SHOW_CRASH = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+ErrorFileToStderr"]


def java_of(version):
    return program("java") if version == DEBIANS else runtime(f"openjdk{version}/bin/java")


def compile_java(folder, *arguments):
    compile_once(folder, program("javac"), "-J-XX:TieredStopAtLevel=1", "--release", "8",
                 "-Xlint:-options", "-d", ".", *arguments)


def compile_hot(folder):
    compile_java(folder, SOURCES / "Hot.java")


def javac_arguments(warm_up):
    """For a JVM that compiles the Java workloads over and over."""
    return ["Compiling", warm_up, "-d", ".", *sorted((SOURCES / "java").glob("*.java"))]


def check_chain(profile):
    assert profile.share(CHAIN, among=HOT) >= 0.9 and profile.whole(among=HOT) >= 0.99
    assert profile.share(r";Hot\.middle_\[j\];Hot\.leaf_\[j\];", among=HOT) > 0.5


def agent_files(pid):
    return [path for path in open_files(pid) if "jitprof" in Path(path).name]


def finish_quietly(jvm):
    """A SIGQUIT that went astray would have printed a thread dump."""
    jvm.request(1)
    assert jvm.expect("done\n") == "done\n"
    jvm.process.stdin.close()
    assert jvm.process.stdout.read() == b"" and jvm.process.wait() == 0


def attach_at_once(lab, java, count):
    """That many jitprofs wait for a stopped JVM, and are then let loose on it together."""
    jvm = lab.start(java, "Hot")
    os.kill(jvm.pid, signal.SIGSTOP)
    os.waitpid(jvm.pid, os.WUNTRACED)
    recordings = [Recording(process) for process in [
        lab.spawn(JITPROF, "-p", jvm.pid, "--only-dumps", stderr=subprocess.PIPE)
        for _ in range(count)]]
    for recording in recordings:
        os.kill(recording.pid, signal.SIGSTOP)
    os.kill(jvm.pid, signal.SIGCONT)
    jvm.request(300)  # by when each is due to try again
    assert jvm.expect("done\n") == "done\n"
    for recording in recordings:
        os.kill(recording.pid, signal.SIGCONT)
    for recording in recordings:
        recording.expect("'s code descriptions")
    for recording in recordings:
        assert "switched on" in recording.stop().messages
    finish_quietly(jvm)


def attach_repeatedly(lab, java, count):
    """That many recordings, and one that is killed, must leave the JVM healthy."""
    lab.options = ["--only-dumps", "-F", 1999]
    jvm = lab.start(java, *SHOW_CRASH, "Hot", 100)
    for _ in range(count):
        assert "switched on" in lab.attach(jvm.pid, "-d", 0.02).wait().messages
    killed = lab.attach(jvm.pid)
    assert agent_files(jvm.pid)
    killed.stop(signal.SIGKILL, status=-signal.SIGKILL)
    await_true(lambda: not agent_files(jvm.pid))
    check_chain(lab.profile(jvm, 250, "--threads"))
    libraries = re.findall(r" 0{8} .*jitprof-agent", Path(f"/proc/{jvm.pid}/maps").read_text())
    assert len(libraries) == 1
    finish_quietly(jvm)
