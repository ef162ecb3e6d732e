"""The reader of V8's memory, on Nodes that were started with no flags.

`make test-v8` sets JITPROF_NODES, and then each test that takes `node` runs on each, for longer.
"""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import (PATIENCE, ROOT, SOURCES, Profile, Recording, annotate, check_right,
                     in_container, lack, line_of, only_child, program, run, runtime)
from machine import Machine
from pprof import Pprof

pytestmark = pytest.mark.usefixtures("resting")
NODES = os.environ.get("JITPROF_NODES", "").split()
LONGER = 8 if NODES else 1
COMPARER = ROOT / ("build" if NODES else "build/sanitized") / "compare_names"
TYPESCRIPT = Path("/usr/share/nodejs/typescript")
# A frame that only says where its code was, or that an interpreted function was not confirmed.
UNKNOWN = r";\[(unknown|truncated)\];|;Builtins_|;(Builtin:InterpreterEntryTrampoline_\[j\];){2}"
IN_MIX = r";digest inlining.js:16_\[j\];round inlining.js:12_\[j\];mix inlining.js:5_\[j\];"
NAME_INTERPRETED = "--interpreted-frames-native-stack"


@pytest.fixture(params=NODES or ["system", "nodejs24"])
def node(request):
    if request.param == "system":
        return program("node")
    return request.param if "/" in request.param else runtime(f"{request.param}/bin/node")


def real_program(name):
    if name == "express":
        return [SOURCES / "server.js", runtime("express/node_modules/express")]
    if not NODES:
        pytest.skip("optional: run make test-v8, since the compiler takes long to start")
    return [SOURCES / "typescript.js",
            TYPESCRIPT if TYPESCRIPT.exists() else lack("the Debian package node-typescript")]


def known_flags(node, *flags):
    """Node 18 has no Maglev."""
    has_maglev = not subprocess.check_output([node, "--version"]).startswith(b"v18.")
    return [flag for flag in flags if has_maglev or "maglev" not in flag]


def without_tier(name):
    return re.sub(r" \[\w+\]$", "", name)


def compare_with_dump(lab, node, arguments, milliseconds):
    """Counts physical frames by the dump's name and the reader's, with their tiers."""
    workload = lab.start(node, "--perf-prof", NAME_INTERPRETED, *arguments)
    with open(lab.folder / "pairs", "w+", encoding="utf-8") as pairs:
        comparer = Recording(lab.spawn(COMPARER, workload.pid, stdout=pairs,
                                       stderr=subprocess.PIPE))
        workload.work(milliseconds)
        comparer.process.stdin.close()
        assert comparer.process.wait(PATIENCE) == 0
        pairs.seek(0)
        # The dump lacks functions from Node's snapshot, and knows an import's signature as well.
        return Counter(tuple(line[:-1].split("\t")) for line in pairs if not re.match(
            r"Builtin:InterpreterEntryTrampoline\t.*\[interpreted\]|wasm-to-js|Stub:", line))


def check_against_dump(pairs, unnamed):
    total = sum(pairs.values())
    differing = Counter({(logged, read): count for (logged, read), count in pairs.items()
                         if without_tier(logged) != without_tier(read)})
    wrong = sum(count for (_, read), count in differing.items() if read)
    print(f"{total} frames: {wrong} differ, {sum(differing.values()) - wrong} have no name")
    check_right(wrong, total, 0.0001, differing)
    assert total > 3000 and sum(differing.values()) <= unnamed * total, differing


@pytest.mark.exhaustive("system")
@pytest.mark.busy
@pytest.mark.optimised
@pytest.mark.parametrize("name", ["express", "typescript"])
def test_a_real_program_is_named_and_whole(lab, node, name):
    profile = lab.profile(lab.start(node, *real_program(name)), 1500 * LONGER)
    print(f"{profile.total} samples: {profile.count(UNKNOWN)} unknown or cut")
    assert profile.share(UNKNOWN) <= 0.005
    assert profile.count(r";(listOrders server|checkSourceFile typescript)\.js:\d+_\[j\];") > 0
    assert not re.search("restart|no jitdump|unusual layout", profile.messages)


