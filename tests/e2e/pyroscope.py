"""A strict mock of Pyroscope's /ingest, on loopback."""

import re
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from pprof import Pprof

NAME = r"([-./\w]+)\{((?:[\w.]+=[^,}]*(?:,|(?=\})))*)\}"


def parse(path, headers, body):
    url = urlsplit(path)
    query = dict(parse_qsl(url.query, strict_parsing=True, errors="strict"))
    assert url.path == "/ingest" and query["format"] == "pprof"
    assert "multipart" not in headers["Content-Type"]
    profile = Pprof(body)
    profile.service, labels = re.fullmatch(NAME, query["name"], re.ASCII).groups()
    profile.labels = dict(pair.split("=", 1) for pair in labels.split(",") if pair)
    profile.headers = headers
    assert len(profile.samples) <= 16000 and profile.size <= 4 << 20
    assert -600 < time.time() - profile.start / 1e9 < 3600
    assert int(query["from"]) == profile.start // 10**9
    assert int(query["from"]) < int(query["until"]) < profile.end / 1e9 + 1
    assert all(len(labels) <= 26 for labels, _, _ in profile.samples)
    return profile


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.times.append(time.monotonic())
        server.gate.wait()
        status, headers, reply = server.script.pop(0) if server.script else (200, {}, "")
        try:
            profile = parse(self.path, self.headers, body)
            server.accepted.extend([profile] * (status == 200))
        except Exception as fault:
            server.faults.append((self.path, fault))
            status = 422
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(reply)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *arguments):
        pass


class Pyroscope(ThreadingHTTPServer):
    """Refuses connections until it is opened. `script` holds the next (status, headers, body)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accepted, self.faults, self.script, self.times = [], [], [], []
        self.gate = threading.Event()
        self.gate.set()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.02])

    def open(self, certificate=None):
        self.server_activate()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        self.thread.start()

    def close(self):
        self.gate.set()
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()

    def total(self):
        return sum(profile.total for profile in self.accepted)
