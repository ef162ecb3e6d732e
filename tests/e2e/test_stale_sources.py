"""A source file or a source map is used only if it belongs to the code that runs."""

import base64
import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from harness import OFTEN, SOURCES, annotate, await_true, optional_runtime, program

pytestmark = pytest.mark.usefixtures("resting")
PYTHON = """
import os, sys, time
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
import shop
print("ready", flush=True)
if "fork" in sys.argv:
    sys.stdin.readline()
    if child := os.fork():
        sys.exit(os.waitpid(child, 0))
    print(os.getpid(), flush=True)
for line in sys.stdin:
    end = time.process_time() + int(line) / 1000
    while time.process_time() < end:
        shop.total()
    print("done", flush=True)
"""
# It loads shop.js when it is first asked to work.
LATE_NODE = ("let calls = 0;"
             "require('./control')(() => calls++ && require('./current/shop').total())")
NODE = "require('./control')(require('./current/shop').total)"


@pytest.fixture
def lab(lab):
    lab.options = OFTEN
    shutil.copy(SOURCES / "control.js", lab.folder)
    return lab


def python_build(name):
    return {"shop.py": f"def total():\n    return sum(range(10000))  # {name}\n"}


def plain_build(name):
    return {"shop.js": "\ufeffexports.total = function total() {\r\n"
                       f"for (var i = 0; i < 1e6; i++); // {name} é€𝒳\r\n}}"}


def mapped_build(name):
    """The map calls the function `name`. Its source is on disk, and not in the map."""
    source_map = {"version": 3, "sources": ["shop.ts"], "names": [name], "mappings": "AAAA,SAASA"}
    return {"shop.ts": f"the source of {name}\n", "shop.js.map": json.dumps(source_map),
            "shop.js": f"function t(){{for(var i=0;i<1e6;i++);}}exports.total=t // {name}\n"
                       "//# sourceMappingURL=shop.js.map"}


def write(folder, build):
    folder.mkdir(exist_ok=True)
    for name, text in build.items():
        (folder / name).write_text(text)


def let_time_pass(lab, seconds=0.03):
    """Files and processes have times that are only as fine as the kernel's tick."""
    start = time.time()
    await_true(lambda: (lab.folder / "clock").touch() or
               (lab.folder / "clock").stat().st_ctime > start + seconds)


def rewrite(folder, build):
    write(folder / "current", build)


def rename_with_old_times(folder, build):
    for name in build:
        os.utime(folder / "next" / name, (1, 1))
        os.rename(folder / "next" / name, folder / "current" / name)


def switch_link(folder, build):
    """The link that is switched is reached through another, and its new files are old."""
    (folder / "switching").symlink_to("next")
    os.rename(folder / "switching", folder / "live")


def swap_directories(folder, build):
    os.rename(folder / "first", folder / "last")
    os.rename(folder / "next", folder / "first")


def install(lab, build):
    write(lab.folder / "first", build("charge"))
    write(lab.folder / "next", build("newsletter"))
    (lab.folder / "live").symlink_to("first")
    (lab.folder / "current").symlink_to(lab.folder / "live")
    let_time_pass(lab)


def start(lab, *command):
    workload = lab.start(*command)
    let_time_pass(lab)
    return workload


def start_python(lab, *arguments, wrapper=()):
    return start(lab, *wrapper, "/usr/bin/python3", "-c", PYTHON, lab.folder / "current",
                 *arguments)


def observe(lab, workload, meanwhile=lambda: None):
    """Gives the annotations, and the files that were said to have changed."""
    recording = lab.attach(workload.pid, "-f", "annotate", "-o", "listing", "--symbol", " shop")
    workload.work(60)
    meanwhile()
    messages = recording.stop().messages
    listing = (lab.folder / "listing").read_text()
    assert " shop." in listing and "newsletter" not in listing, listing
    refusal = r"(\S+) (?:has changed since process \d+ started(?:;|, and may)|was not written)"
    return listing, [Path(path).name for path in re.findall(refusal, messages)]


@pytest.mark.parametrize("deploy", [rename_with_old_times, switch_link, swap_directories, rewrite])
def test_text_from_a_later_deploy_is_not_shown(lab, deploy):
    install(lab, python_build)
    workload = start_python(lab)
    deploy(lab.folder, python_build("newsletter"))
    assert observe(lab, workload)[1] == ["shop.py"]


def test_a_deploy_during_the_recording_counts_too(lab):
    install(lab, python_build)
    workload = start_python(lab)
    assert observe(lab, workload, lambda: rewrite(lab.folder, python_build("newsletter")))[1] == [
        "shop.py"]


def test_a_worker_that_is_forked_after_a_deploy_still_runs_the_old_code(lab):
    install(lab, python_build)
    workload = start_python(lab, "fork")
    rewrite(lab.folder, python_build("newsletter"))
    let_time_pass(lab)
    workload.request(0)
    workload.pid = int(workload.expect("\n"))
    assert observe(lab, workload)[1] == ["shop.py"]


