"""Passes for a .NET process, and answers each request on its socket with the HRESULT given.
For "exit", it makes its map and exits with no answer."""

import os
import socket
import struct
import sys
from pathlib import Path

Path("/proc/self/comm").write_text(".NET Finalizer")
with socket.socket(socket.AF_UNIX) as server:
    server.bind(f"{os.environ['TMPDIR']}/dotnet-diagnostic-{os.getpid()}-0-socket")
    server.listen()
    print("ready", flush=True)
    for code in sys.argv[1:]:
        with server.accept()[0] as client:
            client.recv(24)
            if code == "exit":
                Path(f"/tmp/perf-{os.getpid()}.map").touch()
                sys.exit()
            client.send(struct.pack("<14sHBBHI", b"DOTNET_IPC_V1", 24, 255, 255, 0, int(code, 16)))
    sys.stdin.read()
