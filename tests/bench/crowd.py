"""As crowd.js, under asyncio or gevent, whichever the argument names."""

import asyncio
import json
import resource
import sys
import time

HEAP_KILOBYTES = 500 * 1024
TASKS = 10000
heap: list[list[dict]] = []


def work(n: int) -> None:
    for i in range(20):
        json.loads(json.dumps(heap[(n * 7919 + i) % len(heap)][:4]))


async def run_asyncio() -> None:
    async def query(n: int) -> None:
        await asyncio.sleep(2 + n % 2000 / 1000)

    async def handle(n: int) -> None:
        await query(n)

    async def connection(n: int) -> None:
        while True:
            await handle(n)

    tasks = [asyncio.create_task(connection(n)) for n in range(TASKS)]
    print("ready", flush=True)
    while tasks and (line := await asyncio.to_thread(sys.stdin.readline)):
        served, end = 0, time.monotonic() + int(line) / 1000
        while time.monotonic() < end:
            await asyncio.sleep(0)
            work(served := served + 1)
        print(served, flush=True)


def run_gevent() -> None:
    import gevent

    def query(n: int) -> None:
        gevent.sleep(2 + n % 2000 / 1000)

    def handle(n: int) -> None:
        query(n)

    def connection(n: int) -> None:
        while True:
            handle(n)

    tasks = [gevent.spawn(connection, n) for n in range(TASKS)]
    print("ready", flush=True)
    while tasks and (line := gevent.get_hub().threadpool.apply(sys.stdin.readline)):
        served, end = 0, time.monotonic() + int(line) / 1000
        while time.monotonic() < end:
            gevent.sleep(0)
            work(served := served + 1)
        print(served, flush=True)


while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < HEAP_KILOBYTES:
    heap.append([{"id": n, "tags": [n, len(heap)]} for n in range(100)])
if sys.argv[1] == "asyncio":
    asyncio.run(run_asyncio())
else:
    run_gevent()