def test_text_is_shown_though_files_around_it_have_changed(lab):
    install(lab, python_build)
    workload = start_python(lab)
    write(lab.folder / "current", {"log": ""})
    listing, changed = observe(lab, workload)
    assert "# charge" in listing and not changed


def test_text_from_an_image_is_shown_after_its_directory_is_copied_up(lab):
    write(lab.folder / "image", {})
    write(lab.folder / "image/lib", python_build("charge"))
    write(lab.folder / "image/lib/cache", {})
    (lab.folder / "current").symlink_to("root/lib")
    let_time_pass(lab)
    mount = ("mkdir root top && mount -t tmpfs none top && mkdir top/upper top/work && mount -t "
             'overlay -o lowerdir=image,upperdir=top/upper,workdir=top/work none root && exec "$@"')
    workload = start_python(lab, wrapper=("unshare", "--mount", "sh", "-c", mount, "sh"))
    root = Path(f"/proc/{workload.pid}/cwd/root")
    write(root / "lib/cache", {"entry": ""})
    write(root, {"log": ""})
    listing, changed = observe(lab, workload)
    assert "# charge" in listing and not changed


def test_a_late_script_is_shown_for_as_long_as_the_file_has_its_text(lab):
    workload = start(lab, program("node"), "-e", LATE_NODE)
    rewrite(lab.folder, plain_build("charge"))
    listing, changed = observe(lab, workload)
    assert "// charge é€𝒳" in listing and not changed
    rewrite(lab.folder, plain_build("newsletter"))
    assert observe(lab, workload)[1] == ["shop.js"]


@pytest.mark.parametrize("files, refused", [
    (["shop.js.map"], "shop.js.map"), (["shop.ts"], "shop.ts"),
    (["shop.ts", "shop.js", "shop.js.map"], "shop.js.map"),
], ids=["map", "source", "all"])
@pytest.mark.parametrize("script", [LATE_NODE, NODE], ids=["late", "early"])
def test_a_map_is_used_until_it_is_replaced(lab, script, files, refused):
    if script == NODE:
        install(lab, mapped_build)
    workload = start(lab, program("node"), "-e", script)
    if script == LATE_NODE:
        rewrite(lab.folder, mapped_build("charge"))
    listing, changed = observe(lab, workload)
    assert "== charge shop.ts:1" in listing and "the source of charge" in listing and not changed
    let_time_pass(lab, 0.3)
    rewrite(lab.folder, {name: mapped_build("newsletter")[name] for name in files})
    listing, changed = observe(lab, workload)
    assert changed[0] == refused and changed.count(refused) == 1
    assert ("== charge shop.ts:1" if refused == "shop.ts" else "== t shop.js:1") in listing


def test_a_map_is_used_after_the_same_build_is_deployed_again(lab):
    install(lab, mapped_build)
    workload = start(lab, program("node"), "-e", NODE)
    rewrite(lab.folder, mapped_build("charge"))
    let_time_pass(lab, 0)
    (lab.folder / "current/shop.ts").touch()
    listing, changed = observe(lab, workload)
    assert "== charge shop.ts:1" in listing and "the source of charge" in listing and not changed


def test_a_file_that_was_transpiled_as_it_was_loaded_is_shown_only_through_its_map(lab):
    source_map = json.dumps({"version": 3, "sources": ["shop.ts"], "mappings": ";AAAA",
                             "sourcesContent": ["from the heap"]})
    loop = "() { for (var i = 0; i < 1e6; i++); }"
    code = (f"function helper{loop}\nfunction total{loop}\n//# sourceMappingURL=data:;base64,"
            + base64.b64encode(source_map.encode()).decode())
    write(lab.folder, {"shop.ts": "from the disk\n"})
    workload = start(lab, program("node"), "-e",
                     "vm.runInThisContext(process.argv[1], path.resolve('shop.ts'));"
                     "require('./control')(() => { helper(); total() })", code)
    listing = annotate(lab, workload, 100, "--symbol", " shop")
    assert "from the heap" not in listing and "== helper " in listing
    assert {version.split()[0] for version in listing.split("== ")
            if "from the disk" in version} == {"total"}


def test_typescript_under_deno_is_not_given_the_lines_of_its_javascript(lab):
    write(lab.folder, {"shop.ts": "type A = number;\nfunction total(n: A) { while (n--); }\n"
                                  "for (const end = Date.now() + 200; Date.now() < end;)"
                                  " total(1e6);"})
    profile = lab.launch(optional_runtime("deno/bin/deno"), "run", "shop.ts",
                         options=["--lines", "--only-dumps"])
    assert profile.count(r";total shop.ts_\[j\]") and not profile.count(r"shop.ts:\d")
