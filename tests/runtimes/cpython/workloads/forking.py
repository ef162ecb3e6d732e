"""Forks at the first request. The child goes on as hot.py does, under a frame from before."""

import os
import sys

sys.dont_write_bytecode = True
import hot  # noqa: E402


def supervise():
    os.write(1, b"ready\n")
    os.read(0, 32)
    if os.fork():
        os.wait()
    else:
        hot.serve()


supervise()
