"""Bun, as npm installs it. Where only its name and its version matter, a stand-in will do."""

import re
import shutil

import pytest

from harness import BUILT, SOURCES, optional_runtime, run

BUN = "bun/node_modules/.bin/bun"
SWITCH = "BUN_JSC_useJITDump"
CHAIN = r";__libc_start_main;.*;middle_\[j\];leaf_\[j\];"


@pytest.fixture
def stand_in(lab):
    (lab.folder / "bun").symlink_to(shutil.copy(BUILT / "print-version", lab.folder / "bun.exe"))
    return lab.folder / "bun"


def test_a_running_bun_is_told_how_to_restart(lab, stand_in):
    findings = run("doctor", "-p", lab.start(stand_in, "echo ready; cat").pid).stdout
    assert re.search(rf"PROBLEM +runtime +Bun is not describing .*1\.3\.14.* {SWITCH}=1", findings)


@pytest.mark.parametrize("wrapper, version, is_asked", [
    ([], "1.3.9", False), (["env"], "1.5.0", False), ([], "1.10.0", True)])
def test_only_a_bun_that_will_survive_it_is_asked_for_a_dump(lab, stand_in, wrapper, version,
                                                             is_asked):
    profile = lab.launch(*wrapper, stand_in, "env", env={"VERSION": version},
                         options=["--only-dumps"])
    assert (f"{SWITCH}=1" in profile.stdout) == is_asked
    assert ("BUN_JSC_jitDumpDirectory=" in profile.stdout) == is_asked
    assert ("Bun's functions are unnamed" in profile.messages) != is_asked


def test_launching(lab):
    profile = lab.launch(optional_runtime(BUN), SOURCES / "hot-bun.js", feed="700\n",
                         options=["--only-dumps"])
    assert profile.stdout == "ready\ndone\n" and not list(lab.folder.iterdir())
    assert profile.count(CHAIN) > 500 and profile.whole() > 0.99


def test_attaching(lab):
    bun = lab.start(optional_runtime(BUN), SOURCES / "hot-bun.js",
                    env={SWITCH: "1", "BUN_JSC_jitDumpDirectory": lab.folder})
    profile = lab.profile(bun, 700)
    assert profile.share(CHAIN, among=r";leaf_\[j\];") > 0.99
    assert profile.count(CHAIN) > 250 and profile.whole() > 0.99
