"""--async on Node. `make test-v8` runs these on each Node."""

import re

import pytest

from awaits import check_backends
from harness import SOURCES, Profile, check_right, line_of, runtime
from test_v8 import NODES, node  # noqa: F401

SLOW, FAST = (rf";route [^;]*;{name}Backend [^;]*;\[awaiting\];$"
              for name in ("slow", "fast"))
# Each is started twice, but for the last two.
SHAPES = {
    "plain;leaf": 2, "all;leaf": 6, "allSettled;leaf": 4, "any;leaf": 4, "race;leaf": 2,
    "raceWon": 2, "chained;leaf": 2, "forwarded;leaf": 2, "forwardedTimer": 2, "watched;leaf": 2,
    "iterating;rows;leaf": 2, "paused": 2, "bystander": 2,
    "leaf": 4,  # that of the race that is over, and that beside the bystander
    "sharing;leaf": 1, "sharing": 2,
}


@pytest.mark.parametrize("where", ["main", "worker"])
@pytest.mark.exhaustive("system-worker")
def test_each_suspended_chain_counts_once_and_no_dead_one(lab, node, where):  # noqa: F811
    workload = lab.start(node, "--expose-gc", SOURCES / "awaits.js", where)
    profile = lab.attach(workload.pid, "--async", "-F", 99, "-d", 1.5).wait()
    found = {}
    for frames, count in profile.stacks:
        if frames[-1] == "[awaiting]" and any("awaits.js" in frame for frame in frames):
            chain = ";".join(frame.split()[0] for frame in frames[1:-1])
            found[chain] = found.get(chain, 0) + count
    wrong = sum(n for chain, n in found.items() if chain not in SHAPES)
    check_right(wrong, profile.total, 0, found)
    ticks = found["sharing;leaf"]
    assert {chain: round(n / ticks, 1) for chain, n in found.items()} == SHAPES
    assert 0.5 * 148 < ticks <= 150
    lines = [line_of("awaits.js", f"// in {name}") for name in ("plain", "leaf")]
    assert profile.count(r";plain \S+ \(awaits.js:%d\)_\[j\];leaf \S+ \(awaits.js:%d\)"
                         % tuple(lines)) == found["plain;leaf"]


@pytest.mark.optimised
@pytest.mark.best_of_three
@pytest.mark.parametrize("load", ["calm", "allocating"])
@pytest.mark.exhaustive("system-calm|24-calm")
def test_backends_get_their_shares_and_their_total(lab, node, load):  # noqa: F811
    workload = lab.start(node, SOURCES / "backends.js", 70, 30, load)
    check_backends(lab, workload, 6000 if NODES else 2500, SLOW, FAST)


@pytest.mark.optimised
@pytest.mark.exhaustive
@pytest.mark.best_of_three
@pytest.mark.parametrize("load", ["calm", "allocating"])
def test_a_route_of_fastify_is_charged_with_its_backends(lab, node, load):  # noqa: F811
    service = lab.start(node, SOURCES / "services/awaiting.js",
                        runtime("fastify/node_modules/fastify"), 70, 30, load)
    check_backends(lab, service, 8000, SLOW, FAST)


def is_possible(caller, callee):
    """The line of a caller's await says what it awaits."""
    family, level, line = re.match(r"([abc])(\d) \S+(?: \(family.js:(\d+)\))?", caller).groups()
    lines = (None, {"1": "7", "2": "4"}.get(level))
    return callee.startswith(f"{family}{int(level) + 1} ") and line in lines


@pytest.mark.exhaustive("system")
def test_no_chain_has_an_impossible_edge(lab, node):  # noqa: F811
    workload = lab.start(node, SOURCES / "families.js")
    profile, suspended = Profile(""), r"[abc]1 .*[abc]2 .*\[awaiting\]"
    # On a busy machine, a turn gives fewer.
    for _ in range(10):
        if profile.count(suspended) < 10000:
            profile.stacks += lab.profile(workload, 5000 if NODES else 1500, "--async").stacks
    wrong = []
    for frames, count in profile.stacks:
        calls = [frame for frame in frames if re.match(r"[abc]\d ", frame)]
        if not all(map(is_possible, calls, calls[1:])):
            wrong.append((count, calls))
    check_right(sum(count for count, _ in wrong), profile.count(), 0, wrong)
    assert profile.count(suspended) >= 10000
    whole = r"^;[^;]+;\(anonymous\) families.js[^;]*;client [^;]*;[abc]1 [^;]*;[abc]2 [^;]*;"
    assert profile.share(whole + r"([abc]3 [^;]*;)?compute ", among=";compute ") >= 0.98
    assert profile.count(whole + r"[abc]3 [^;]*;block .*\[sleeping\]") >= 10
    assert profile.count(r"epoll.*\[sleeping\]") == 0