@pytest.mark.busy
@pytest.mark.optimised
@pytest.mark.skipif(not NODES, reason="optional: run make test-v8")
@pytest.mark.parametrize("name", ["express", "typescript"])
def test_a_real_program_has_the_dumps_names(lab, node, name):
    check_against_dump(compare_with_dump(lab, node, real_program(name), 1500 * LONGER), 0.0001)


@pytest.mark.busy
@pytest.mark.optimised
def test_each_kind_of_code_has_the_dumps_name(lab, node):
    pairs = compare_with_dump(lab, node, [SOURCES / "kinds.js"], 800 * LONGER)
    check_against_dump(pairs, 0.005)
    agreed = "\n".join(logged for logged, read in pairs if logged == read)
    for name in (r"spin kinds.js:7 \[turbofan\]", r"Basket kinds.js:30 \[", "get size kinds.js:31",
                 "shop.till.open kinds.js:35", "généré𝒳 kinds.js:37", "afterBreaks foreign.js:15",
                 r"inWorker kinds.js:54 \[", "Builtin:ArrayMap", r"RegExp.*\(a\+\)\+b",
                 r"RegExp.*\(€\+\)\+c", r"countDown \[turbofan\]",
                 r"wasm-function\[2\] \[liftoff\]"):
        assert re.search(f"(?m)^{name}", agreed), agreed


@pytest.mark.busy
@pytest.mark.best_of_three
def test_functions_that_live_40_ms_at_reused_addresses(lab, node):
    workload = lab.start(node, "--expose-gc", "--no-turbo-inlining", SOURCES / "reuse.js")
    profile = lab.profile(workload, 500 * LONGER, "-F", 1999)
    verdicts = Counter()
    for frames, count in profile.stacks:
        for caller, n in re.findall(r"enter_(\d+) .*?gen_(\d+) ", ";".join(frames)):
            verdicts[int(n) % 16 == int(caller)] += count
    total = profile.count(r"enter_\d")
    print(f"{total} samples: {verdicts[True]} right, {verdicts[False]} wrong")
    check_right(verdicts[False], total)
    assert verdicts[True] >= 0.9 * total > 100


@pytest.mark.exhaustive("system-flags1|nodejs24-flags0")
@pytest.mark.parametrize("flags", [[], ["--perf-prof"]])
def test_an_inlined_function_has_its_own_box_and_lines(lab, node, flags):
    profile = lab.profile(lab.start(node, *flags, SOURCES / "inlining.js"), 200 * LONGER, "-F",
                          4999, "--tiers", "--lines")
    calls = [line_of("inlining.js", text) for text in ("hash = round(", "return mix(")]
    share = profile.share(rf";digest \S+ \[turbofan\] \(inlining.js:{calls[0]}\)_\[j\]"
                          rf";round \S+ \[inlined\] \(inlining.js:{calls[1]}\)_\[j\]"
                          r";mix inlining.js:5 \[inlined\] \(inlining.js:[678]\)_\[j\];")
    print(f"{share:.1%} in the inlined function")
    assert share >= 0.85


@pytest.mark.parametrize("version", [24, 25, 26] if NODES else [24])
def test_what_maglev_inlined_is_named_or_marked(lab, version):
    """Some releases of Node 24 record no positions for Maglev's code."""
    node = runtime(f"nodejs{version}/bin/node")
    workload = lab.start(node, "--no-turbofan", SOURCES / "inlining.js")
    profile = lab.profile(workload, 200 * LONGER, "-F", 1999, "--tiers")
    assert profile.share(r";mix inlining.js|;\[inlined code\];", among=r"\[maglev\]") >= 0.7
    called = profile.count(";Builtin:MathImul")
    assert profile.count(r";mix inlining.js[^;]*;Builtin:MathImul") >= 0.9 * called > 10


