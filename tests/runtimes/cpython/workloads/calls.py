"""Ways for CPython to make calls: `calls.py NAME [NUMBER]` does one in place of hot.middle()."""

import asyncio
import hashlib
import itertools
import json
import os
import sys
import threading

sys.dont_write_bytecode = True
import hot  # noqa: E402

NUMBER = int(sys.argv[2]) if sys.argv[2:] else 0


def spin(rounds=200000):
    total = 0
    for i in range(rounds):  # the loop
        total = (total * 31 + i) % 1000003  # the sum
    return total


# Through a constructor, coroutines, a generator, and callbacks from a builtin and an extension.

class Basket:
    def __init__(self):
        self.total = json.dumps([self], default=self.généré)  # into C

    def généré(self, _):
        return sorted([1], key=価格)


def 価格(_):
    return spin()  # the last call


def produce():
    yield Basket()


async def inner():
    for _ in produce():
        await asyncio.sleep(0)


async def outer():
    await inner()


def mixed(loop=asyncio.new_event_loop()):
    loop.run_until_complete(outer())


async def cleaning():
    try:
        await asyncio.Event().wait()
    finally:
        spin()


async def waiting():
    await cleaning()


def cancelled(loop=asyncio.new_event_loop()):
    task = loop.create_task(waiting())
    loop.call_soon(task.cancel)
    loop.run_until_complete(asyncio.wait([task]))


def descend(depth):
    return descend(depth - 1) if depth else spin()


def deep():
    descend(NUMBER)


def descend_by_c(depth):
    return max([depth - 1], key=descend_by_c) if depth else spin()


def deep_by_c():
    descend_by_c(NUMBER)


# Calls so short that most samples fall between two frames.

def one():
    return two()


def two():
    return 2


def three(_):
    return four()


def four():
    return 4


def source():
    while True:
        yield five()


def five():
    return 5


def relay():
    yield from source()


def once():
    yield six()


def six():
    return 6


def fail():
    raise KeyError


class Point:
    def __init__(self):
        seven()

    @property
    def x(self):
        return eight()


def seven():
    return 7


def eight():
    return 8


def tiny(endless=relay()):
    for _ in range(2000):
        one()
        max((1, 2), key=three)
        next(endless)
        for _ in once():
            Point().x
        try:
            fail()
        except KeyError:
            pass


# Each function is called only by enter_(its number mod 16), and is freed before the next is made.

exec("".join(f"def enter_{n}(function): function()\n" for n in range(16)))


def brief():
    spin(2000)


def churn(call="brief()", numbers=itertools.count(100000)):
    number, made = next(numbers), {}
    exec(compile(f"def gen_{number}(): {call}", f"/made/{number}.py", "exec"), globals(),
         made)
    globals()[f"enter_{number % 16}"](made.popitem()[1])


def churn_slowly():
    churn("spin(1000000)")


def twins(function=lambda: brief(), numbers=itertools.count()):
    """After a long life, a function gives way to one that differs only in its name's characters.
    The allocator brings that about by chance, and writing over the name does so every time."""
    import ctypes
    number = next(numbers)
    if not number:
        name = "".join(["gen_", "00"])
        names = ["co_name", "co_qualname"][:1 + (sys.version_info >= (3, 11))]
        function.__code__ = function.__code__.replace(**dict.fromkeys(names, name))
    name, generation = function.__code__.co_name, number // 1000 % 16
    characters = id(name) + sys.getsizeof("") - 1
    ctypes.memmove(characters + len("gen_"), b"%02d" % generation, 2)
    globals()[f"enter_{generation}"](function)


# Threads that hold the GIL, that work without it, and that only wait.

def digest(data=bytes(4 << 20)):
    hashlib.sha256(data)


def in_threads():
    threads = [threading.Thread(target=target) for target in (digest, spin)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def child():
    spin(20000)
    os._exit(0)


def forks():
    if not os.fork():
        child()
    os.wait()
    spin(20000)


def in_subinterpreter(made=[]):
    from concurrent import interpreters
    made[:] = made or [interpreters.create()]
    made[0].exec("def within():\n for _ in range(500000): pass\nwithin()")


for _ in range(NUMBER * (sys.argv[1] == "in_threads")):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
sys.setrecursionlimit(max(1000, NUMBER + 100))
hot.middle = globals()[sys.argv[1]]
hot.serve()
