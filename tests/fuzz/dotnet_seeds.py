"""Seeds for .NET: an assembly with a PDB within it, and the memory of a process that runs it."""

import struct
import zlib

BASE, SIZE = 0x7f0000000000, 8192
PDB_ID = bytes(range(20))
STRINGS = b"\0App\0Cart`1\0Shop\0Line\0Add\0List`1\0Runtime\0"
# Add(List<int32>[0...,0...], method void *(int32), !0& modreq(Line))
SIGNATURE = bytes.fromhex("200301" "1415120501080200020000" "1b00010108" "1f08101300")
BLOBS = b"\0" + bytes([len(SIGNATURE)]) + SIGNATURE
# The JIT's places for each release, and then a tree of two methods with its places.
PLACES = bytes.fromhex("04" "02039500")
PACKED_PLACES = bytes.fromhex("05" "2203" "602802")


def name(text):
    return STRINGS.index(b"\0" + text + b"\0") + 1


TABLES = {
    0x00: [struct.pack("<5H", 0, name(b"App"), 1, 0, 0)],
    0x01: [struct.pack("<3H", 1 << 2 | 2, name(b"List`1"), 0)],
    0x02: [struct.pack("<I5H", 1, name(b"Cart`1"), name(b"Shop"), 0, 1, 1),
           struct.pack("<I5H", 2, name(b"Line"), 0, 0, 1, 1)],
    0x06: [struct.pack("<I5H", 0, 0, 0, name(b"Add"), 1, 1)],
    0x20: [struct.pack("<I4HI3H", 0, 1, 0, 0, 0, 0, 0, name(b"App"), 0)],
    0x23: [struct.pack("<4HI4H", 1, 0, 0, 0, 0, 0, name(b"Runtime"), 0, 0)],
    0x29: [struct.pack("<2H", 2, 1)],
}


def metadata(tables, **heaps):
    rows = struct.pack("<6xBxQ8x", 0, sum(1 << table for table in tables))
    rows += b"".join(struct.pack("<I", len(each)) for each in tables.values())
    streams = {"~": rows + b"".join(b"".join(each) for each in tables.values()), **heaps}
    labels = [(b"#" + label.encode()).ljust(len(label) + 5 & ~3, b"\0") for label in streams]
    header = struct.pack("<4s8xI4s2xH", b"BSJB", 4, b"v4", len(streams))
    offset = len(header) + sum(8 + len(label) for label in labels)
    for label, stream in zip(labels, streams.values()):
        header += struct.pack("<II", offset, len(stream)) + label
        offset += len(stream)
    return header + b"".join(streams.values())


def pdb():
    points = bytes.fromhex("00" "0000050a01" "020000" "0001" "0301020400")
    blobs = b"\0\3src\4a.cs\4/\0\1\5" + bytes([len(points)]) + points
    return metadata({0x30: [struct.pack("<4H", 10, 0, 0, 0)], 0x31: [struct.pack("<2H", 1, 15)]},
                    Blob=blobs, Pdb=PDB_ID)


def assembly():
    """It has one section, which lies at its own offset."""
    tables = metadata(TABLES, Strings=STRINGS, Blob=BLOBS, GUID=bytes(range(16)))
    codeview = b"RSDS" + PDB_ID[:16] + bytes(4) + b"/a/App.pdb\0"
    embedded = b"MPDB" + struct.pack("<I", len(pdb())) + zlib.compress(pdb(), 0)[2:-4]
    runtime, debug, rest = 352, 368, 424
    directories = struct.pack("<48xII56xII8x", debug, 56, runtime, 72)
    return (struct.pack("<2s58xI4s2xH12xH2xH94x", b"MZ", 64, b"PE", 1, 224, 0x10b) + directories +
            struct.pack("<8x4I16x", SIZE, 0, SIZE, 0) +
            struct.pack("<4I", 72, 0, rest + len(codeview + embedded), len(tables)) +
            struct.pack("<4x4s2x2s4I", PDB_ID[16:], b"MP", 2, len(codeview), rest, 0) +
            struct.pack("<12x4I", 17, len(embedded), rest + len(codeview), 0) +
            codeview + embedded + tables)


