"""What jitprof advises for a process that does not describe its code, and that the advice runs."""

import re
import shutil
import subprocess

import pytest

from harness import SOURCES, as_nobody, files_in_tmp, optional_runtime, program, run

FLAGS = "--perf-prof --interpreted-frames-native-stack"
APP = """console.log('ready');
console.log(JSON.stringify([process.cwd(), ...process.argv.slice(2)]));
process.stdin.resume();"""


def start(lab, *command, folder=None, env=None):
    """As a shell would, which sets PWD."""
    folder = folder or lab.folder
    return lab.start(*command, cwd=folder, env={"PWD": str(folder), **(env or {})})


def advice_for(lab, process, **options):
    """It comes while sampling goes on."""
    recording = lab.attach(process.pid, "--only-dumps", **options)
    recording.expect("restart it ")
    return re.search("restart it (.*)", recording.stop().messages)[1]


def follow(lab, advice, **options):
    """From another directory."""
    return lab.start("sh", "-c", advice.removeprefix("as: "), cwd="/", **options)


def test_the_command_starts_it_as_it_was_started(lab):
    folder = lab.folder / "Ann's $shop"
    folder.mkdir()
    (folder / "app.js").write_text(APP)
    users = {"NODE_OPTIONS": "--no-warnings"}
    first = start(lab, program("node"), "app.js", "two words", "it's $(not) *", folder=folder,
                  env=users)
    advice = advice_for(lab, first, env=users)
    assert f' NODE_OPTIONS="$NODE_OPTIONS {FLAGS}" ' in advice
    assert follow(lab, advice, env=users).expect("\n") == first.expect("\n")
    assert list(folder.glob("jit-*.dump"))


def test_what_the_variable_holds_already_is_not_shown(lab):
    (lab.folder / "app.js").write_text(APP)
    node = start(lab, program("node"), "app.js", env={"NODE_OPTIONS": "--icu-data-dir=hunter2"})
    assert advice_for(lab, node).endswith(f'environment: NODE_OPTIONS="$NODE_OPTIONS {FLAGS}"')


def test_options_go_before_the_script(lab):
    (lab.folder / "app.php").write_text(
        '<?php echo "ready\n", getmypid(), " $argv[1]\n"; fgets(STDIN);')
    first = start(lab, program("php"), "app.php", "word")
    pid, word = follow(lab, advice_for(lab, first)).expect("\n").split()
    dumps = [path.name for path in files_in_tmp(pid)]
    for path in files_in_tmp(pid):
        path.unlink()
    assert word == "word" and f"jit-{pid}.dump" in dumps


def test_when_unsure_it_gives_only_the_variable(lab):
    node = program("node")
    (lab.folder / "app.js").write_text(APP)
    for name, first_line in (("titled", "process.title = 'node'"),
                             ("cut", f"process.title = 'shop: {'worker ' * 50}'"),
                             ("moved", "process.chdir('/')")):
        (lab.folder / f"{name}.js").write_text(f"{first_line};{APP}")
    processes = {
        "a short title": start(lab, node, "titled.js"),
        "a title that is cut": start(lab, node, "cut.js"),
        "a change of directory": start(lab, node, "moved.js"),
        "a wrapper's variable": start(lab, "env", "PORT=8080", node, "app.js"),
        "another user": start(lab, *as_nobody(node, "app.js")),
        "other mounts": start(lab, "unshare", "--mount", node, "app.js"),
        "a line break": start(lab, node, "app.js", "two\nlines"),
        "an empty argument": start(lab, node, "app.js", ""),
    }
    setting = f"in the usual way, with this in its environment: NODE_OPTIONS='{FLAGS}'"
    assert {why: advice_for(lab, process) for why, process in processes.items()} == (
        dict.fromkeys(processes, setting))


def cures(messages):
    return [line for line in messages.splitlines() if "; " in line]


OLD = {
    "python3.8/bin/python": ("hot.py", "use a standard build of Python 3.9 or later"),
    "php7.4/bin/php": ("hot.php", "use PHP 8.1 or later"),
    "ruby2.7/bin/ruby": ("plain.rb", "use a release of Ruby 3.1 or later"),
}


@pytest.mark.parametrize("way", ["launch", "brief", "wrapped", "attach", "doctor"])
@pytest.mark.parametrize("path", OLD)
def test_what_can_never_be_named_gets_one_cure(lab, path, way):
    source, upgrade = OLD[path]
    command = [optional_runtime(path), SOURCES / source]
    if way == "attach":
        recording = lab.attach(lab.start(*command).pid)
        recording.expect("never be named")
        messages = recording.stop().messages
    elif way == "doctor":
        messages = "\n".join(re.findall(
            "PROBLEM.*", run("doctor", "-p", lab.start(*command).pid).stdout))
    else:
        wrapper = ["sh", "-c", '"$@"; true', "sh"] if way == "wrapped" else []
        feed = "100\n" if way == "brief" else "400\n"
        messages = lab.launch(*wrapper, *command, feed=feed).messages
    [cure] = cures(messages)
    assert cure.endswith(f"can never be named; {upgrade}") and "no jitdump" not in messages


@pytest.mark.parametrize("way", ["launch", "attach"])
def test_only_dumps_is_blamed_where_memory_would_have_been_read(lab, way):
    command = ["/usr/bin/python3", "-B", SOURCES / "hot.py"]
    if subprocess.check_output([command[0], "-c", "import sys; print(sys.version_info >= (3, 12))"],
                               text=True) == "True\n":
        pytest.skip("optional: needs a Python with no trampolines")
    if way == "attach":
        recording = lab.attach(lab.start(*command).pid, "--only-dumps")
        recording.expect("CPython")
        profile = recording.stop()
    else:
        profile = lab.launch(*command, options=["--only-dumps"], feed="200\n")
    [cure] = cures(profile.messages)
    assert cure.endswith("leave out --only-dumps") and not profile.count(";leaf ")
    followed = lab.launch(*command, feed="200\n")
    assert followed.count(";leaf ") > 20 and "--only-dumps" not in followed.messages


def test_a_program_that_embeds_php_is_not_given_its_options(lab):
    """As Apache, whose -d means something else."""
    (lab.folder / "nothing.c").touch()
    subprocess.run([program("cc"), "-shared", "-o", "libphp.so", "nothing.c"], cwd=lab.folder,
                   check=True)
    server = shutil.copy("/bin/sh", lab.folder / "server")
    workload = lab.start(server, "-c", "echo ready; read line",
                         env={"LD_PRELOAD": lab.folder / "libphp.so"})
    assert advice_for(lab, workload).startswith("with these lines in its php.ini: opcache.jit=")
