"""Makes jitdumps."""

import struct


class Dump:
    def __init__(self, order="<", magic=0x4A695444, version=1, header_size=40, machine=62):
        self.order = order
        self.data = self.pack("6I2Q", magic, version, header_size, machine, 0, 7, 5, 0)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, time, body=b""):
        self.data += self.pack("IIQ", kind, 16 + len(body), time) + body
        return self

    def load(self, time, address, size, name, index=1):
        fields = self.pack("II4Q", 7, 8, address, address, size, index)
        return self.record(0, time, fields + name + b"\0" + b"\x90" * size)

    def move(self, time, old, new, size, index=1):
        return self.record(1, time, self.pack("II5Q", 7, 8, new, old, new, size, index))

    def debug_info(self, time, address, entries):
        lines = b"".join(self.pack("QII", at, line, 0) + name + b"\0" for at, line, name in entries)
        return self.record(2, time, self.pack("QQ", address, len(entries)) + lines)

    def unwinding_info(self, time):
        return self.record(4, time, self.pack("3Q", 20, 20, 0) + bytes(20))

    def save(self, path):
        path.write_bytes(self.data)
        return path
