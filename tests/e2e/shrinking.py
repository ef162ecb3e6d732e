"""Blanking all of a recording that its replay does not need, which is most of a runtime's bytes."""

import bisect
import re
import struct
import subprocess
import tempfile
from pathlib import Path

from recordings import FILE, FILE_BYTES, MEMORY, SHOWN, Replay

PIECE = 2048
SYMBOL = struct.Struct("<I20x")
INDEX_HEAD, INDEX_ENTRY = 12, struct.Struct("<ii")
# What the readers look for.
EXPORTS = re.compile(rb"v8dbg_|_ZN2v88internal7Version|gHotSpotVM|_PyRuntime$|PyCode_Type$|"
                     rb"_PyEval_EvalFrameDefault$|Py_Version$|PyIter_Send$|PyCMethod_New$|"
                     rb"executor_globals|execute_ex$|g_dacTable|DotNetRuntimeContract|"
                     rb"ruby_(engine|api_version|patchlevel|current_vm_ptr)$|driver_term_nil$")


def find_sections(path):
    """Gives each one's address, offset and size."""
    listing = subprocess.run(["readelf", "-SW", path], capture_output=True, text=True).stdout
    return {name: [int(number, 16) for number in numbers] for name, *numbers in re.findall(
        r"\] (\S+) +\S+ +([0-9a-f]{16}) ([0-9a-f]+) ([0-9a-f]+)", listing)}


def blank_exports(data, symbols, strings):
    names = bytes(data[strings[1]:strings[1] + strings[2]])
    data[strings[1]:strings[1] + strings[2]] = bytes(strings[2])
    for at in range(symbols[1], symbols[1] + symbols[2], SYMBOL.size):
        [start] = SYMBOL.unpack_from(data, at)
        name = names[start:names.find(b"\0", start)]
        if EXPORTS.match(name):
            data[strings[1] + start:strings[1] + start + len(name)] = name
        else:
            data[at:at + SYMBOL.size] = bytes(SYMBOL.size)


def blank_index(data, index, ranges):
    """It must stay sorted, so a function whose rules were not read repeats the one before it."""
    starts, last = [start for start, _ in ranges], None
    for at in range(index[1] + INDEX_HEAD, index[1] + index[2], INDEX_ENTRY.size):
        rules = index[1] + INDEX_ENTRY.unpack_from(data, at)[1]
        if not last or rules < ranges[bisect.bisect_right(starts, rules) - 1][1]:
            last = data[at:at + INDEX_ENTRY.size]
        data[at:at + INDEX_ENTRY.size] = last


def blank_tables(path, parts):
    """Returns the parts of a file in small pieces."""
    ranges = [(start, start + len(part)) for start, part in parts]
    data, sections = bytearray(Path(path).read_bytes()), find_sections(path)
    if ".dynsym" in sections:
        blank_exports(data, sections[".dynsym"], sections[".dynstr"])
    if ".eh_frame_hdr" in sections:
        blank_index(data, sections[".eh_frame_hdr"], ranges)
    return [(FILE_BYTES, at, 0, bytes(data[at:min(at + PIECE, end)]))
            for start, end in ranges for at in range(start, end, PIECE)]


def blank_text(block):
    """Of a script, only the ends of its lines matter. A table of names has no blanks."""
    is_text = b" " in block and re.fullmatch(rb"[\t-~]+|(?:[\t-~]\0)+", block)
    return re.sub(rb"[^\r\n\0]", b" ", block) if is_text else block


def blank_known(records):
    kept, at = [], 0
    while at < len(records):
        kind, first, second, data = records[at]
        end = at = at + 1
        kept.append((kind, first, second, blank_text(data) if kind == MEMORY else data))
        while kind == FILE and data.startswith(b"/root") and end < len(records) and (
                records[end][0] == FILE_BYTES):
            end += 1
        if end > at:
            parts = [(start, part) for _, start, _, part in records[at:end]]
            kept += blank_tables(data.removeprefix(b"/root").decode(), parts)
        at = end
    return kept


def replay(records):
    with tempfile.TemporaryDirectory() as folder:
        command = Replay(Path(folder), records).command(*SHOWN)
        return subprocess.run(["timeout", "-sKILL", "5", *command], capture_output=True).stdout


def shrink(records):
    """Returns the new records, and the folded stacks that both they and the old ones give."""
    expected, records = replay(records), blank_known(records)
    assert expected and replay(records) == expected
    pending = [[at for at, (kind, *_, data) in enumerate(records) if kind == wanted and any(data)]
               for wanted in (MEMORY, FILE_BYTES)]
    while pending:
        group, trial = pending.pop(), records.copy()
        for at in group:
            trial[at] = (*trial[at][:3], bytes(len(trial[at][3])))
        if replay(trial) == expected:
            records = trial
        elif sum(len(records[at][3]) for at in group) > 2 * PIECE and len(group) > 1:
            pending += [group[:len(group) // 2], group[len(group) // 2:]]
    return records, expected
