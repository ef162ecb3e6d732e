"""The true times of a workload's waits. SIGUSR1 prints them, on a line of JSON."""

import contextlib
import json
import signal
import time

spans = []


@contextlib.contextmanager
def timing(name):
    spans.append(span := [name, time.monotonic(), None])
    yield
    span[2] = time.monotonic()


signal.signal(signal.SIGUSR1, lambda *_: print(json.dumps(spans), flush=True))
