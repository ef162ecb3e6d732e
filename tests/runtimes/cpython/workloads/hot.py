"""A known call chain for CPython. control.h describes the protocol."""

import os
import select
import time

IDLE_WAIT = None if "RESTS" in os.environ else 0


def leaf(rounds):
    total = 0
    for i in range(rounds):
        total = (total * 31 + i) % 1000003
    return total


def middle():
    return leaf(100000)


def serve():
    deadline = None
    os.write(1, b"ready\n")
    while True:
        middle()
        if deadline and time.process_time() >= deadline:
            deadline = None
            os.write(1, b"done\n")
        if not deadline and select.select([0], [], [], IDLE_WAIT)[0]:
            line = os.read(0, 32)
            if not line:
                return
            deadline = time.process_time() + int(line) / 1000


if __name__ == "__main__":
    serve()
