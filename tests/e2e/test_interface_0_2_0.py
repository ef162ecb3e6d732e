"""Every option and format that 0.2.0 added still works.

The lists here are that release's, and never change. Other files test each feature in depth.
"""

import json
from pathlib import Path

from harness import BUILT, Profile, run
from pprof import Pprof
from test_interface_0_1_0 import record, succeed

STORED = Path(__file__).with_name("stored-0.2.0")
STACKS = "app;main;serve_[j];parse_[j];malloc 3\napp;main;serve_[j] 2\napp;idle 1\n"


def test_record_of_waiting_threads(lab):
    native = lab.start(BUILT / "native", "plain")
    record(lab, native, "-p", native.pid, "--children", "--wall", "--only-dumps",
           "--no-source-maps", "--label", "team=shop", "--service-name-from", "team", "-o",
           "out.pb.gz", "-o", "out.cpuprofile")
    profile = Pprof((lab.folder / "out.pb.gz").read_bytes())
    assert profile.types[:2] == ["samples", "wall"]
    assert {labels["service_name"] for labels, _, _ in profile.samples} == {"shop"}
    assert "running" in {labels["state"] for labels, _, _ in profile.samples}
    assert json.loads((lab.folder / "out.cpuprofile").read_text())["samples"]
    waiting = lab.launch("sleep", 0.2, options=["--off-cpu"])
    assert waiting.count(r"^;sleep;.*;\[sleeping\];$")


def test_report_with_views():
    for options, expected in (
            (["--focus", "^parse"], "app;main;serve_[j];parse_[j];malloc 3\n"),
            (["--ignore", "serve"], "app;idle 1\n"),
            (["--hide-native"], "serve_[j] 2\nserve_[j];parse_[j] 3\n"),
            (["--value", "samples", "--focus", "idle"], "app;idle 1\n")):
        assert succeed("report", "-", *options, input=STACKS) == expected, options
    for options in (["--sort", "self"], ["--sort", "total"], ["--callers", "parse"],
                    ["--show-native", "-f", "top"]):
        assert "malloc" in succeed("report", "-", *options, input=STACKS), options
    assert json.loads(succeed("report", "-", "-f", "cpuprofile", input=STACKS))["nodes"]


def test_report_with_labels():
    assert "sleeping" in succeed("report", STORED / "windows", "--list-labels")
    assert Profile(succeed("report", STORED / "windows", "--group-by", "state")).count(
        "^;state=sleeping;")
    for measure in ("time", "rate", "share"):
        table = succeed("report", STORED / "windows", "--label", "runtime=node", "--base-label",
                        "runtime=python", "--compare", measure, "-f", "top")
        assert "-100%  leaf hot.py" in table, measure
    assert run("report", STORED / "windows", "--compare", "other").returncode == 2
