"""Greenlets that switch at several depths, some from under C.

Its arguments are the library to use, and how much to work between switches.
Each kind has functions of its own, so a stack that mixes two greenlets shows it.
"""

import sys

import hot

SWITCHES = 5


def spin():
    return hot.leaf(int(sys.argv[2]))


def red():
    while True:
        sorted([0], key=red_key)


def red_key(_):
    spin()
    pause()


def blue():
    while True:
        sorted([0], key=blue_key)


def blue_key(_):
    spin()
    pause()


def green():
    while True:
        green_inner()


def green_inner():
    """Its children start deeper on the stack than the others."""
    list(map(spawn, [child]))
    pause()


def child():
    spin()


def with_greenlet():
    from greenlet import getcurrent, greenlet
    main, workers = getcurrent(), [greenlet(function) for function in (red, blue, green)]

    def pause():
        if getcurrent() is main:
            workers[0].switch()
        else:
            [*workers, main][workers.index(getcurrent()) + 1].switch()

    return pause, lambda function: greenlet(function).switch()


def with_library(library):
    for function in (red, blue, green):
        library.spawn(function)
    return lambda: library.sleep(0), library.spawn


def middle():
    for _ in range(SWITCHES):
        pause()
    spin()


pause, spawn = (with_greenlet() if sys.argv[1] == "greenlet" else
                with_library(__import__(sys.argv[1])))
hot.middle = middle
hot.serve()
