"""The line before the summary, on samples whose running function has no name."""

import re
import subprocess

from harness import BUILT, program, run


def blamed(messages):
    share, culprit = re.search(r"jitprof: the running function is unnamed in [\d.]+% of samples: "
                               r"([\d.]+)% are in (.+); .+\njitprof: \d+ samples.*\n$",
                               messages).groups()
    return culprit if float(share) > 50 else None


def test_a_stripped_program_is_blamed(lab):
    bare = lab.folder / "bare"
    subprocess.run([program("strip"), "-o", bare, BUILT / "native"], check=True)
    workload = lab.start(bare, "plain")
    whole = lab.attach(workload.pid, "-o", "a.pb.gz", "-o", "a.folded")
    windowed = lab.profile(workload, 100, "--out-dir", "windows")
    for messages in (whole.stop().messages, windowed.messages,
                     run("report", lab.folder / "a.pb.gz").stderr):
        assert blamed(messages) == f"{bare}, which lacks symbols"
    assert blamed(run("report", lab.folder / "a.folded").stderr) == "bare, which lacks symbols"


def test_generated_code_is_blamed_on_its_process():
    stacks = "python3;main;[unknown] 68\npython3;main 1\n"
    assert blamed(run("report", "-", input=stacks).stderr).startswith("code in python3 ")
    assert "running function" not in run("report", "-", input="a;[unknown];f 69\n").stderr


def test_an_interpreter_that_stands_for_a_function_counts_as_unnamed():
    for interpreter in ("Interpreter_[j]", "Builtin:InterpreterEntryTrampoline_[j]"):
        messages = run("report", "-", input=f"start;main;{interpreter};{interpreter} 10\n").stderr
        assert "50.0% of frames unnamed" in messages and "are in the interpreter" in messages
