"""Bun, as npm installs it. Where only its name and its version matter, a stand-in will do."""

import re
import shutil
import subprocess

import pytest

from harness import BUILT, SHARED_SOURCES, SOURCES, optional_runtime, program, run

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
    assert ("Bun's functions" in profile.messages) != is_asked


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


def compiled_stand_in(lab, version):
    """It prints whether it was asked for a dump, and any argument that it was run with."""
    (lab.folder / "shop.c").write_text(
        f"""#include "control.h"
        __attribute__((section(".bun"))) char text[] = "bun-vfs bun-v{version}/bun.zip";
        int main(int argc, char **argv) {{
            struct control control = {{ 0 }};
            if (argc > 1) fopen("probed", "w");
            if (getenv("{SWITCH}")) say("asked");
            while (keep_going(&control)) spin(1000000);
        }}""")
    subprocess.run([program("cc"), "-s", f"-I{SHARED_SOURCES}", "-o", "shop", "shop.c"],
                   cwd=lab.folder, check=True)
    return "./shop"


@pytest.mark.parametrize("version, wrapper, options, cure", [
    ("1.5.0", [], [], f"add --only-dumps, which sets {SWITCH}"),
    ("1.5.0", ["env"], [], f"in its environment: {SWITCH}=1"),
    ("1.10.0", [], ["--only-dumps"], None),
    ("1.3.12", [], [], "can never be named; use Bun 1.3.14 or later"),
    ("1.3.12", [], ["--only-dumps"], "can never be named; use Bun 1.3.14 or later")])
def test_a_compiled_program_is_asked_or_gets_one_cure(lab, version, wrapper, options, cure):
    profile = lab.launch(*wrapper, compiled_stand_in(lab, version), options=options, feed="200\n")
    assert ("asked" in profile.stdout) == (not cure) and not (lab.folder / "probed").exists()
    if cure:
        [line] = [line for line in profile.messages.splitlines() if "; " in line]
        assert cure in line


def test_launching_a_compiled_program(lab):
    subprocess.run([optional_runtime(BUN), "build", "--compile", SOURCES / "hot-bun.js",
                    "--outfile", "shop"], cwd=lab.folder, check=True)
    profile = lab.launch("./shop", feed="700\n", options=["--only-dumps"])
    assert profile.stdout == "ready\ndone\n"
    assert profile.count(CHAIN) > 500 and profile.whole() > 0.99


def test_a_dump_with_no_extension_is_read(lab):
    """As Bun 1.3 writes it."""
    jit = lab.start(BUILT / "testjit")
    [dump] = lab.folder.glob("jit-*.dump")
    dump.rename(lab.folder / f"jit-1-{jit.pid}-9yhD3d")
    assert lab.profile(jit, 100).count(r";gen_\d+") > 20
