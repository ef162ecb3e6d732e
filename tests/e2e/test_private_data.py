"""A profile holds the program's text, never its data."""

import gzip
import re
import shutil

import pytest

from harness import BUILT, OFTEN, SOURCES, Profile, optional_runtime, program, runtime

pytestmark = pytest.mark.usefixtures("resting")
SECRET = "hunter2"
ENV = {"SECRET": SECRET}
LITERAL = re.escape(r"al[i/]ce\/? (\w+)")
URL = f"https://me:{SECRET}@cdn.invalid"


def record(lab, workload, *arguments):
    """Gives the stacks and the annotations, once no output or message has the secret."""
    outputs = ("out.folded", "out.pb.gz", "out.html", "listing")
    messages = lab.profile(workload, 300, *OFTEN, "--lines", "--symbol", ".", "-f", "annotate",
                           *(f"-o{name}" for name in outputs), *arguments).messages
    stacks, pprof, page, listing = ((lab.folder / name).read_bytes() for name in outputs)
    for text in (messages.encode(), stacks, gzip.decompress(pprof), page, listing):
        assert not re.findall(f".{{0,80}}{SECRET}".encode(), text)
    return Profile(stacks.decode(), messages), listing.decode()


def start_script(lab, *command, env=None):
    shutil.copy(SOURCES / "control.js", lab.folder)
    shutil.copy(SOURCES / "secrets.js", lab.folder)
    (lab.folder / "package.json").write_text('{"type": "commonjs"}')
    return lab.start(*command, "secrets.js", env={**ENV, **(env or {})})


def check_v8(profile, listing):
    for frame in (r"RegExp_\[j\]", f"RegExp[^;]*{LITERAL}", "plugin data::1", "remote "):
        assert profile.count(f";{frame}"), f"{frame}\n{profile}"
    versions = re.findall(r"^== RegExp(.*)\n((?:(?!== ).*\n)*)", listing, re.M)
    assert {bool(re.search(r"\bcmp", rows)) for name, rows in versions if not name} == {False}


@pytest.mark.exhaustive("18|20|22|26")
@pytest.mark.parametrize("version", [18, 20, 22, 26, 24])
@pytest.mark.parametrize("source", ["memory", "dump"])
def test_node_shows_literals_and_identifiers_but_no_secret(lab, version, source):
    flags = ["--perf-prof", "--interpreted-frames-native-stack"] * (source == "dump")
    node = (runtime if version == 24 else optional_runtime)(f"nodejs{version}/bin/node")
    workload = start_script(lab, node, *flags)
    profile, listing = record(lab, workload, *["--only-dumps"] * (source == "dump"))
    check_v8(profile, listing)
    if source == "memory":
        assert profile.count(";remote lib.js:1") and profile.count(" mapped.ts:1")
        assert "https://cdn.invalid/lib.js.map is not a local file" in profile.messages


def test_raw_names_show_a_pattern_that_was_built(lab):
    profile = lab.profile(start_script(lab, program("node")), 200, *OFTEN, "--raw-names")
    assert profile.count(rf";RegExp[^;]*{SECRET}\|bob")


def test_a_literal_is_found_in_a_bundle_whose_sources_are_absent(lab):
    shutil.copy(SOURCES / "control.js", lab.folder)
    (lab.folder / "app.js").write_text(
        "require('./control')(() => /(a+)+b/.test('aaaaaaaaaaaaaaaa'))\n//# sourceMappingURL=m")
    (lab.folder / "m").write_text('{"version": 3, "sources": ["gone.ts"], "mappings": "AAAA"}')
    profile = lab.profile(lab.start(program("node"), "app.js"), 100, *OFTEN)
    assert profile.share(r"gone.ts.*;RegExp[^;]*\(a\+\)\+b", among=";RegExp") > 0.9


def test_deno_shows_no_secret(lab):
    flags = "--perf-prof,--interpreted-frames-native-stack"
    check_v8(*record(lab, start_script(lab, optional_runtime("deno/bin/deno"), "run", "-A",
                                       env={"DENO_V8_FLAGS": flags})))


def test_bun_shows_only_a_literal(lab):
    env = {"BUN_JSC_useJITDump": "1", "BUN_JSC_jitDumpDirectory": str(lab.folder)}
    bun = optional_runtime("bun/node_modules/.bin/bun")
    profile, listing = record(lab, start_script(lab, bun, env=env))
    assert profile.count(r";YarrJIT_\[j\]") and profile.count(f";YarrJIT: /{LITERAL}/g_")
    assert re.search(r"== YarrJIT\n.*spells out a pattern", listing)


def test_python_shows_where_code_came_from_but_no_secret(lab):
    (lab.folder / "app.py").write_text("""
import os, sys, time
for name, path in (("remote", os.environ["URL"]), ("plugin", "data:," + os.environ["SECRET"])):
    exec(compile(f"def {name}(): sum(range(10000))", path, "exec"))
print("ready", flush=True)
for line in sys.stdin:
    end = time.process_time() + int(line) / 1000
    while time.process_time() < end: remote(), plugin()
    print("done", flush=True)
""")
    env = {**ENV, "URL": f"{URL}/lib.py?key={SECRET}"}
    profile, _ = record(lab, lab.start("/usr/bin/python3", "app.py", env=env))
    assert profile.count(";remote lib.py ") and profile.count(";plugin data: ")


def test_php_shows_no_included_data(lab):
    (lab.folder / "app.php").write_text("""<?php
include 'data://text/plain,<?php function plugin() { $key = "' . getenv('SECRET') .
    '"; for ($i = 1e5; $i; $i--); }';
echo "ready\\n";
while (fgets(STDIN)) { for ($i = 0; $i < 200; $i++) plugin(); echo "done\\n"; }
""")
    workload = lab.start(program("php"), "-d", "allow_url_include=1", "app.php", env=ENV)
    assert record(lab, workload)[0].count(";plugin data::1")


def test_an_unknown_jit_loses_only_the_data_in_its_names(lab):
    workload = lab.start(BUILT / "testjit", f"suffix= {URL}/a.lua?key={SECRET}:7")
    assert record(lab, workload)[0].count(r";gen_\d+ https://cdn.invalid/a.lua:7")
