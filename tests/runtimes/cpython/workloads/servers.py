"""Usage: servers.py fastapi|gevent, which prints its port; or servers.py load PORT.

A request awaits one backend for 70 ms and another for 30. The load keeps 32 in flight.
"""

import asyncio
import random
import socket
import sys

from stopwatch import timing


def serve_fastapi(listener):
    import fastapi
    import uvicorn

    app = fastapi.FastAPI()

    async def slow_backend():
        with timing("slow"):
            await asyncio.sleep(0.07)

    async def fast_backend():
        with timing("fast"):
            await asyncio.sleep(0.03)

    @app.get("/")
    async def checkout():
        await slow_backend()
        await fast_backend()
        return "done"

    uvicorn.Server(uvicorn.Config(app, loop="uvloop", log_level="error")).run([listener])


def serve_gevent(listener):
    import gevent.pywsgi
    import gevent.socket

    def slow_backend():
        with timing("slow"):
            gevent.sleep(0.07)

    def fast_backend():
        with timing("fast"):
            gevent.sleep(0.03)

    def checkout(environment, respond):
        slow_backend()
        fast_backend()
        respond("200 OK", [])
        return [b'"done"']

    listener = gevent.socket.socket(fileno=listener.detach())
    gevent.pywsgi.WSGIServer(listener, checkout, log=None).serve_forever()


async def client(port, has_reply):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while True:
        writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        await reader.readuntil(b'"done"')
        if not has_reply.is_set():
            await asyncio.sleep(random.random() / 10)
            has_reply.set()


async def load(port):
    events = [asyncio.Event() for _ in range(32)]
    clients = asyncio.gather(*(client(port, event) for event in events))
    for event in events:
        await event.wait()
    print("ready", flush=True)
    await clients


random.seed(1)
if sys.argv[1] == "load":
    asyncio.run(load(int(sys.argv[2])))
else:
    bound = socket.create_server(("127.0.0.1", 0))
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(bound.getsockname()[1], flush=True)
    globals()["serve_" + sys.argv[1]](bound)
