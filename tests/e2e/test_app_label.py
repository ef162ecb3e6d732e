"""The label app, and the service_name that is made from it."""

import gzip

import pytest

import fuse
from harness import BUILT, PATIENCE, SOURCES, assert_refused, run, runtime
from pprof import Pprof

pytestmark = pytest.mark.usefixtures("resting")
SPIN = """
import sys, time
print("ready", flush=True)
for line in sys.stdin:
    end = time.process_time() + int(line) / 1000
    while time.process_time() < end:
        pass
    print("done", flush=True)
"""


def names(lab, workloads, *options):
    """For each workload, the one (app, service_name) of its samples."""
    recording = lab.attach(",".join(str(w.pid) for w in workloads), "-o", "out.pb.gz", *options)
    for workload in workloads:
        workload.work(40)
    recording.stop()
    data = (lab.folder / "out.pb.gz").read_bytes()
    assert b"hunter2" not in gzip.decompress(data)
    found = {(labels["pid"], labels.get("app"), labels["service_name"])
             for labels, _, _ in Pprof(data).samples}
    return [row[1:] for workload in workloads for row in found if row[0] == workload.pid]


@pytest.fixture
def in_no_unit(cgroup):
    """The tests may themselves be run by a systemd service."""
    return ["sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "sh"]


def test_where_the_names_come_from(lab, in_no_unit):
    (lab.folder / "shop.py").write_text(SPIN)
    workloads = [
        lab.start(*in_no_unit, "/usr/bin/python3", "-W", "ignore:hunter2", "shop.py", "hunter2"),
        lab.start(*in_no_unit, BUILT / "native", "plain", env={"OTEL_SERVICE_NAME": "till"}),
        lab.start(*in_no_unit, BUILT / "native", "plain", env={"PASSWORD": "hunter2"}),
    ]
    assert names(lab, workloads) == [("shop.py", "python3"), ("till", "native"), (None, "native")]
    assert names(lab, workloads, "--service-name-from", "app") == [
        ("shop.py", "shop.py"), ("till", "till"), (None, "native")]
    assert names(lab, workloads[:1], "--service-name-from", "app", "--label", "app=mine") == [
        ("mine", "mine")]
    assert names(lab, workloads[:1], "--service-name-from", "app", "--label",
                 "service_name=mine") == [("shop.py", "mine")]


def test_node_24_is_not_named_after_its_thread(lab, in_no_unit):
    node = lab.start(*in_no_unit, runtime("nodejs24/bin/node"), SOURCES / "sourced.js", "a.js")
    assert names(lab, [node]) == [("sourced.js", "node")]


def test_arguments_that_cannot_be_read_hold_nothing_up(lab):
    """Reading them waits for the lock on the process's memory. To really hold that would hang every
    ps on the machine, so a file that hangs is mounted over them where only jitprof looks."""
    native = lab.start(BUILT / "native", "plain")
    with fuse.mounted(lab) as mount:
        (mount.backing / "arguments").write_text("native")
        cover = lab.spawn(*mount.enter, "mount", "--bind", "arguments",
                          f"/proc/{native.pid}/cmdline")
        assert cover.wait(PATIENCE) == 0
        recording = lab.attach(native.pid, wrapper=[*mount.enter, "env", "-C", lab.folder])
        mount.hang()
        native.work(300)
        profile = recording.stop()
    assert "is not answering" in profile.messages and profile.total > 100


@pytest.mark.parametrize("label", ["pid", "zone"])
def test_a_label_that_cannot_name_a_service(label):
    assert_refused(run("-p", 1, "--service-name-from", label), 2, label, "app")
