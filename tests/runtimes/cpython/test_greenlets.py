"""Greenlets, by themselves and under gevent and eventlet. `make test-cpython` tries more builds."""

import os
import re
import subprocess
from collections import Counter

import pytest

from harness import SOURCES, check_right, lack, runtime

pytestmark = pytest.mark.usefixtures("resting")
DEBIAN = "/usr/bin/python3"
OFTEN = ("-F", 4999)
CHAINS = ["red red_key spin", "blue blue_key spin", "child spin", "<module> middle spin"]
PAUSING = ["red red_key", "blue blue_key", "green green_inner", "<module> middle"]
STARTS_A_GREENLET = r";(greenlet::UserGreenlet::inner_bootstrap|g_initialstub|\[_greenlet[^;]*);"


@pytest.fixture(params=os.environ.get("JITPROF_GREENLETS", DEBIAN).split())
def python(request):
    return request.param if "/" in request.param else runtime(f"{request.param}/bin/python")


def require(python, library):
    if subprocess.run([python, "-c", f"import {library}"], stderr=subprocess.DEVNULL).returncode:
        if python == DEBIAN:
            lack(f"the Debian package python3-{library}")
        pytest.skip(f"optional: {python} has no {library}")


def start(lab, python, library, rounds):
    require(python, library)
    return lab.start(python, "-B", SOURCES / "greenlets.py", library, rounds)


def chains(profile):
    """Samples by the workload's own functions, but for those that only switch."""
    counts = Counter()
    for frames, count in profile.stacks:
        names = [frame.split()[0] for frame in frames
                 if re.search(r"greenlets\.py|^\[(trunc|unknown|native)", frame)]
        counts[" ".join(name for name in names if not re.search("pause|lambda", name))] += count
    return counts


@pytest.mark.parametrize("library", ["greenlet", "gevent", "eventlet"])
def test_a_greenlet_has_all_its_own_frames_and_no_others(lab, python, library):
    profile = lab.profile(start(lab, python, library, 5000), 300, *OFTEN)
    counts = chains(profile)
    print(f"{profile.whole():.2%} of {profile.total} whole")
    assert {chain for chain in counts if "spin" in chain} == set(CHAINS), profile
    in_greenlets = profile.count(r";(red|blue|child) .*;spin ")
    assert profile.count(rf"^;[^;]+{STARTS_A_GREENLET}", ";spin ") == in_greenlets > 100
    assert not profile.count(r"(g_switch|_start);.*;spin ", r";(red|blue|child) ")
    assert profile.count(r"^;[^;]+;_start;.*;serve ") == profile.count(";serve ") > 0


@pytest.mark.parametrize("library", ["greenlet", "gevent"])
def test_a_switch_mixes_no_two_greenlets(lab, python, library):
    profile = lab.profile(start(lab, python, library, 1), 600, *OFTEN)
    possible = {" ".join(chain.split()[:length]) for chain in CHAINS + PAUSING
                for length in range(4)}
    unnamed = r"\[truncated\]|(\[unknown\] ?)+"
    wrong = {chain: count for chain, count in chains(profile).items()
             if chain not in possible and not re.fullmatch(unnamed, chain)}
    print(f"{profile.whole():.2%} of {profile.total} whole, {sum(wrong.values())} wrong")
    check_right(sum(wrong.values()), profile.total, evidence=wrong)
    assert profile.count(r"\[truncated\]") > 0 and profile.share(r"\[unknown\]") <= 0.01


def test_a_greenlet_that_is_too_deep_is_marked(lab, python):
    require(python, "greenlet")
    script = (f"import sys; sys.path[:0] = ['{(SOURCES / 'hot.py').parent}']\n"
              "import greenlet, hot\n"
              "def descend(depth): return descend(depth - 1) if depth else hot.serve()\n"
              "greenlet.greenlet(descend).switch(300)")
    workload = lab.start(python, "-Bc", script)
    assert lab.profile(workload, 60, *OFTEN, "--max-depth", 200).whole(among=";leaf ") == 0
    assert lab.profile(workload, 60, *OFTEN).share(r"(;descend .*?){301}", among=";leaf ") == 1


@pytest.mark.exhaustive("eventlet")
@pytest.mark.parametrize("library", ["gevent", "eventlet"])
def test_a_hub_that_waits_is_whole(lab, python, library):
    require(python, library)
    script = (f"import {library} as library; library.sleep(0)\n"
              "print('ready', flush=True); library.sleep(1000)")
    profile = lab.attach(lab.start(python, "-c", script).pid, "--wall", "-F", 997, "-d", 0.3).wait()
    waiting = r"(?i)poll.*;\[sleeping\];$"
    assert profile.share(rf"^;[^;]+{STARTS_A_GREENLET}.*run {library}/", among=waiting) == 1
    assert not profile.count(r"<module>|\[unknown\]", waiting)
