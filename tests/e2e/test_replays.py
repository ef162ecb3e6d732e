"""Every reader on every version, from recordings, with no root and no runtime."""

import platform

import pytest

from harness import ROOT, Profile
from recordings import SHOWN, Replay, load

RECORDINGS = sorted(ROOT.glob("tests/runtimes/*/recordings/*.xz"))
# What each workload is known to do, whatever jitprof gave when it was recorded.
CHAINS = {
    "v8": r";digest inlining.js:16 \[turbofan\][^;]*;round inlining.js:12 \[inlined\][^;]*;mix ",
    "hotspot": r";Hot.work [^;]*;Hot.middle [^;]*\(Hot.java:37\)_\[j\];Hot.leaf ",
    "dotnet": r"\[PreJIT\].*;P.WorkAsync [^;]*\(Hot.cs:100\)"
              r".*;P.Middle[^;]*\(Hot.cs:34\)_\[j\];P.Leaf",
    "cpython": r";mixed calls.py .*;outer [^;]*;inner [^;]*;produce .*;価格 [^;]*;spin calls.py ",
    "php": r"Shop.(Basket::price|source|task) chains.php[^;]*;Shop.spin chains.php:8 ",
    "ruby": r";Shop::Cart.build [^;]*\(chains.rb:27\).*;block in Shop::Cart#discount .*#spin ",
    "erlang": r";chains:turn/2 [^;]*;chains:(loop/0 .*;chains:leaf/2|stale/0 [^;]*;chains:alt|"
              r"(dirty_)?nif/0 [^;]*;chains:spin_)",
}


def test_every_reader_has_recordings():
    readers = {path.parent.name for path in ROOT.glob("user/runtimes/*/reader.c")}
    assert readers == {path.parents[1].name for path in RECORDINGS} == set(CHAINS)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the recordings are of x86-64")
@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_a_replay_gives_the_recorded_stacks(tmp_path, path):
    profile = Replay(tmp_path, load(path)).run(*SHOWN)
    assert profile.stacks == Profile(path.with_suffix(".folded").read_text()).stacks
    assert profile.count(CHAINS[path.parents[1].name]) > profile.total / 2, profile
