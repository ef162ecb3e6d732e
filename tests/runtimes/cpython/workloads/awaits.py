"""Usage: awaits.py SCENARIO [ARGUMENT...]. asyncio's tasks, in known chains, until it is killed.

With UVLOOP in its environment, it runs on that loop.
"""

import asyncio
import os
import random
import sys
import time

import ballast
from stopwatch import timing

random.seed(1)


async def park():
    await asyncio.get_running_loop().create_future()  # parked


async def under_await():
    await park()  # awaits a coroutine


async def under_task():
    await park()


async def awaits_task():
    await asyncio.ensure_future(under_task())  # awaits a task


async def under_gather():
    await park()


async def gathers():
    await asyncio.gather(under_gather(), asyncio.gather(under_gather()))  # gathers


async def under_wait():
    await park()


async def waits():
    await asyncio.wait([asyncio.ensure_future(under_wait())])


async def under_shield():
    await park()


async def shields():
    await asyncio.shield(asyncio.gather(under_shield()))


async def under_wait_for():
    await park()


async def waits_for():
    await asyncio.wait_for(under_wait_for(), 1000)


async def waits_for_future():
    await asyncio.wait_for(asyncio.get_running_loop().create_future(), 1000)


async def under_group():
    await park()


async def left_body():
    async with asyncio.TaskGroup() as group:
        group.create_task(under_group())


async def beside_body():
    await park()


async def in_body():
    async with asyncio.TaskGroup() as group:
        [group.create_task(beside_body()) for _ in range(1)]
        await park()  # in the body


async def times_out():
    async with asyncio.timeout(1000):
        await park()


async def produce():
    yield 1
    await park()  # in a generator


async def iterates():
    async for _ in produce():
        pass


class Awaitable:
    def __await__(self):
        return (yield from park().__await__())


async def awaits_object():
    await Awaitable()


async def chains():
    roots = [under_await, awaits_task, gathers, waits, shields, waits_for, waits_for_future,
             iterates, awaits_object]
    if sys.version_info >= (3, 11):
        roots += [left_body, in_body, times_out]
    return [root() for root in roots]


def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


async def computes():
    while True:
        spin(0.005)  # computes
        await asyncio.sleep(0)


async def blocks():
    while True:
        time.sleep(0.005)  # blocks
        await asyncio.sleep(0)


async def starts_both():
    await asyncio.gather(computes(), blocks())  # starts both


async def holds_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(starts_both())
        await park()


async def busy():
    return [holds_group() if sys.version_info >= (3, 11) else starts_both()]


FAMILY = """
async def {0}_leaf():
    spin(random.random() / 20000)
    await asyncio.sleep(random.choice([0, 0.0005]))

async def {0}_middle():
    await random.choice([asyncio.ensure_future, asyncio.shield, asyncio.gather])({0}_leaf())
    await {0}_leaf()

async def {0}_root():
    while True:
        await asyncio.gather({0}_middle(), {0}_middle())
"""


async def churn():
    """Short tasks of several families, which take each other's addresses."""
    families = ["red", "green", "blue"]
    for family in families:
        exec(compile(FAMILY.format(family), "families.py", "exec"), globals())
    return [globals()[family + "_root"]() for family in families * 2]


async def slow_backend(seconds):
    """Waits of one length would fall into step, and each look would see all in one backend."""
    with timing("slow"):
        await asyncio.sleep(seconds * random.uniform(0.5, 1.5))


async def fast_backend(seconds):
    with timing("fast"):
        await asyncio.sleep(seconds * random.uniform(0.5, 1.5))


async def handler(scale, garbage):
    await slow_backend(0.7 * scale)
    ballast.make_garbage(garbage)
    await fast_backend(0.3 * scale)


async def client(scale, garbage):
    await asyncio.sleep(random.random() * scale)
    while True:
        await asyncio.ensure_future(handler(scale, garbage))


async def requests(count, milliseconds, garbage=0, megabytes=0):
    ballast.fill_heap(megabytes)
    return [client(milliseconds / 1000, garbage) for _ in range(count)]


async def crowd():
    return [(gathers if i % 4 == 0 else under_await)() for i in range(8000)]


async def main(scenario, *arguments):
    roots = await globals()[scenario](*map(int, arguments))
    tasks = [asyncio.ensure_future(root) for root in roots]
    await asyncio.sleep(0.1)
    os.write(1, b"ready\n")
    await park()
    return tasks


if "UVLOOP" in os.environ:
    import uvloop
    uvloop.run(main(*sys.argv[1:]))
else:
    asyncio.run(main(*sys.argv[1:]))