class Memory:
    """The first bytes are the fuzzer's own. The rest that is taken is an emitted module's pools."""
    DATABASE = 128
    POOLS = {**{table: 1368 + 80 * table for table in TABLES}, "strings": 5328, "blobs": 5456,
             "guids": 5696}

    def __init__(self):
        self.bytes = bytearray(SIZE)
        pools = [self.DATABASE + at for at in self.POOLS.values()]
        self.taken = [(0, self.DATABASE + 256), *((at, at + 32) for at in pools)]

    def put(self, address, data):
        self.bytes[address - BASE:address - BASE + len(data)] = data

    def add(self, data):
        at = next(at for at in range(0, SIZE - len(data), 8)
                  if all(at + len(data) <= start or at >= end for start, end in self.taken))
        self.taken.append((at, at + len(data)))
        self.put(BASE + at, data)
        return BASE + at

    def pack(self, form, *values):
        return self.add(struct.pack("<" + form, *values))

    def points_to(self, offset, address):
        """A structure of which only that member is read."""
        return self.pack("Q", address) - offset

    def emitted_file(self):
        database = BASE + self.DATABASE
        rows = [len(TABLES.get(table, [])) for table in range(45)]
        self.put(database, struct.pack("<12xB19x45I4xI", 2, *rows, 45))
        pools = {**{table: b"".join(each) for table, each in TABLES.items()}, "strings": STRINGS,
                 "blobs": BLOBS, "guids": bytes(16)}
        for pool, data in pools.items():
            self.put(database + self.POOLS[pool] + 8,
                     struct.pack("<2Q2I", self.add(data), 0, 0, len(data)))
        return self.pack("24xQ", self.points_to(16, database))

    def module(self, release, is_emitted):
        layout = self.points_to(8, self.add(assembly()))
        file = self.emitted_file() if is_emitted else self.points_to(8, self.points_to(120, layout))
        form = "24xQI" if release == 8 else "32xQ8xI"
        return self.pack(form, file, 0x800) - 248

    def type(self, release, module, row, flags=0, dictionaries=0):
        more = row << (16 if release == 8 else 8)
        return self.pack("3I12x2Q8xQ", flags, 24, more, module, self.points_to(8, module),
                         dictionaries)

    def descriptor(self, release, owner, dynamic_signature):
        if not dynamic_signature:
            node = self.pack("36xB", 1)
            versions = self.points_to(0, self.points_to(16, node))
            return self.pack("Q16xH6xQ", owner, 0x8001, versions) + 24
        return self.pack("Q16x6xH" + "8x" * (release > 8) + "3Q", owner, 7,
                         self.add(dynamic_signature), len(dynamic_signature),
                         self.add(b"Made\0")) + 24


def inlinees(descriptor):
    """Two nodes and one place, in nibbles."""
    nibbles = "21" + (f"{descriptor:016x}"[::-1] + "020") + (f"{descriptor:016x}"[::-1] + "430")
    nibbles += "4240"
    return bytes(int(nibbles[i:i + 2][::-1], 16) for i in range(0, len(nibbles), 2))


def process(release, flags, kind):
    memory = Memory()
    module = memory.module(release, kind == "emitted")
    line = memory.type(release, module, 2)
    arguments = memory.pack("2Q", memory.type(release, module, 0, 0x800a0000, line),
                            memory.pack("B15xQ", 15, line) + 2)
    cart = memory.type(release, module, 1, 0x10, memory.pack("4x2HQ", 1, 2, arguments) + 8)
    dynamic = b"\0\1\1\x21" + struct.pack("<Q", line) if kind == "dynamic" else None
    descriptor = memory.descriptor(release, cart, dynamic)
    places = PACKED_PLACES if release == 10 else PLACES
    tree = inlinees(descriptor)
    debug = b"\2" + struct.pack("<I", len(tree)) + tree if kind == "inlined" else b"\0" + places
    # push rbp; sub rsp, 16; a call; add rsp, 16; pop rbp; ret
    start = memory.add(bytes(8) + bytes.fromhex("554883ec10e8f6ffffff4883c4105dc3")) + 8
    record = struct.pack("<3I", start - BASE, start - BASE + 16,
                         memory.add(bytes.fromhex("0105020005120150")) - BASE)
    if kind == "precompiled":
        sections = struct.pack("<6I", 102, memory.add(record) - BASE, 12,
                               105, memory.add(b"\x08\2\0\0" + places) - BASE, 0)
        header = memory.add(b"RTR\0" + struct.pack("<8xI", 2) + sections)
        bucket = struct.pack("<Q24xQ24x", start, descriptor >> 1)
        buckets = memory.add(struct.pack("<Q56x", 2) + 2 * bucket)
        info = memory.add(bytes(456))
        memory.put(info, struct.pack("<Q8xQ16xQ400xQ", module, header, info, buckets))
        section = memory.pack("2Q16xQ", BASE, BASE + SIZE, module)
        memory.put(module + 800, struct.pack("<Q", info))
    else:
        memory.put(start - 8, struct.pack("<Q", memory.add(
            struct.pack("<Q16xQI", memory.add(debug), descriptor, 1) + record)))
        bucket, words = (start - BASE) // 32, [0] * 32
        words[bucket // 8] = ((start - BASE) % 32 // 4 + 1) << 4 * (7 - bucket % 8)
        heap = memory.pack("2Q", BASE, memory.pack("32I", *words)) - 32
        section = memory.pack("2QI20xQ", BASE, BASE + SIZE, 2 + (kind in ("dynamic", "emitted")),
                              heap)
    node = memory.pack("4Q", 0, BASE, BASE + SIZE, section)
    for shift in range(17, 50, 8):
        node = memory.points_to(8 * (BASE >> shift & 255), node)
    memory.put(BASE, struct.pack("<Q2B3H24xQ24xQ", node, release - 8, flags, start - BASE + 5,
                                 start - BASE + 14, start - BASE, start + 10, start + 10))
    return bytes(memory.bytes)


def processes():
    return [process(release, flags, kind) for release in (8, 9, 10) for flags in (3, 7)
            for kind in ("plain", "inlined", "dynamic", "emitted", "precompiled")]


def files():
    tree = inlinees(BASE)
    return [assembly(), pdb(), b"\0" + PLACES + bytes(8), b"\0" + PACKED_PLACES + bytes(8),
            b"\3" + bytes(32) + struct.pack("<I", len(tree)) + tree,
            b'{"types": {"RangeSectionFragment": {"Next": [0, "pointer"]}}, "globals": {"GCThread":'
            b' [[5], "pointer"], "ExecutionManagerCodeRangeMapAddress": [[20], "pointer"]},'
            b' "contracts": {"ExecutionManager": 2, "RuntimeTypeSystem": "c1", "Loader": 1}}']
