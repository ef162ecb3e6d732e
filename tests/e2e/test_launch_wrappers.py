"""A launch gives flags only to a runtime that no reader knows, even from behind a wrapper."""

import os
import shutil
import subprocess

import pytest

from harness import SOURCES, program

SHOW_NODE = "-p process.env.NODE_OPTIONS"
SHOW_PHP = """-r 'var_dump(getenv("PHP_INI_SCAN_DIR"));'"""


@pytest.fixture(scope="session")
def unknown(tmp_path_factory):
    """A folder with a `node` of a version that no reader knows. It prints its NODE_OPTIONS."""
    folder = tmp_path_factory.mktemp("unknown")
    subprocess.run([program("cc"), "-rdynamic", "-o", folder / "node", SOURCES / "fake-node.c"],
                   check=True)
    os.truncate(folder / "node", 20 << 20)
    return folder


def write_script(path, text):
    path.write_text(text + "\n")
    path.chmod(0o755)
    return path


def first_on_path(folder):
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def test_an_unknown_runtime_behind_a_wrapper_keeps_its_flags(lab, unknown):
    write_script(lab.folder / "start", f"#!/bin/sh\necho node >&2\nNODE={unknown}/node\n$NODE")
    write_script(lab.folder / "app", f"#!{unknown}/node")
    for command in (["env", "A=1", unknown / "node"], ["sh", "-c", f"cd / && '{unknown}/node'"],
                    ["./start"], ["nice", "sh", "-e", "start"], ["./app"]):
        assert lab.launch(*command).stdout.startswith("--perf-prof "), command


def test_so_does_one_that_a_known_runtime_starts(lab, unknown):
    profile = lab.launch(program("php"), "-r", "passthru('node');", env=first_on_path(unknown))
    assert profile.stdout.startswith("--perf-prof ")


def test_a_known_runtime_behind_a_wrapper_gets_none(lab, unknown):
    write_script(lab.folder / "start",
                 f"#!/bin/sh\n# Not {unknown}/node.\n{program('node')} {SHOW_NODE}")
    assert lab.launch("./start", env=first_on_path(unknown)).stdout == "undefined\n"


def test_nor_does_one_behind_a_version_managers_shim(lab):
    for name in ("node", "php"):
        program(name)
        write_script(lab.folder / name, '#!/bin/sh\nPATH=${PATH#*:} exec "${0##*/}" "$@"')
    (lab.folder / "early.js").write_text("require('fs').appendFileSync('runs', 'x')")
    profile = lab.launch("sh", "-c", f"node {SHOW_NODE}; php {SHOW_PHP}",
                         env={**first_on_path(lab.folder), "NODE_OPTIONS": "-r ./early.js"})
    assert profile.stdout == "-r ./early.js\nbool(false)\n"
    assert (lab.folder / "runs").read_text() == "x"


def test_looking_at_a_program_does_not_run_it(lab):
    """With no dynamic loader, it would run whatever its environment."""
    (lab.folder / "count.c").write_text(
        '#include <stdio.h>\nint main(void) { return fputs("x", fopen("runs", "a")) < 0; }')
    subprocess.run([program("cc"), "-static", "-o", "node", "count.c"], cwd=lab.folder, check=True)
    for name in ("php", "python3"):
        shutil.copy(lab.folder / "node", lab.folder / name)
    lab.launch("ls", "./node", "./php", "./python3")
    lab.launch("./node")
    assert (lab.folder / "runs").read_text() == "x"