@pytest.mark.exhaustive("system")
def test_asking_for_an_inlined_function_lists_the_code_that_holds_it(lab, node):
    listing = annotate(lab, lab.start(node, SOURCES / "inlining.js"), 300, "--symbol", "^mix")
    assert re.search(r"== digest inlining.js:\d+\nturbofan, ", listing), listing
    assert re.search(r"\d% +inlining.js:[678] ", listing), listing


@pytest.mark.parametrize("tier, flags", [
    ("interpreted", ["--jitless"]),
    ("baseline", ["--always-sparkplug", "--no-opt", "--no-maglev"]),
])
def test_unoptimised_code_has_lines(lab, node, tier, flags):
    workload = lab.start(node, *known_flags(node, *flags), SOURCES / "settled.js")
    profile = lab.attach(workload.pid, "-d", 0.25, "-F", 1999, "--tiers", "--lines").wait()
    call, loop = (line_of("settled.js", text) for text in ("for (;;)", "for (let i"))
    chain = rf"\(settled.js:{call}\)_\[j\];hotLeaf \S+ \[{tier}\] \(settled.js:{loop}\)_"
    assert profile.count(chain) >= 0.95 * profile.count(";hotLeaf ") > 0, profile


def test_interpreted_code_that_calls_nothing_has_its_own_line_and_tier(lab, node):
    workload = lab.start(node, "--jitless", SOURCES / "arithmetic.js")
    profile = lab.attach(workload.pid, "-d", 0.25, "-F", 4999, "--tiers", "--lines").wait()
    shifts, line = ";BytecodeHandler:ShiftRight", line_of("arithmetic.js", ">> 1")
    placed = profile.count(rf"\(arithmetic.js:\d+\)_\[j\]{shifts}")
    assert profile.count(rf"\(arithmetic.js:{line}\)_\[j\]{shifts}") == placed, profile
    assert placed >= 0.5 * profile.count(shifts) > 0, profile
    assert not profile.count(r";mix arithmetic.js:\d+_\[j\];BytecodeHandler:"), profile


@pytest.mark.exhaustive("system---no-turbo|nodejs24---no-opt")
@pytest.mark.parametrize("flag", ["--no-opt", "--no-turbo-inlining"])
def test_prologues_and_epilogues_lose_no_caller(lab, node, flag):
    workload = lab.start(node, *known_flags(node, flag, "--no-maglev"), SOURCES / "tiny.js")
    profile = lab.profile(workload, 200 * LONGER, "-F", 1999)
    chain = ["chain", "first", "second", "third", "Fourth"]
    wrong = 0
    for frames, count in profile.stacks:
        called = [frame.split()[0] for frame in frames if " tiny.js:" in frame]
        wrong += count * (called != chain[:len(called)])
    check_right(wrong, profile.total, 0.005, profile)
    assert profile.count(";third ") > 50


def test_bytecode_is_annotated_by_line(lab):
    listing = annotate(lab, lab.start(program("node"), "--jitless", SOURCES / "sourced.js",
                                      SOURCES / "sourced.js"), 300, "--symbol", "borrowed")
    assert re.search(r"== borrowed sourced.js:1\ninterpreted, \d+ bytes: ", listing)
    assert re.search(r"\d+\.\d+% +sourced.js:2  'use strict';", listing), listing


@pytest.mark.best_of_three
def test_frames_beyond_the_copy_of_the_stack(lab):
    script = ("const f = (n) => n ? f(n - 1) + 1 : Math.hypot(...Array(50).fill(2));"
              "const g = (n) => n ? g(n - 1) + 1 : [...Array(3000)].map(() => f(0)).length;"
              f"require('{SOURCES / 'control.js'}')(function outer() {{ g(400); }})")
    profile = lab.profile(lab.start(program("node"), "-e", script), 350, "--max-stack", "8K")
    assert profile.share(r";outer \[eval\]:1_\[j\];(g [^;]+;){401}", among=";f ") >= 0.99


