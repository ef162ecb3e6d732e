"""As gaps.c, under 50 frames of as many Python functions."""

import sys
from time import monotonic_ns

FRAMES = 50
SHORTEST_GAP = 1000


def watch(span: int) -> list[int]:
    """`span` is in nanoseconds, as are the clock's readings."""
    last, rounds, found = monotonic_ns(), 0, []
    end = last + span
    while (now := monotonic_ns()) < end:
        rounds += 1
        if now - last >= SHORTEST_GAP:
            found += last, now - last
        last = now
    return [rounds, *found]


descend = watch
for level in range(FRAMES - 2):
    made = {"called": descend}
    exec(compile(f"def level_{level}(span): return called(span)", f"/srv/app/part_{level // 3}.py",
                 "exec"), made)
    descend = made[f"level_{level}"]

print("ready", flush=True)
for line in sys.stdin:
    print(*descend(int(line) * 10**6), flush=True)
