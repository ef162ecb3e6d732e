"""tests/check-layers, on small trees that each break one of its rules."""
import subprocess
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[1] / "check-layers"
SOUND = {
    "base/macros.h": "#include <stddef.h>",
    "arch/registers.h": '#include "machine.h"',
    "arch/x86_64/decode.h": '#include "base/macros.h"\n#ifdef __x86_64__',
    "arch/x86_64/infer.c": '#include "arch/x86_64/decode.h"',
    "cfi/rule.h": '#include "arch/registers.h"',
    "cfi/rule.c": '#include "cfi/rule.h"\n#include "cfi/expression.h"',
    "cfi/expression.h": "",
    "cfi/table.h": '#include "cfi/rule.h"',
    "view/filter.h": "",
    "output/top.c": '#include "view/filter.h"',
    "vm/memory.h": "",
    "runtimes/list.c": '#include "runtimes/v8/reader.h"',
    "runtimes/v8/reader.h": '#include "vm/memory.h"',
    "symbolize/naming.h": '#include "vm/memory.h"',
    "runtimes/hotspot/agent/sink.c": '#include "base/macros.h"\n#include "machine.h"',
}


def check(folder, files):
    for name, text in files.items():
        path = folder / "user" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    result = subprocess.run([CHECK], cwd=folder, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_a_sound_tree_passes(folder):
    assert check(folder, SOUND) == (0, "")


@pytest.mark.parametrize("name, text, fault", [
    ("runtimes/v8/heap.c", '#include "symbolize/naming.h"', "not in an earlier layer"),
    ("jit/dump.c", '#include "cfi/rule.h"', "not in an earlier layer"),
    ("input/pprof.c", "#  include <view/filter.h>", "not in an earlier layer"),
    ("base/clock.c", '#include "machine.h"', "not in an earlier layer"),
    ("base/clock.c", '#include "../cfi/rule.h"', "no path from user/"),
    ("runtimes/php/reader.c", '#include "runtimes/v8/reader.h"', "private to vm/v8"),
    ("output/listing.c", '#include "arch/x86_64/decode.h"', "private to arch/x86_64"),
    ("runtimes/hotspot/agent/method.c", '#include "cfi/rule.h"', "the agent is not linked with"),
    ("utils/misc.c", "", "utils/misc.c is in no layer"),
    ("unwind/unwind.c", "#if defined(__aarch64__)", "asks which machine"),
    ("cfi/expression.c", '#include "cfi/table.h"',
     "cfi/expression > cfi/table > cfi/rule > cfi/expression"),
])
def test_each_fault_is_named(folder, name, text, fault):
    status, output = check(folder, {**SOUND, name: text})
    assert status == 1 and fault in output and output.count("\n") == 1
