"""jitprof doctor."""

import re
import shutil
import subprocess

from harness import BUILT, JITPROF, NOBODY, SOURCES, files_in_tmp, program, run


def diagnose(*arguments, **options):
    """Returns the findings as "VERDICT topic: text" lines."""
    result = run("doctor", *arguments, **options)
    findings = re.sub(r"(?m)^(\S+) +(\S+) +", r"\1 \2: ", result.stdout)
    assert result.returncode == ("PROBLEM" in findings), findings + result.stderr
    return findings


def test_a_healthy_process(lab):
    findings = diagnose("-p", lab.start(BUILT / "testjit", "tsc", "buffered").pid)
    assert "PROBLEM" not in findings
    for line in ("ok kernel", "ok privileges", "ok sampler", "ok clock: TSC", "ok unwinding: 100%"):
        assert line in findings
    assert re.search(r"ok dump: \S+: \d+ records, the newest read from the process", findings)


def test_no_privileges(lab):
    findings = diagnose(executable=shutil.copy(JITPROF, lab.folder), user=NOBODY)
    assert re.search("PROBLEM privileges: .*sudo", findings)
    assert re.search("note kernel: .* cannot be tried without privileges", findings)


def test_the_kernels_version_number_does_not_matter(lab):
    findings = subprocess.check_output([program("setarch"), "--uname-2.6", JITPROF, "doctor"],
                                       text=True)
    assert re.search(r"ok +kernel +2\.6\.", findings) and re.search("ok +sampler", findings)


def test_no_such_process(lab):
    assert "PROBLEM process: no process has pid" in diagnose("-p", 99999999)


def test_code_that_cannot_be_unwound(lab):
    jit = lab.start(BUILT / "testjit", "style=opaque")
    assert "PROBLEM unwinding: only" in diagnose("-p", jit.pid)


def test_a_damaged_dump(lab):
    jit = lab.start(BUILT / "testjit", "mishap=garbage", "microseconds=100")
    jit.work(100)
    assert re.search("PROBLEM dump: .* is damaged", diagnose("-p", jit.pid))


def test_node_without_flags(lab):
    findings = diagnose("-p", lab.start(program("node"), SOURCES / "settled.js").pid)
    assert "ok runtime: Node; its names are read from its memory" in findings
    assert "PROBLEM" not in findings and "restart" not in findings


def test_a_jvm_is_examined_but_not_touched(lab):
    subprocess.run([program("javac"), "-d", lab.folder, SOURCES / "Hot.java"], check=True)
    jvm = lab.start(program("java"), "Hot")
    findings = diagnose("-p", jvm.pid)
    assert "ok runtime: HotSpot; its names are read from its memory" in findings
    assert "PROBLEM" not in findings and not files_in_tmp(jvm.pid)
