"""A strict mock of Pyroscope's /ingest, on loopback, with the default limits of release 2.2.

Whatever the real server would refuse for good, or would take and then lose, is a fault.
"""

import json
import re
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from pprof import Pprof

NAME = r"([-./\w]+)\{((?:[\w.]+=[^,}]*(?:,|(?=\})))*)\}"
RATE, BURST = 4 << 20, 2 << 20
MAX_SERIES = 5000


def parse(path, headers, body):
    url = urlsplit(path)
    query = dict(parse_qsl(url.query, strict_parsing=True, errors="strict"))
    assert url.path == "/ingest" and query["format"] == "pprof"
    assert "multipart" not in headers["Content-Type"]
    profile = Pprof(body)
    profile.service, labels = re.fullmatch(NAME, query["name"], re.ASCII).groups()
    profile.labels = dict(pair.split("=", 1) for pair in labels.split(",") if pair)
    profile.headers = headers
    assert len(profile.samples) <= 16000 and profile.size <= BURST
    assert -600 < time.time() - profile.start / 1e9 < 3600
    assert int(query["from"]) == profile.start // 10**9
    assert int(query["from"]) < int(query["until"]) < profile.end / 1e9 + 1
    assert all(len(names) <= 1000 for _, names, _ in profile.samples), "leaves would be cut off"
    profile.series = {series_of(profile, labels)
                      for labels in {frozenset(labels.items()) for labels, _, _ in profile.samples}}
    return profile


def series_of(profile, sample_labels):
    """The labels in the name override a sample's, and the server adds three of its own."""
    assert all(isinstance(value, str) for _, value in sample_labels), "numbers would be dropped"
    labels = {**dict(sample_labels), "service_name": profile.service,
              **{key: value.strip() for key, value in profile.labels.items()}}
    assert len(labels) + 3 <= 30 and all(len(value.encode()) <= 2048 for value in labels.values())
    return frozenset(labels.items())


def failure(status, cause):
    return status, {}, json.dumps({"message": f"pushing IngestInput-pprof failed {cause}"})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.times.append(time.monotonic())
        server.gate.wait()
        try:
            with server.lock:
                status, headers, reply = server.ingest(parse(self.path, self.headers, body))
        except Exception as fault:
            server.faults.append((self.path, fault))
            status, headers, reply = failure(422, "invalid_argument")
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(reply)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *arguments):
        pass


class Pyroscope(ThreadingHTTPServer):
    """Refuses connections until it is opened.

    `script` holds the next (status, headers, body), and `failing` the one for each such service.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accepted, self.faults, self.script, self.times = [], [], [], []
        self.failing, self.series, self.stored = {}, set(), set()
        self.allowance, self.refilled, self.rate_limited = BURST, time.monotonic(), 0
        self.lock = threading.Lock()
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

    def ingest(self, profile):
        now = time.monotonic()
        self.allowance = min(BURST, self.allowance + RATE * (now - self.refilled))
        self.refilled = now
        if profile.size > self.allowance:
            self.rate_limited += 1
            return failure(429, "resource_exhausted: push rate limit exceeded")
        self.allowance -= profile.size
        answer = self.script.pop(0) if self.script else (200, {}, "")
        answer = self.failing.get(profile.service, answer)
        if answer[0] == 200:
            self.store(profile)
        return answer

    def store(self, profile):
        """Each of a sample's two values is a series."""
        keys = {(series, profile.start // 10**6) for series in profile.series}
        assert not keys & self.stored, "a second profile of that millisecond would be dropped"
        self.stored |= keys
        self.series |= profile.series
        assert 2 * len(self.series) <= MAX_SERIES
        self.accepted.append(profile)

    def total(self):
        return sum(profile.total for profile in self.accepted)
