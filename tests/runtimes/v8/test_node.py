"""Real V8, named from its dump alone. test_v8.py has the reader of its memory."""

import re
from pathlib import Path

import pytest

from harness import SOURCES, lack, program, run

TYPESCRIPT = Path("/usr/share/nodejs/typescript")


def test_the_settled_hot_function_is_named_while_its_record_is_unflushed(lab):
    node = lab.start(program("node"), "--perf-prof", SOURCES / "settled.js")
    profile = lab.attach(node.pid, "-d", 1, "--only-dumps").wait()
    share = profile.share(r";hotLeaf settled.js:6_\[j\];([^;]*_\[k\];)*$")
    print(share)
    assert share >= 0.95


def test_reused_addresses_never_get_another_generations_name(lab):
    node = lab.start(program("node"), "--perf-prof", "--expose-gc", "--no-turbo-inlining",
                     "--interpreted-frames-native-stack", SOURCES / "reuse.js")
    profile = lab.profile(node, 1500, "-F", 1999, "--only-dumps")
    right = wrong = 0
    for frames, count in profile.stacks:
        for caller, n in re.findall(r"enter_(\d+) .*?gen_(\d+) ", ";".join(frames)):
            right += count * (int(n) % 16 == int(caller))
            wrong += count * (int(n) % 16 != int(caller))
    print(right, wrong)
    assert wrong == 0 and right >= 0.95 * profile.count(r"enter_\d") > 200

    listing = run("dump", lab.folder / f"jit-{node.pid}.dump").stdout
    starts = re.findall(r"code_addr=(\S+) .* name=.*gen_\d", listing)
    assert len(set(starts)) < len(starts), "V8 reused no address, so this proved nothing"


@pytest.mark.exhaustive("flags0")
@pytest.mark.optimised
@pytest.mark.parametrize("flags", [[], ["--perf-prof-unwinding-info"]])
def test_the_typescript_compiler_has_whole_stacks(lab, flags):
    if not TYPESCRIPT.exists():
        lack("the Debian package node-typescript")
    node = lab.start(program("node"), "--perf-prof", *flags, SOURCES / "typescript.js", TYPESCRIPT,
                     "lib.es5.d.ts")
    profile = lab.profile(node, 1000, "-F", 1999, "--only-dumps")
    print(profile.messages)
    assert profile.whole() >= 0.99
    assert profile.share(r"^;node;_start;", among=r"typescript\.js") >= 0.99
    assert profile.share(r"\[unknown\]") <= 0.005
