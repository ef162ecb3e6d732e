"""Every subcommand, option, format, extension and exit status of 0.1.0 still works.

The lists here are that release's, and never change. Other files test each feature in depth.
"""

import json
import os
import re
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from dumps import Dump
from harness import BUILT, JITPROF, Profile, Recording, await_true, read_until, run
from machine import Machine
from pprof import Pprof
from pyroscope import Pyroscope
from windows import plant_window, read_metrics, window_files

STORED = Path(__file__).with_name("stored-0.1.0")
NO_PID = 99999999

# For each format, whether the bytes are of that format and show the test JIT's code.
FORMATS = {
    "html": lambda data: data.lower().startswith(b"<!doctype html") and b"gen_" in data,
    "svg": lambda data: ElementTree.fromstring(data).tag.endswith("}svg") and b"gen_" in data,
    "folded": lambda data: Profile(data.decode()).count(r"^;testjit;.*;gen_\d+_\[j\];"),
    "pprof": lambda data: any("gen_" in "".join(names) for _, names, _ in Pprof(data).samples),
    "speedscope": lambda data: "gen_" in str(json.loads(data)["shared"]["frames"]),
    "top": lambda data: re.search(rb"(?s)SELF +TOTAL +SAMPLES +KIND +FUNCTION.* jit +gen_", data),
}
EXTENSIONS = {".html": "html", ".svg": "svg", ".folded": "folded", ".txt": "folded",
              ".pb.gz": "pprof", ".pprof": "pprof", ".speedscope.json": "speedscope"}
EVERY_EXTENSION = [word for extension in EXTENSIONS for word in ("-o", "out" + extension)]
METRICS = """samples_total dropped_samples_total unnamed_frames_ratio truncated_stacks_ratio
    windows_total last_window_end_timestamp_seconds tracked_processes store_failures_total
    store_waiting_windows lost_windows_total push_accepted_total push_failures_total
    push_refused_total push_waiting_windows push_dropped_windows_total cpu_seconds_total
    resident_memory_bytes""".split()


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def record(lab, workload, *arguments, **options):
    recording = Recording(lab.spawn(JITPROF, *arguments, stderr=subprocess.PIPE, **options))
    workload.work(200)
    return recording.stop()


def check_every_extension(folder):
    for extension, name in EXTENSIONS.items():
        assert FORMATS[name]((folder / f"out{extension}").read_bytes()), extension


@pytest.fixture
def jit(lab):
    return lab.start(BUILT / "testjit")


@pytest.fixture
def dump(folder):
    return (Dump().load(10, 0x1000, 16, b"old").load(20, 0x1000, 16, b"JS:*new /srv/app.js:4:14")
            .save(folder / "jit-7.dump"))


def test_help_and_version():
    for word in ("--help", "-h", "help"):
        assert "jitprof report" in succeed(word)
    assert re.fullmatch(r"jitprof \d+\.\d+\.\d+\S*\n", succeed("--version"))


def test_record_with_short_options_and_every_extension(lab, jit):
    other = lab.start(BUILT / "native", "plain")
    os.kill(other.pid, signal.SIGSTOP)
    profile = record(lab, jit, "-p", f"{jit.pid},{other.pid}", "-F", 499, "-d", "5m",
                     *EVERY_EXTENSION, "-o", "-", "-o", "folded-too", "-f", "folded")
    assert "2 processes at 499 Hz" in profile.messages
    assert profile.stacks == Profile((lab.folder / "folded-too").read_text()).stacks
    check_every_extension(lab.folder)


def test_record_with_long_options(lab, jit):
    record(lab, jit, "record", "--pid", jit.pid, "--frequency=499", "--duration", 300, "--output",
           "out.pb.gz", "--output", "listing", "--format", "annotate", "--symbol", "^gen_",
           "--threads", "--label", "a=1", "--label", "b=2", "--max-depth", 3, "--max-stack", "64K",
           "--no-enable")
    profile = Pprof((lab.folder / "out.pb.gz").read_bytes())
    wanted = {"a": "1", "b": "2", "comm": "testjit", "pid": jit.pid, "thread": f"testjit/{jit.pid}"}
    assert all(labels.items() >= wanted.items() for labels, _, _ in profile.samples)
    assert any(names[3:] == ["[truncated]"] for _, names, _ in profile.samples)
    assert profile.period == 10**9 // 499 and "== gen_" in (lab.folder / "listing").read_text()


def test_record_with_options_for_names(lab):
    jit = lab.start(BUILT / "testjit", "suffix= /srv/app.js:4:14")
    inlined = lab.start(BUILT / "inlined")
    assert record(lab, jit, "-p", jit.pid, "-F", 499, "--raw-names", "--enable", "--jitdump",
                  lab.folder / f"jit-{jit.pid}.dump").count(r";gen_\d+ /srv/app.js:4:14_\[j\];")
    assert record(lab, inlined, "-p", inlined.pid, "-F", 499, "--lines", "--tiers").count(
        r";inner \(inlined.c:\d+\);")