def test_a_stripped_renamed_and_deleted_build_in_a_container(lab, node):
    """V8 cannot map a deleted file again, so it runs an anonymous copy of its builtins."""
    library = re.search(r"/\S*/libnode\.so\S*", subprocess.check_output(["ldd", node], text=True))
    subprocess.run([program("strip"), "-o", lab.folder / "server", library[0] if library else node],
                   check=True)
    for name in ("inlining.js", "control.js"):
        shutil.copy(SOURCES / name, lab.folder)
    (lab.folder / "server").chmod(0o755)
    start = (f"cp {node} app && LD_LIBRARY_PATH={Path(library[0]).parent} "
             "LD_PRELOAD=/proc/self/fd/3 exec ./app" if library else "exec /proc/self/fd/3")
    workload = lab.start(*in_container("sh", "-c",
                                       f"exec 3<server && rm server && {start} inlining.js"))
    recording = lab.attach(only_child(workload.pid), "-F", 1999, "-o", "out.folded",
                           "-o", "out.pb.gz", "-o", "listing", "-f", "annotate")
    workload.work(200)
    messages = recording.stop().messages
    profile = Profile((lab.folder / "out.folded").read_text(), messages)
    # A call with no share was never sampled, so only V8's table can have named its callee.
    assert re.search(r"(?m)^ +[0-9a-f]+  \w+ .*  ; Builtin:", (lab.folder / "listing").read_text())
    assert profile.share(rf";Builtin:JSEntry_\[j\];.*;turn control.js:\d+_\[j\];.*{IN_MIX}") >= 0.85
    stored = Pprof((lab.folder / "out.pb.gz").read_bytes())
    assert {labels["runtime"] for labels, _, _ in stored.samples} == {"node"}
    assert ("mix inlining.js:5", "/tmp/inlining.js") in {f[:2] for s in stored.frames for f in s}


def test_all_processes(lab):
    machine = Machine(lab)
    before = machine.start(program("node"), SOURCES / "inlining.js")
    recording = machine.record("-a", "-F", 997)
    machine.start(runtime("nodejs24/bin/node"), SOURCES / "sourced.js", "late.js").work(350)
    before.work(350)
    profile = recording.stop()
    assert profile.count(IN_MIX) > 100 < profile.count(";borrowed late.js:1_")
    assert "restart" not in profile.messages


@pytest.mark.exhaustive("system")
def test_a_launch_leaves_a_code_cache_valid(lab, node):
    script = ("const fs = require('fs'), {Script} = require('vm');"
              "if (!fs.existsSync('c')) fs.writeFileSync('c', new Script('1').createCachedData());"
              "const script = new Script('1', {cachedData: fs.readFileSync('c')});"
              "console.log(script.cachedDataRejected, process.env.NODE_OPTIONS)")
    subprocess.run([node, "-e", script], cwd=lab.folder, check=True, stdout=subprocess.DEVNULL)
    assert lab.launch(node, "-e", script).stdout == "false undefined\n"


@pytest.mark.parametrize("defines, reason", [
    ([], "its V8 is 99.1, which this jitprof does not know"),
    (["-DMAJOR=12", "-DMINOR=4", "-DTAGGED_SIZE=4"], "its V8 is built with pointer compression"),
    (["-DMAJOR=12", "-DMINOR=4"], "its build of V8 12.4 has an unusual layout"),
])
def test_a_v8_that_is_not_known_is_not_guessed_at(lab, defines, reason):
    fake = lab.folder / "node"
    subprocess.run([program("cc"), "-rdynamic", *defines, "-o", fake, SOURCES / "fake-node.c"],
                   check=True)
    os.truncate(fake, 20 << 20)
    launched = lab.launch(fake)
    assert "--perf-prof" not in launched.stdout
    assert launched.messages.count(reason) == 1
    if not defines:
        result = run("doctor", "-p", lab.start(fake).pid)
        assert re.search("PROBLEM +runtime +Node .* restart it .*--perf-prof", result.stdout)
        assert reason in result.stderr
