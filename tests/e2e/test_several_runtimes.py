"""Processes with more than one runtime, and those that are gone before jitprof hears of them."""

import subprocess
from pathlib import Path

import pytest

from harness import OFTEN, SOURCES, program
from jvm import compile_hot
from machine import Machine

pytestmark = pytest.mark.usefixtures("resting")
PYTHON = "/usr/bin/python3"
FINDS_HOT = {"PYTHONPATH": str((SOURCES / "hot.py").parent), "PYTHONDONTWRITEBYTECODE": "1"}


def python_in_node(lab):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "addon.node", SOURCES / "hosts/python-addon.c"],
                   cwd=lab.folder, check=True)
    (lab.folder / "host.js").write_text(
        "function host() { try { require('./addon.node'); } catch {} }\nhost();\n")
    return ([program("node"), "host.js"],
            r";host host.js:1_\[j\];.*;run_python;.*;serve hot.py_\[j\];middle hot.py_\[j\];leaf ")


def jvm_in_python(lab):
    compile_hot(lab.folder)
    library = Path(program("java")).resolve().parents[1] / "lib/server/libjvm.so"
    return ([PYTHON, SOURCES / "hosts/jvm_host.py", library],
            r";serve hot.py_\[j\];call_java jvm_host.py_\[j\];.*;call_stub_\[j\];Hot.middle_\[j\];")


def php_beside_python(lab):
    return (["env", "LD_PRELOAD=libpython3.11.so.1.0", program("php"), SOURCES / "hot.php"],
            r";serve hot.php:\d+_\[j\];middle hot.php:\d+_\[j\];leaf ")


@pytest.mark.parametrize("is_launched", [False, True], ids=["attached", "launched"])
@pytest.mark.parametrize("prepare", [python_in_node, jvm_in_python, php_beside_python])
def test_the_calls_of_all_runtimes_make_one_stack(lab, prepare, is_launched):
    command, chain = prepare(lab)
    if is_launched:
        profile = lab.launch(*command, options=OFTEN, feed="150\n", env=FINDS_HOT)
    else:
        profile = lab.profile(lab.start(*command, env=FINDS_HOT), 150, *OFTEN)
    assert profile.share(chain, among=r";serve hot\.") > 0.9, profile
    assert profile.whole(among=r";serve hot\.") > 0.99, profile


BRIEF = {
    "python": (f"{PYTHON} -S brief", "import time\ndef hot():\n  end = time.process_time() + 0.01\n"
               "  while time.process_time() < end: sum(range(1000))\nhot()\n"),
    "php": ("php -n brief", "<?php function hot() { for ($i = 0; $i < 3000000; $i++); } hot();"),
}


@pytest.mark.parametrize("runtime", BRIEF)
def test_a_known_program_is_named_from_its_first_sample(lab, runtime):
    """Each process gets one sample or two."""
    command, text = BRIEF[runtime]
    program(command.split()[0])
    (lab.folder / "brief").write_text(text)
    machine = Machine(lab)
    recording = machine.record("-a", "-F", 61)
    machine.shell(f"for i in $(seq 100); do {command}; done")
    profile = recording.stop()
    named, unknown = profile.count(r";hot brief"), profile.count(r";\[unknown\];")
    assert named > 20 and unknown < named / 5, profile
