"""Functions of one name stay apart, in every format and through every trip."""

import json
import re
import subprocess

import pytest

from harness import SOURCES, Profile, program, run, runtime
from pprof import Pprof

pytestmark = pytest.mark.usefixtures("resting")
LOOP = "{ let s = 0; for (let i = 0; i < 1e6; i++) s = (s * 31 + i) | 0; return s; }"
MAIN = """const work = [require('./users/views.js'), require('./orders/views.js'),
...require('./min.js')];
require(process.argv[2])(() => work.forEach((f) => f()));
"""
FILES = {
    "users/views.js": f"module.exports = function list() {LOOP};",
    "orders/views.js": f"module.exports = function list() {LOOP};",
    "min.js": f"module.exports = [function f() {LOOP}, function f() {LOOP}];",
    "main.js": MAIN,
}
COLUMNS = [match.end() for match in re.finditer(r"function f\(", FILES["min.js"])]
NAMES = {"list users/views.js:1": "users/views.js", "list orders/views.js:1": "orders/views.js",
         **{f"f min.js:1:{column}": "min.js" for column in COLUMNS}}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def node_that_logs_columns():
    is_old = subprocess.check_output([program("node"), "--version"]).startswith(b"v18.")
    return runtime("nodejs24/bin/node") if is_old else program("node")


def record_node(lab, release, *arguments):
    write_files(lab.folder / release, FILES)
    node = lab.start(node_that_logs_columns(), "--perf-prof", "--no-turbo-inlining",
                     "--interpreted-frames-native-stack", lab.folder / release / "main.js",
                     SOURCES / "control.js")
    return lab.profile(node, 200, "-F", 1999, "-o", "-", *arguments)


def read_page(path):
    return json.loads(re.search(r'id="profile">(.*?)</script>', path.read_text(), re.S)[1])


def rows(table):
    return re.findall(r"^.*  jit +(.*?)(?:  \{(.*)\})?$", table, re.M)


def test_every_format_keeps_them_apart(lab):
    outputs = ["out.svg", "out.html", "out.speedscope.json", "out.pb.gz"]
    profile = record_node(lab, "app", *(word for name in outputs for word in ("-o", name)))
    stored = Pprof((lab.folder / "out.pb.gz").read_bytes())
    files = {frame[0]: frame[1] for frames in stored.frames for frame in frames}
    page = read_page(lab.folder / "out.html")
    boxes = {box[0]: box for box in page["boxes"]}
    table = dict(rows(run("report", lab.folder / "out.pb.gz", "-f", "top").stdout))
    for name, path in NAMES.items():
        assert profile.count(f";{re.escape(name)}_") > 20, profile
        assert files[name] == str(lab.folder / "app" / path)
        assert stored.start_lines[name] == 1 and name in table
        assert all(name in (lab.folder / output).read_text() for output in outputs[:-1])
        annotated = sum(v["samples"] for v in page["versions"] if v["function"] == boxes[name][2])
        assert 0 < annotated <= profile.count(f";{re.escape(name)}_") and "%" in boxes[name][4]
    assert Profile(run("report", lab.folder / "out.pb.gz").stdout).stacks == profile.stacks


def test_compilations_and_annotations_go_with_the_right_one(lab):
    write_files(lab.folder, {**FILES, "main.js": """
        const users = require('./users/views.js'), orders = require('./orders/views.js');
        %NeverOptimizeFunction(orders);
        for (let i = 0; i < 10; i++) orders();
        for (let i = 0; i < 50; i++) users();"""})
    node = [program("node"), "--allow-natives-syntax", "--no-turbo-inlining", "--perf-prof",
            "--interpreted-frames-native-stack", "main.js"]
    table = dict(rows(run("-F", 997, "-f", "top", "-o", "-", "-o", "out.html", "--symbol",
                          "list users/", "--", *node, cwd=lab.folder).stdout))
    assert re.search("turbofan.*compiled", table["list users/views.js:1"])
    assert "turbofan" not in table["list orders/views.js:1"]
    listing = run("-F", 997, "-f", "annotate", "-o", "-", "--symbol", "list users/", "--", *node,
                  cwd=lab.folder).stdout
    assert set(re.findall(r"^== (.*)", listing, re.M)) == {"list users/views.js:1"}


def test_windows_merges_and_differences(lab):
    whole = record_node(lab, "41", "--interval", 0.01, "--out-dir", "old")
    assert Profile(run("report", lab.folder / "old").stdout).stacks == whole.stacks
    record_node(lab, "42", "-o", "new.pb.gz")
    merged = run("report", "old", "new.pb.gz", "-f", "top", cwd=lab.folder).stdout
    assert {"list 41/users/views.js:1", "list 42/users/views.js:1"} <= dict(rows(merged)).keys()

    run("report", "new.pb.gz", "--diff", "old", "-o", "diff.html", cwd=lab.folder)
    page = read_page(lab.folder / "diff.html")
    leaves = {boxes[-1] for _, now, base, *boxes in page["stacks"] if now and base}
    assert {page["boxes"][box][0] for box in leaves} >= NAMES.keys()


def test_a_name_with_no_path_joins_the_one_function_that_has_it(lab):
    """As folded stacks give them, and the pprof files of 0.1.0."""
    write_files(lab.folder, {
        "users/views.py": "def show(): return sum(range(3000000))\nlist = lambda: show()",
        "orders/views.py": "list = lambda: sum(range(3000000))",
        "old.folded": "a;show views.py_[j] 1000000\na;<lambda> views.py_[j] 1000000\n"})
    script = "import users.views as a, orders.views as b\nfor _ in range(3): a.list(), b.list()"
    lab.launch("/usr/bin/python3", "-c", script, options=["-o", "new.pb.gz"])
    run("report", "old.folded", "-o", "old.pb.gz", cwd=lab.folder)
    table = run("report", "old.pb.gz", "new.pb.gz", "-f", "top", cwd=lab.folder).stdout
    assert sorted(name for name, _ in rows(table) if re.match(r"show |<lambda> .*views", name)) == [
        "<lambda> orders/views.py", "<lambda> users/views.py", "<lambda> views.py", "show views.py"]
