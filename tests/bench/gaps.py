"""Usage: gaps.py [WIDTH]. As gaps.c, under 50 frames of as many Python functions. With a width,
each of the inner 25 is drawn afresh every 5 ms from that many."""

import sys
from collections.abc import Callable
from random import choice
from time import monotonic_ns

FRAMES = 50
WIDTH = int(sys.argv[1]) if sys.argv[1:] else 1
# In nanoseconds, as are the clock's readings.
SHORTEST_GAP = 1000
STAY = 5 * 10**6 if WIDTH > 1 else sys.maxsize


def watch(found: list[int], last: int, end: int) -> int:
    """Counts its rounds in found[0], appends the gaps, and returns the last reading."""
    rounds = 0
    while last < end:
        now = monotonic_ns()
        rounds += 1
        if now - last >= SHORTEST_GAP:
            found += last, now - last
        last = now
    found[0] += rounds
    return last


def make_level(level: int, number: int, below: list[Callable]) -> Callable:
    made, name = {"below": below, "choice": choice}, f"level_{level}_{number}"
    called = "choice(below)" if below[1:] else "below[0]"
    exec(compile(f"def {name}(found, last, end): return {called}(found, last, end)",
                 f"/srv/app/part_{level // 3}.py", "exec"), made)
    return made[name]


def serve() -> None:
    below = [watch]
    for level in range(FRAMES - 3):
        below = [make_level(level, n, below) for n in range(WIDTH if level < FRAMES // 2 else 1)]
    print("ready", flush=True)
    for line in sys.stdin:
        found, last = [0], monotonic_ns()
        end = last + int(line) * 10**6
        while last < end:
            last = below[0](found, last, min(end, last + STAY))
        print(" ".join(map(str, found)), flush=True)


serve()
