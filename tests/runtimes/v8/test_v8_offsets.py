"""A V8 that has moved a field which it does not export. A jitprof with a wrong table stands in."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness import JITPROF, ROOT, SOURCES, Recording, check_right
from test_v8 import NODES, node  # noqa: F401

WASM = r"countDown|wasm-function"
# By field: what must not be shown if it is wrong, and by how much it may be wrong.
FIELDS = {
    "script_source_url": (r"\.js:\d", [8, -8]),
    "module_scope": (r"kinds\.js:\d", [-1]),
    "bytecode_positions": (r"\[(interpreted|baseline)\] \(", [8, -8]),
    "code_positions": (r"\[(baseline|maglev|turbofan)\] \(", [8, -8]),
    "code_deopt_data": (r":\d+ \[(maglev|turbofan|inlined)\]", [8, -8]),
    "wasm_code_size": (WASM, [4, -4, 8, -8]),
    "wasm_code_index": (WASM, [4, -4, 8, -8]),
    "wasm_code_flags": (WASM, [4, -4, 8, -8]),
}
CASES = [(field, error) for field, (_, errors) in FIELDS.items()
         for error in (errors if NODES else errors[:1])]


def index_of(field):
    """The layout starts with nothing but integers."""
    layout = (ROOT / "user/runtimes/v8/layout.h").read_text().split("struct v8_layout {")[1]
    return ", ".join(re.findall(r"(?m)^\tint ([^;]+);", layout)).split(", ").index(field)


def misinform(folder, version, field, error):
    program = bytearray(Path(JITPROF).read_bytes())
    # Three small offsets follow the version.
    entry, = re.finditer(re.escape(struct.pack("2i", *version)) + rb"([\x10\x18 (]\0\0\0){3}",
                         program)
    place = entry.start() + 4 * index_of(field)
    # Every version has modules, whose type of scope is 3 where the table has no need of it.
    right = struct.unpack_from("i", program, place)[0] or 3
    struct.pack_into("i", program, place, right + error)
    (folder / "jitprof").write_bytes(program)
    (folder / "jitprof").chmod(0o755)
    return folder / "jitprof"


@pytest.mark.optimised
@pytest.mark.exhaustive("system")
@pytest.mark.parametrize("field, error", CASES)
def test_a_wrong_offset_gives_no_name_and_is_reported(lab, node, field, error):  # noqa: F811
    version = subprocess.check_output([node, "-p", "process.versions.v8"], text=True).split(".")[:2]
    jitprof = misinform(lab.folder, map(int, version), field, error)
    workload = lab.start(node, SOURCES / "kinds.js")
    recording = Recording(lab.spawn(jitprof, "-p", workload.pid, "-F", 1999, "--lines", "--tiers",
                                    stderr=subprocess.PIPE))
    recording.expect(f"its build of V8 {'.'.join(version)} has an unusual layout")
    workload.work(100)
    profile = recording.stop()
    check_right(profile.count(FIELDS[field][0]), profile.total, 0, profile)
    assert profile.total
