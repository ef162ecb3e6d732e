"""Tiny ELF files for the `elf` target. In each, an address is also the offset."""

import lzma
import struct

CODE = 0x1000
START = 64 + 56
PROGBITS, SYMTAB, STRTAB, RELA = 1, 2, 3, 4


def elf(*sections):
    """Each section is a name, a type and its bytes. The first lies at START."""
    names = b"\0.shstrtab\0" + b"".join(name + b"\0" for name, _, _ in sections)
    body, headers = b"", bytes(64)
    for number, (name, kind, data) in enumerate([*sections, (b".shstrtab", STRTAB, names)], 1):
        at = START + len(body)
        headers += struct.pack("<2I4Q2I2Q", names.index(name + b"\0"), kind, 0, at, at, len(data),
                               number + 1, 0, 8, 24)
        body += data + bytes(-len(data) % 8)
    end, count = START + len(body), len(sections) + 2
    return (b"\x7fELF\2\1\1".ljust(16, b"\0") +
            struct.pack("<2HI3QI6H", 2, 62, 1, 0, 64, end, 0, 64, 56, 1, 64, count, count - 1) +
            struct.pack("<2I6Q", 1, 5, 0, 0, 0, end, end, 8) + body + headers)


def go(is_new, flags):
    """One function, with a call inlined into its second half."""
    record = (struct.pack("<9I", 0, 0, 0, 0, 1, 6, 9, 3, 0) + bytes(4 * is_new) +
              struct.pack("<4B3I4i", 0, flags, 0, 4, 0, 0, 14, -1, -1, -1, 0))
    parts = ["runtime.mcall\0main.a\u00b7b\0".encode(), bytes(4), b"/a.go\0",
             b"\0" b"\2\4\x30\x3c\0" b"\2\x40\0" b"\x10\x20\6\x20\0" b"\0\x20\2\x20\0",
             struct.pack("<4I", 0, 16, 64, 0) + record,
             bytes(4 if is_new else 12) + struct.pack("<3I", 14, 5, 0)]
    offsets = [72 + sum(map(len, parts[:i])) for i in range(len(parts))]
    table = struct.pack("<I2x2B8Q", 0xfffffff0 + is_new, 1, 8, 1, 1, 0, *offsets[:5])
    slices = [word for offset, length in zip(offsets, [len(parts[0]), 1, *map(len, parts[2:5])])
              for word in (START + offset, length, length)]
    words = [0, *slices, START + offsets[4], 2, 2, 0, 0, 0, CODE, *[0] * (12 + 2 * is_new),
             START, START + 1, START, START + offsets[5], 0, 0]
    table += b"".join(parts)
    module = START + len(table) + -len(table) % 8
    return elf((b".gopclntab", PROGBITS, table),
               (b".noptrdata", PROGBITS, struct.pack(f"<{len(words)}Q", *words)),
               (b".rela.dyn", RELA, struct.pack("<3Q", module, 8, START)))


def files():
    symbols = elf((b".symtab", SYMTAB, bytes(24) + struct.pack("<IBxH2Q", 1, 2, 1, CODE, 32)),
                  (b".strtab", STRTAB, b"\0_ZN1a1bEv\0"))
    return [go(False, 0), go(True, 0), go(True, 2), symbols,
            elf((b".gnu_debugdata", PROGBITS, lzma.compress(symbols, lzma.FORMAT_XZ, 0, 0)))]
