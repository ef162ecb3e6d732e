"""Usage: seeds.py FOLDER. Writes the inputs that each fuzz target starts from."""

import base64
import gzip
import json
import struct
import sys
from pathlib import Path
from urllib.parse import quote

import dotnet_seeds
import elf_seeds
from dumps import Dump
from pprof import make_pprof, message

NAMES = [b"JS:o*'leaf /srv/node_modules/a/index.js:1:14", b"JS:wasm-function[0]-0-liftoff",
         b"JSC-DFG: leaf#EPzveU", b"int32 [p] P::.ctor(class [q]R)[PreJIT]", b"stub<2> A<B>",
         b"py::leaf:/a/app.py", b"Hot$$Lambda.0x1f.run(I)J [C2]", b"$hot:leaf/2-CodeInfoPrologue",
         b"TRACE-1$leaf$1", b"julia_leaf_73", b"[JIT] -@@app.rb:1"]
# push rbp; mov rbp, rsp; sub rsp, 16; call itself; je on; leave; ret
CODE = bytes.fromhex("554889e54883ec10e8f3ffffff7400c9c3")
RULES = [
    bytes.fromhex("410e108602430d060a4b0c0708410b"),
    bytes.fromhex("0f0b770880003f1a3b2a332422" "1006027600" "1603039c0622"),
    bytes.fromhex("0f09310828020012132f0000" "090306" "07030803c61102"),
]


def entry(body):
    body += bytes(-len(body) % 4)
    return struct.pack("<I", len(body)) + body


def eh_frame(rules, size, augmentation=b"zR"):
    """In V8's layout, as if it lay just after the code."""
    cie = entry(bytes(4) + b"\1" + augmentation + bytes.fromhex("00017810011b0c07089001"))
    fde = entry(struct.pack("<Iii", len(cie) + 4, -(size + len(cie) + 8), size) + b"\0" + rules)
    frames = cie + fde + bytes(4)
    return frames + struct.pack("<4BiIii", 1, 0x1b, 3, 0x3b, -len(frames) - 4, 1,
                                -len(frames) - size, len(cie) - len(frames))


def dumps():
    for order in "<>":
        dump = Dump(order).debug_info(9, 0x1000, [(0x1040, 1, b"a\0junkjunkjunkjunk/index.js"),
                                                  (0x1048, 2, b"\xff")])
        rules = eh_frame(RULES[0], 32)
        dump.record(4, 9, dump.pack("3Q", len(rules), 20, len(rules)) + rules)
        for index, name in enumerate(NAMES):
            dump.load(10 + index, 0x1000 + 24 * (index % 4), 32, name, index)
        dump.move(30, 0x1030, 0x2000, 32, 10).record(3, 31).record(9, 32, b"unknown")
        yield from (bytes([flags, 20]) + dump.data for flags in (0, 1, 7, 13, 25))


def maps():
    lines = b"".join(b"0x%x %x %s\r\n" % (16 * i, size, name)
                     for i, name in enumerate(NAMES) for size in range(10, 20))
    return [bytes([flags, 9]) + b"\xef\xbb\xbf" + lines for flags in (0, 1, 11, 17)]


def scenes():
    in_stack = 0x4000
    registers = [0] * 6 + [in_stack + 16, in_stack] + [0] * 8 + [8]
    words = [word for frame in range(19)
             for word in (0, 0, in_stack + 48 + 32 * frame, 13 + 128 * (frame % 2))]
    for flags, rules in zip((1, 8, 3), RULES):
        for augmentation in (b"zR", b"zRS"):
            yield (struct.pack("<BB17H76H128s", flags, 20, *registers, *words, CODE)
                   + eh_frame(rules, 128, augmentation))


def located_pprof():
    """One of ours, whose functions have one name."""
    places = [b"/a/v.js:1:2", b"/a/v.js:1:9", b"/b/v.js:1:2"]
    strings = [b"", b"samples", b"jitprof: x", *(b"f v.js:1 [t]\t" + place for place in places)]
    parts = [(1, message((1, 1))), (13, 2), (2, message((1, b"\1\2\3"), (2, 1)))]
    for n in 1, 2, 3:
        parts += [(5, message((1, n), (3, 2 + n))), (4, message((1, n), (4, message((1, n)))))]
    return message(*parts, *((6, string) for string in strings))


def pprofs():
    labels = {"comm": "app", "thread": "t", "zone": "a"}
    packed = make_pprof(1, 2, [(labels, "f;<", 3), ({}, "[truncated]", 1), (labels, "[x]", 2)])
    heap = message((1, message((1, 1), (2, 2))), (1, message((1, 2))), (14, 1),
                   (2, message((2, b"\5\6"))), (6, b""), (6, b"space"), (6, b"bytes"))
    return [packed, gzip.decompress(packed), located_pprof(), heap]