def test_record_of_every_process(lab):
    machine = Machine(lab)
    jit = machine.start(BUILT / "testjit")
    for scope in (["-a"], ["--all"], ["--cgroup", "/"]):
        recording = machine.record(*scope, "-F", 499)
        jit.work(100)
        assert recording.stop().count("^;testjit;"), scope


def test_record_in_windows(lab, jit):
    expired = plant_window(lab.folder / "out", -7200, [({}, "f", 1)])
    (lab.folder / "secrets").write_text("JITPROF_PUSH_TOKEN=word\n")
    server = Pyroscope()
    server.open()
    try:
        recording = lab.attach(jit.pid, "--interval", 0.1, "--out-dir", "out", "--keep", "1h",
                               "--max-size", "2G", "--push", server.url, "--push-credentials",
                               "secrets", "--metrics-file", "metrics",
                               env={"JITPROF_PUSH_TENANT": "team"})
        await_true(lambda: server.accepted)
        recording.stop(signal.SIGTERM)
    finally:
        server.close()
    headers = server.accepted[0].headers
    assert (headers["Authorization"], headers["X-Scope-OrgID"]) == ("Bearer word", "team")
    assert window_files(lab.folder / "out") and not expired.exists()
    assert all(re.fullmatch(r"jitprof-\d{8}T\d{6}\.\d{3}Z\.pb\.gz", path.name)
               for path in window_files(lab.folder / "out"))
    assert set(read_metrics(lab.folder / "metrics")) >= set(METRICS)


def test_record_ends_as_its_command_does(lab):
    (lab.folder / "text").write_text("")
    for command, status in ((["true"], 0), (["sh", "-c", "exit 42"], 42), (["./text"], 126),
                            (["./missing"], 127), (["sh", "-c", "kill $$"], -signal.SIGTERM)):
        assert run("-o", "out.folded", "--", *command, cwd=lab.folder).returncode == status
    assert run("-o", "/dev/full", "-f", "svg", "--", "true").returncode == 1


def test_report_in_every_format_and_extension(folder):
    for name, is_right in FORMATS.items():
        succeed("report", STORED / "windows", "--format", name, "--output", folder / name)
        assert is_right((folder / name).read_bytes()), name
    succeed("report", STORED / "windows", *EVERY_EXTENSION, cwd=folder)
    check_every_extension(folder)


def test_report_options():
    assert succeed("report", "-", "--lines", input="a;b 1\na;b 2\n") == "a;b 3\n"
    assert succeed("report", STORED / "windows", "--from", "2000-01-01", "--to", "2001-01-01") == ""
    assert succeed("report", STORED / "windows", "--label", "env=other") == ""
    for name in ("html", "svg", "top"):
        assert "only_new" in succeed("report", "-", "--diff", STORED / "windows", "-f", name,
                                     input="a;only_new 9\n")


def test_resolve(dump):
    script = "app 9 [001] 0.000000025: 1 cpu-clock:\n\t 1000 [unknown] (/tmp/perf-9.map)\n\n"
    for options, name in (([], "new app.js:4"), (["--tiers"], "new app.js:4 [turbofan]"),
                          (["--raw-names"], "JS:*new /srv/app.js:4:14")):
        assert succeed("resolve", *options, f"9={dump}", input=script) == script.replace(
            "[unknown]", name)


def test_doctor(jit):
    for arguments in ([], ["-p", jit.pid], ["--pid", jit.pid]):
        assert re.fullmatch(r"((ok|note) .*\n)+", succeed("doctor", *arguments))


def test_dump(lab, dump):
    assert "old" in succeed("dump", dump)
    header, load, _ = map(json.loads, succeed("dump", dump, "--json").splitlines())
    assert header["type"] == "header"
    assert load.items() >= {"type": "load", "timestamp": 10, "code_addr": "0x1000", "name": "old",
                            "code_size": 16, "code_index": 1, "pid": 7, "tid": 8}.items()
    follower = lab.spawn(JITPROF, "dump", dump, "--follow")
    read_until(follower.stdout.fileno(), "app.js")
    with dump.open("ab") as file:
        file.write(Dump().load(30, 0x2000, 16, b"appended").data[40:])
    read_until(follower.stdout.fileno(), "appended")


def test_lookup(dump):
    assert succeed("lookup", dump, "0x1004") == "JS:*new /srv/app.js:4:14\n"
    assert succeed("lookup", dump, "1004", 15) == "old\n"


def test_a_failure_is_1_and_wrong_usage_is_2(dump):
    for arguments in (["-p", NO_PID], ["report", "missing"], ["resolve", "missing"],
                      ["doctor", "-p", NO_PID], ["dump", "missing"], ["lookup", dump, "9000"]):
        assert run(*arguments, cwd=dump.parent, input="").returncode == 1, arguments
    for arguments in ([], ["record"], ["report"], ["resolve"], ["doctor", "-p"], ["dump"],
                      ["lookup"], ["-p", NO_PID, "-F", 0], ["-p", NO_PID, "--no-such-option"]):
        assert run(*arguments, input="").returncode == 2, arguments
