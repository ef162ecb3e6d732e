"""By default a launch changes how no program runs, and says what a runtime with no names needs."""

import os
import re
import shutil

from beam import changed_emulator, make_later
from harness import SOURCES, program


def cures(messages):
    return [line for line in messages.splitlines() if "; " in line]


def test_it_adds_one_variable_that_does_nothing_by_itself(lab):
    seen = dict(line.split("=", 1) for line in lab.launch("env", "-0").stdout.split("\0")[:-1])
    assert seen == os.environ


def test_it_runs_no_program_but_the_command(lab):
    for name in ("ruby", "php", "node", "python3", "bun"):
        (lab.folder / name).write_text("#!/bin/sh\necho $0 >>runs\n")
        (lab.folder / name).chmod(0o755)
    lab.launch("./bun", env={"PATH": str(lab.folder)})
    assert (lab.folder / "runs").read_text() == "./bun\n"


def test_an_older_ruby_further_down_still_runs(lab):
    (lab.folder / "ruby").write_text("#!/bin/sh\necho --yjit-perf\n")
    (lab.folder / "ruby").chmod(0o755)
    profile = lab.launch("env", program("ruby"), "--disable-gems", "-e", "puts 1",
                         env={"PATH": f"{lab.folder}:{os.environ['PATH']}"})
    assert profile.stdout == "1\n"


def test_a_child_that_outlives_it_is_left_no_folder(lab):
    profile = lab.launch("sh", "-c", "sleep 1 >&- 2>&- & env")
    assert not re.search(r"/jitprof-\w{6}\b", profile.stdout + profile.messages)


def test_a_runtime_with_no_names_gets_one_cure_for_all_its_processes(lab):
    erl, env = changed_emulator(lab.folder, "system", make_later)
    once = f"echo 200 | {erl} -noshell -s chains main loop"
    messages = lab.launch("sh", "-c", f"{once}; {once}", env=env).messages
    assert len(re.findall("Erlang is not describing its code.*; .*add --only-dumps", messages)) == 1


def test_a_runtime_that_is_read_or_has_a_log_gets_none(lab):
    deno = shutil.copy("/bin/sh", lab.folder / "deno")
    script = ("echo 1000 1 f >/tmp/perf-$$.map; echo $$; i=0; "
              "while [ $((i += 1)) -lt 150000 ]; do :; done")
    profile = lab.launch("sh", "-c", f"{deno} -c '{script}'; node {SOURCES / 'hot.js'} 150")
    os.unlink(f"/tmp/perf-{profile.stdout.split()[0]}.map")
    assert "--only-dumps" not in profile.messages and "restart" not in profile.messages
