"""A PHP-FPM of a test's own, and a FastCGI client for it."""

import socket
import struct
import subprocess

from harness import PATIENCE, read_until

BEGIN, END, PARAMETERS, STDIN, STDOUT = 1, 3, 4, 5, 6


def record(kind, content=b""):
    return struct.pack(">BBHHxx", 1, kind, 1, len(content)) + content


def pair(name, value):
    return struct.pack(">II", 1 << 31 | len(name), 1 << 31 | len(value)) + (name + value).encode()


class Fpm:
    """Each of its two workers is replaced after `requests` requests."""

    def __init__(self, lab, command, requests=0):
        self.address = str(lab.folder / "fpm.socket")
        (lab.folder / "fpm.conf").write_text(
            f"error_log = /dev/null\n[shop]\nuser = nobody\ngroup = nogroup\npm = static\n"
            f"listen = {self.address}\npm.max_children = 2\npm.max_requests = {requests}\n")
        process = lab.spawn(*command, "--force-stderr", "-Fy", lab.folder / "fpm.conf",
                            stderr=subprocess.PIPE)
        read_until(process.stderr.fileno(), "ready to handle connections")
        self.pid = process.pid

    def get(self, script):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(self.address)
            connection.sendall(
                record(BEGIN, struct.pack(">H6x", 1)) +
                record(PARAMETERS, pair("SCRIPT_FILENAME", str(script)) +
                       pair("REQUEST_METHOD", "GET")) + record(PARAMETERS) + record(STDIN))
            answer, page, kind = connection.makefile("rb"), b"", None
            while kind != END:
                kind, size, padding = struct.unpack(">xBxxHBx", answer.read(8))
                page += answer.read(size + padding)[:size] * (kind == STDOUT)
            return page.decode()
