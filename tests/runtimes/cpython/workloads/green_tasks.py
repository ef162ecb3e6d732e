"""Usage: green_tasks.py LIBRARY SCENARIO [ARGUMENT...]. As awaits.py, with gevent or eventlet."""

import importlib
import os
import random
import sys
import time

import ballast
from stopwatch import timing

library = importlib.import_module(sys.argv[1])
random.seed(1)


def park():
    library.sleep(1000)  # parked


def through_c():
    sorted([1], key=lambda _: park())  # through C


def in_generator():
    for _ in (park() for _ in [1]):
        pass


def chains():
    if sys.argv[1] == "gevent":
        library.get_hub().threadpool.apply(int)
    return [park, through_c, in_generator]


def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def computes():
    while True:
        spin(0.005)  # computes
        library.sleep(0.001)


def blocks():
    while True:
        time.sleep(0.005)  # blocks
        library.sleep(0.001)


def busy():
    return [computes, blocks]


def finish(greenlet):
    greenlet.join() if sys.argv[1] == "gevent" else greenlet.wait()


FAMILY = """
def {0}_leaf():
    spin(random.random() / 20000)
    library.sleep(random.choice([0, 0.0005]))

def {0}_middle():
    {0}_leaf()
    {0}_leaf()

def {0}_root():
    while True:
        finish(library.spawn({0}_middle))
        {0}_middle()
"""


def churn():
    families = ["red", "green", "blue"]
    for family in families:
        exec(compile(FAMILY.format(family), "families.py", "exec"), globals())
    return [globals()[family + "_root"] for family in families * 3]


def slow_backend(seconds):
    """Waits of one length would fall into step, and each look would see all in one backend."""
    with timing("slow"):
        library.sleep(seconds * random.uniform(0.5, 1.5))


def fast_backend(seconds):
    with timing("fast"):
        library.sleep(seconds * random.uniform(0.5, 1.5))


def handler(scale, garbage):
    slow_backend(0.7 * scale)
    ballast.make_garbage(garbage)
    fast_backend(0.3 * scale)


def requests(count, milliseconds, garbage=0, megabytes=0):
    def client():
        library.sleep(random.random() * milliseconds / 1000)
        while True:
            finish(library.spawn(handler, milliseconds / 1000, garbage))

    ballast.fill_heap(megabytes)
    return [client] * count


def crowd():
    return [through_c, in_generator, in_generator, in_generator] * 2500


def main(scenario, *arguments):
    greenlets = [library.spawn(root) for root in globals()[scenario](*map(int, arguments))]
    library.sleep(0.1)
    library.sleep(0.01)
    os.write(1, b"ready\n")
    park()
    return greenlets


main(*sys.argv[2:])
