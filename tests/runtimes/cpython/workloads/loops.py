"""Loops that PyPy compiles, and that call into its runtime."""

import time


def count():
    counts = {}
    for i in range(100000):
        key = i * 31 % 1009
        counts[key] = counts.get(key, 0) + len(str(i))
    return counts


while time.process_time() < 1.5:
    count()
