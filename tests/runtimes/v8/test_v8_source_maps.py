"""Source maps, as the reader of V8's memory applies them."""

import json
import re
import resource
import shutil
import subprocess

import pytest

from harness import OFTEN, SOURCES, annotate, as_nobody, line_of, program

TOTAL, LOOP = (line_of("shop.ts", text) for text in ("function total", "for (let i"))
MINIFIED = ("function t(n){let s=0;while(n--)s=(s*31+n)|0;return s}"
            "function u(){t(1e6)}require('./control')(u)\n//# sourceMappingURL=app.js.map\n")
# It says that t was sumUp, on line 1 of sum.ts, and that all from its body on was line 2.
PART = {"version": 3, "sources": ["src/sum.ts"], "names": ["sumUp"],
        "mappings": "AAAA,SAASA,CAAK,IACd",
        "sourcesContent": ["function sumUp(n) {\n\tthe original loop\n"]}


@pytest.fixture
def lab(lab, resting):
    lab.options = OFTEN
    return lab


def start(lab, script, wrapper=lambda *command: command):
    shutil.copy(SOURCES / "control.js", lab.folder)
    return lab.start(*wrapper(program("node"), script))


@pytest.mark.exhaustive("^sourceMap")
@pytest.mark.optimised
@pytest.mark.parametrize("option", ["sourceMap", "inlineSourceMap"])
def test_typescript_is_shown_as_it_was_written(lab, option):
    script = ("const ts = require('/usr/share/nodejs/typescript'), fs = require('fs');"
              "const out = ts.transpileModule(fs.readFileSync('shop.ts', 'utf8'), {fileName:"
              f" 'shop.ts', compilerOptions: {{{option}: true}}}});"
              "fs.writeFileSync('shop.js', out.outputText);"
              "if (out.sourceMapText) fs.writeFileSync('shop.js.map', out.sourceMapText)")
    shutil.copy(SOURCES / "shop.ts", lab.folder)
    subprocess.run([program("node"), "-e", script], cwd=lab.folder, check=True)
    workload = start(lab, "shop.js")
    profile = lab.profile(workload, 100, "--lines")
    assert profile.share(rf";total shop.ts:{TOTAL} \(shop.ts:{LOOP}\)_", among=";total ") >= 0.95
    plain = lab.profile(workload, 50, "--no-source-maps")
    assert plain.count(";total shop.js:1_") > 0 == plain.count(r"shop\.ts")


def test_an_index_map_gives_a_minified_function_its_name_and_its_text(lab):
    (lab.folder / "app.js").write_text(MINIFIED)
    (lab.folder / "app.js.map").write_text(json.dumps(
        {"version": 3, "sections": [{"offset": {"line": 0, "column": 0}, "map": PART}]}))
    listing = annotate(lab, start(lab, "app.js"), 100, "--symbol", "sumUp|^u ")
    assert re.search(r"%  .*sum.ts:2  the original loop\n", listing), listing


def test_forty_workers_that_take_turns_are_all_named_and_mapped(lab):
    """A copy of the map for each would be more than a process may hold."""
    (lab.folder / "app.js").write_text(MINIFIED.replace("require('./control')(u)",
                                                        "module.exports=u"))
    (lab.folder / "app.js.map").write_text(json.dumps(PART) + " " * (16 << 20))
    workload = lab.start(program("node"), SOURCES / "workers.js", lab.folder / "app.js", 40)
    profile = lab.profile(workload, 400, "--threads")
    mapped = [frames for frames, _ in profile.stacks if "sumUp sum.ts:1_[j]" in frames]
    assert len({frames[1] for frames in mapped}) == 40
    assert profile.count(r" app\.js:") == 0 and "shown as it runs" not in profile.messages
    assert profile.count(r";\[unknown\];|;(Builtin:InterpreterEntryTrampoline_\[j\];){2}") == 0


@pytest.mark.parametrize("fault, cause", [
    ("cut", "cut short"), ("huge", "over 64 MiB"), ("secret", "cannot read"),
    ("absent", "cannot read"),
])
def test_a_bad_map_costs_its_script_the_mapping_and_one_message(lab, fault, cause):
    script, source_map = lab.folder / "app.js", lab.folder / "app.js.map"
    script.write_text(MINIFIED)
    source_map.write_text(json.dumps(PART)[:-9 if fault == "cut" else None])
    if fault == "huge":
        subprocess.run(["truncate", "-s", "1G", source_map], check=True)
    source_map.chmod(0o600 if fault == "secret" else 0o644)
    if fault == "absent":
        source_map.unlink()
    profile = lab.profile(start(lab, "app.js", as_nobody), 100)
    assert profile.share(r";u app.js:1_\[j\];t app.js:1_") > 0.8
    assert re.findall(r"jitprof: (\S+) is shown as it runs, since .+; ",
                      profile.messages) == [str(script)]
    assert cause in profile.messages


def test_the_cost_of_a_line_does_not_grow_with_its_place_in_the_source(lab):
    """Each of the 3,000 lines is found in a source of 3 MB: at its start, and then at its end."""
    body = [f"s = (s * 3 + {i}) ^ (s >>> 1);" for i in range(3000)]
    code = "\n".join(["function t() { let s = 0;", *body, "return s }",
                      "require('./control')(() => { for (let i = 0; i < 100; i++) t() })"])
    filler, costs = "//\n" * (1 << 20), []
    (lab.folder / "app.js").write_text(code + "\n//# sourceMappingURL=app.js.map")
    # The second starts 1 << 20 lines down.
    for content, first in ((code + "\n" + filler, "AAAA"), (filler + code, "AAggggCA")):
        (lab.folder / "app.js.map").write_text(json.dumps({
            "version": 3, "sources": ["long.ts"], "sourcesContent": [content],
            "mappings": first + ";AACA" * 3002}))
        workload = start(lab, "app.js")
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        listing = annotate(lab, workload, 100, "--symbol", "^t ")
        costs.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before)
        assert costs[-1] < 3 * costs[0] + 2, costs
    assert len(set(re.findall(r"long.ts:\d+  s = \(s \* 3 \+ (\d+)", listing))) > 1000