def source_maps():
    plain = {"version": 3, "sourceRoot": "../src", "names": ["total", "sum"],
             "sources": ["a%20b.ts", None, "webpack://app/./../c.ts", "file:///d.ts"],
             "sourcesContent": ["let a\n", None],
             "mappings": "AAAA,MACEA,I,FCAAC;;ACgBD" + ",CAAC" * 40}
    index = {"version": 3, "sections": [{"offset": {"line": line, "column": 5}, "map": plain}
                                        for line in (0, 3)]}
    text = json.dumps(plain)
    tails = [text, "\ufeff)]}'\r\n" + json.dumps(index), "data:application/json," + quote(text),
             "data:;charset=utf-8;base64," + base64.b64encode(text.encode()).decode(),
             "../a%20b.js.map?v=1", "https://example.com/a.map"]
    heads = ["/app/a.js\nclass a extends b.c{x;constructor", "file:///a.js\n{a:async function*",
             "webpack://app/a.js\nvar a=class{constructor"]
    return [f"{head}\n{tail}".encode() for head in heads for tail in tails]


FOLDED = b"\xef\xbb\xbfapp;[truncated];f_[j];g_[k] 12\r\n\r\napp;[libc.so];<a b> 3"
SCRIPT = (b"# event : name = a, clockid = 1\nmy app 7/8 [001] 1.5: 1 cpu-clock:\n"
          b"\t 1004 [unknown] (/tmp/perf-7.map)\r\n\t 2004 f+0x4 (/memfd:x (deleted))\n\n"
          b"app 7 2.000000001: cpu-clock: 1000 [unknown] ([unknown])\n")
OTHERS_TEXT = [b"a;b 0.25\na;c 1e-9\nd 3\n", b"a;b 1 2\na;c 3 4\n", b'{"callFrame": 1}\n',
               b"a 1     7/8 K         5 cpu_atom/cycles/P: \n\t%16x f (inlined)\n  a.c:1\n\n" % 9 +
               b"%16s %5d %10d cycles:u:  %16x g+0x1 (/a) insn: 90\n" % (b"dd", 7, 6, 9),
               SCRIPT + b"app 7 3.5: PERF_RECORD_LOST lost 2\n"]
CREDENTIALS = (b"\xef\xbb\xbf# Basic a\r\nexport JITPROF_PUSH_USER = 'a #b' # c\nOTHER=1\n"
               b'"JITPROF_PUSH_PASSWORD"=#d #e\rJITPROF_PUSH_TENANT="f"\nJITPROF_PUSH_TOKEN=\n')
CGROUPS = b"2:cpu:/docker/%s\n1:name=systemd:/a@1.service\n0::/b.service\n" % (b"0a" * 32)
# A generator and its delegate, a call that BPF could not read, a fiber's bottom, and the script.
PHP = (b"\xf3\x03\2\0\1\0" b"\x09\4\3\5next\0A\\B\0/a/b.php\0" b"\4\2\1\3{closure}\0\0c.php\0"
       b"\x10\0\0\0\0\0\0\4\x80\0\0\0\0\0\0\0\0\x08\x80" b"\2\0\0\0\0\0\0"
       b"\1\1\1\x09\0\0/index.php\0" b"\x20\0\0\0\0\0\0")
# A call that is read from the heap: at 256 is a function, at 512 its class, and at 576 a string.
PHP_HEAP = ((b"\0\3\1\1\0" b"\x11\0\0\0\0\0\0" b"\0\x89" + bytes(10) + b"\x20").ljust(256, b"\0") +
            struct.pack("<B7x2Q120xQ2I96x", 2, 0x80240, 0x80200, 0x80240, 7, 9) +
            struct.pack("<8xQ48x4xI8xQ4s", 0x80240, 6, 4, b"Cart"))

for target, seeds in {"dump": dumps(), "map": maps(), "unwind": scenes(), "pprof": pprofs(),
                      "folded": [FOLDED, gzip.compress(FOLDED), SCRIPT, *OTHERS_TEXT],
                      "text": [SCRIPT, CREDENTIALS, CGROUPS],
                      "v8": [bytes([version, 0xf3, 0xe6, 0, 0, 1, 0])
                             for version in (*range(7), *range(128, 135))],
                      "php": [bytes([version]) + PHP for version in range(5)] + [PHP_HEAP],
                      "ruby": [bytes([version, 0x8c, 0, 1, 2, 3, 4, 2, 3, 0x20, 0x81, 0x22, 3])
                               for version in range(5)],
                      "cpython": [bytes([version, flags, 0xc2, 0, 0, 0, 0])
                                  for version in range(6) for flags in (3, 0x3f, 0x43, 0xff)],
                      "hotspot": [bytes([release, flags, 0, 3, pc, 0, 0])
                                  for release in (0, 3, 4, 9, 13, 15, 17, 19) for flags in (3, 7)
                                  for pc in (210, 250)],
                      "erlang": [bytes([flags, 0, *[*place, 0] * 3]) + b"A':'-b/1-fun-0-'/1"
                                 for flags in (3, 0x30, 0x81)
                                 for place in (b"\xec\x30\0", b"\xff\x30\x80", b"\0\x21\x80")],
                      "dotnet": dotnet_seeds.processes(), "assembly": dotnet_seeds.files(),
                      "elf": elf_seeds.files(),
                      "sourcemap": source_maps()}.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
