"""The checks of the source's shape, on small trees that each break one of their rules."""
import subprocess
from pathlib import Path

import pytest

LAYERS = Path(__file__).parents[1] / "check-layers"
NAMES = Path(__file__).parents[1] / "check_runtime_names.py"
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
    "runtime/runtime.h": "",
    "input/input.c": '#include "runtime/runtime.h"',
    "runtimes/list.c": '#include "runtime/runtime.h"\neach(deno) each(node) each(php)',
    "runtimes/v8/process.h": '#include "vm/memory.h"\n#include "runtimes/v8_abi.h"',
    "runtimes/php/runtime.c": "",
    "runtimes/new_lang/runtime.c": 'struct runtime runtime_x = {\n\t.name = "Zork",',
    "runtimes/hotspot/frame_cfi.h": "",
    "runtimes/hotspot/jvm.h": "",
    "runtimes/hotspot/x86_64/shapes.c": '#include "arch/x86_64/decode.h"',
    "output/viewer/graph.js": "title = `${label(node)} calls`;",
    "runtimes/hotspot/agent/sink.h": '#include "runtimes/hotspot/frame_cfi.h"',
    "../bpf/runtimes/list.h": '#include "v8.h"\n#include "php.h"',
    "../bpf/runtimes/v8.h": '#include "v8_abi.h"\n#include "capture.h"',
    "../bpf/runtimes/x86_64/php_machine.h": "#define PHP_REGISTER 14",
    "cli/help.txt": "Ruby and .NET",
    "profile/tree.c": """/* As Node's "Java" does. */ // Or PHP.
struct tree_node *node = bundle(armv8, "nodes in JavaScript", '"'); /* "Python" */""",
    "symbolize/naming.h": '#include "vm/memory.h"',
    "runtimes/hotspot/agent/sink.c": '#include "base/macros.h"\n#include "machine.h"',
}


def check(program, folder, files):
    for name, text in files.items():
        path = folder / "user" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    result = subprocess.run([program], cwd=folder, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize("program", [LAYERS, NAMES], ids=["layers", "names"])
def test_a_sound_tree_passes(folder, program):
    assert check(program, folder, SOUND) == (0, "")


@pytest.mark.parametrize("name, text, fault", [
    ("runtimes/v8/heap.c", '#include "symbolize/naming.h"', "not in an earlier layer"),
    ("jit/dump.c", '#include "cfi/rule.h"', "not in an earlier layer"),
    ("input/pprof.c", "#  include <view/filter.h>", "not in an earlier layer"),
    ("base/clock.c", '#include "machine.h"', "not in an earlier layer"),
    ("base/clock.c", '#include "../cfi/rule.h"', "no path from user/"),
    ("runtimes/php/reader.c", '#include "runtimes/v8/process.h"', "private to runtimes/v8"),
    ("runtimes/php/reader.c", '#include "runtimes/v8_abi.h"', "private to runtimes/v8"),
    ("../bpf/runtimes/php.h", '#include "v8_abi.h"', "private to runtimes/v8"),
    ("symbolize/naming.c", '#include "runtimes/v8/process.h"', "private to runtimes/v8"),
    ("runtimes/php/arm64/shapes.c", '#include "arch/x86_64/decode.h"', "private to arch/x86_64"),
    ("vm/vm.c", '#include "runtimes/v8_abi.h"', "not in an earlier layer"),
    ("runtime/probe.c", '#include "view/filter.h"', "not in an earlier layer"),
    ("runtimes/hotspot/jvm.c", '#include "runtimes/hotspot/agent/sink.h"',
     "private to runtimes/hotspot/agent"),
    ("runtimes/hotspot/agent/method.c", '#include "runtimes/hotspot/jvm.h"',
     "the agent is not linked with"),
    ("output/listing.c", '#include "arch/x86_64/decode.h"', "private to arch/x86_64"),
    ("runtimes/hotspot/agent/method.c", '#include "cfi/rule.h"', "the agent is not linked with"),
    ("utils/misc.c", "", "utils/misc.c is in no layer"),
    ("unwind/unwind.c", "#if defined(__aarch64__)", "asks which machine"),
    ("cfi/expression.c", '#include "cfi/table.h"',
     "cfi/expression > cfi/table > cfi/rule > cfi/expression"),
])
def test_each_fault_is_named(folder, name, text, fault):
    status, output = check(LAYERS, folder, {**SOUND, name: text})
    assert status == 1 and fault in output and output.count("\n") == 1


@pytest.mark.parametrize("name, text, word", [
    ("vm/vm.c", "if (process->is_v8)", "v8"),
    ("vm/vm.c", '#include "runtimes/php_abi.h"', "php"),
    ("vm/vm.c", "return &runtime_node;", "runtime_node"),
    ("vm/vm.c", "#define MOST_FOR_HOTSPOT 1", "HOTSPOT"),
    ("vm/vm.c", "bool is_new_lang;", "new_lang"),
    ("vm/vm.c", "bool is_zork;", "zork"),
    ("target/process.c", 'open("libjvm.so")', "jvm"),
    ("target/process.c", 'strcmp(name, "node")', "node"),
    ("target/process.c", 'getenv("NODE_OPTIONS")', "NODE"),
    ("cli/main.c", 'puts("see http://a/* for .NET */");', ".NET"),
    ("cli/main.c", "c == '\"' /* a quote */ && is_python(\"\")", "python"),
    ("output/viewer/main.js", "const isDeno = true;", "Deno"),
    ("output/viewer/main.js", "title = `a Java method`;", "Java"),
    ("runtimes/common.c", "int php_version;", "php"),
    ("../bpf/capture.h", "capture_php(sample);", "php"),
    ("../bpf/runtimes/common.h", "#define V8_TAG 1", "V8"),
])
def test_code_that_names_a_runtime_is_found(folder, name, text, word):
    status, output = check(NAMES, folder, {**SOUND, name: "/*\n */\n" + text})
    assert status == 1 and f"{Path(name).name}:3 names {word};" in output
    assert output.count("\n") == 1


def test_a_tree_with_no_runtimes_does_not_pass(folder):
    status, output = check(NAMES, folder, {"vm/vm.c": ""})
    assert status == 1 and "from the top of the tree" in output
