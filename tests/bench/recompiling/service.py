"""As service.js, for CPython."""

import sys
import time

ROUNDS = 20000
CALLS = 50
MODULUS = 1000003
SOURCE = """
def gen_{n}(rounds):
    total = {n}
    for i in range(rounds):
        total = (total + i) % {modulus}
    return total
"""


def serve(end: float) -> None:
    enters, n = {}, 0
    exec("".join(f"def enter_{k}(f, rounds): return f(rounds)\n" for k in range(16)), enters)
    while (started := time.monotonic()) < end:
        made = {}
        exec(compile(SOURCE.format(n=n, modulus=MODULUS), "made.py", "exec"), {}, made)
        for rounds in range(ROUNDS, ROUNDS + CALLS):
            result = enters[f"enter_{n % 16}"](made[f"gen_{n}"], rounds)
            assert result == (n + rounds * (rounds - 1) // 2) % MODULUS
        now, n = time.monotonic(), n + 1
        time.sleep(max(0, min(9 * (now - started), end - now)))
    print(n * CALLS, "results were right")


serve(time.monotonic() + float(sys.argv[1]))
