"""A FUSE file system that can be made to hang. Run as a program, this is its daemon."""

import contextlib
import ctypes
import errno
import os
import select
import struct
import sys

(LOOKUP, FORGET, GETATTR, SETATTR, OPEN, READ, WRITE, STATFS, RELEASE, FLUSH, INIT, CREATE,
 INTERRUPT, BATCH_FORGET) = 1, 2, 3, 4, 14, 15, 16, 17, 18, 25, 26, 35, 36, 42


class Daemon:
    """Passes a folder's files through. The kernel may cache their bytes, but nothing else."""

    def __init__(self, backing):
        self.paths = {1: backing}

    def attributes(self, node):
        s = os.stat(self.paths[node])
        return struct.pack("6Q10I", node, s.st_size, s.st_blocks, 0, s.st_mtime_ns // 10**9, 0, 0,
                           s.st_mtime_ns % 10**9, 0, s.st_mode, 1, s.st_uid, s.st_gid, 0, 4096, 0)

    def entry(self, name):
        path = os.path.join(self.paths[1], name.split(b"\0")[0].decode())
        node = os.stat(path).st_ino
        self.paths[node] = path
        return struct.pack("4Q2I", node, 0, 0, 0, 0, 0) + self.attributes(node)

    def answer(self, opcode, node, body):
        if opcode == INIT:
            return struct.pack("4I2HI40x", 7, 26, 0, 0, 0, 0, 65536)
        if opcode == LOOKUP:
            return self.entry(body)
        if opcode in (GETATTR, SETATTR):
            return bytes(16) + self.attributes(node)
        if opcode == CREATE:
            open(os.path.join(self.paths[1], body[16:].split(b"\0")[0].decode()), "w").close()
            return self.entry(body[16:]) + bytes(16)
        if opcode in (READ, WRITE):
            _, offset, size = struct.unpack_from("QQI", body)
            with open(self.paths[node], "rb" if opcode == READ else "r+b") as file:
                file.seek(offset)
                if opcode == READ:
                    return file.read(size)
                return struct.pack("I4x", file.write(body[40:]))
        if opcode in (OPEN, STATFS, RELEASE, FLUSH):
            return bytes({OPEN: 16, STATFS: 80}.get(opcode, 0))
        raise OSError(errno.ENOSYS, "")


def serve(backing, mountpoint):
    """After a line on stdin, takes requests and answers none: their senders cannot be killed."""
    device, daemon, is_hung = os.open("/dev/fuse", os.O_RDWR), Daemon(backing), False
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    assert not ctypes.CDLL(None).mount(b"test", mountpoint.encode(), b"fuse", 0, options.encode())
    print("ready", flush=True)
    while True:
        if 0 in select.select([0, device], [], [])[0]:
            if not os.read(0, 64):
                return
            is_hung = True
            print("done", flush=True)
            continue
        request = os.read(device, 1 << 20)
        _, opcode, unique, node = struct.unpack_from("IIQQ", request)
        if is_hung or opcode in (FORGET, INTERRUPT, BATCH_FORGET):
            continue
        try:
            status, reply = 0, daemon.answer(opcode, node, request[40:])
        except OSError as error:
            status, reply = -error.errno, b""
        os.write(device, struct.pack("IiQ", 16 + len(reply), status, unique) + reply)


class Mount:
    """Files put in `backing` appear at `path`, for commands that start with `enter`."""

    def __init__(self, lab, path):
        self.backing, self.path = lab.folder / "backing", path or lab.folder / "fuse"
        self.backing.mkdir()
        self.path.mkdir(exist_ok=True)
        # By descriptor, since the mount may cover the folder.
        backing = os.open(self.backing, os.O_PATH)
        self.daemon = lab.start("unshare", "--mount", sys.executable, "-B", __file__,
                                f"/proc/self/fd/{backing}", self.path, pass_fds=[backing])
        os.close(backing)
        self.enter = ["nsenter", "--mount", f"--wdns={self.path}", "--target", self.daemon.pid]

    def hang(self):
        self.daemon.work(0)


@contextlib.contextmanager
def mounted(lab, path=None):
    """The daemon is killed first, so that whatever is stuck on it can then be ended."""
    mount = Mount(lab, path)
    try:
        yield mount
    finally:
        mount.daemon.process.kill()


if __name__ == "__main__":
    serve(*sys.argv[1:])
