"""When samples were taken: the page's strip, and the formats that keep their order."""

import json
import re
import time
from collections import Counter
from itertools import groupby

import pytest

from harness import BUILT, module, run, runtime
from page import Page
from windows import plant_window


def read_activity(path):
    return json.loads(re.search(r'"activity":(.*?),\n"waits"', path.read_text(), re.S)[1])


@pytest.mark.optimised
def test_a_spike_is_found_in_a_long_recording(lab, browser):
    threads = lab.start(BUILT / "threads", "spiky=2")
    recording = lab.attach(threads.pid, "-F", 99, "-d", 10, "-o", "out.html")
    time.sleep(3)  # only to put the spike somewhere in the middle
    times = [time.time(), threads.work(0), time.time()][::2]
    recording.wait()
    activity = read_activity(lab.folder / "out.html")
    start, end = ((1000 * at - activity["start"]) / activity["step"] / activity["steps"]
                  for at in times)
    page = Page(browser, lab.folder / "out.html")
    whole = page.rows()
    assert whole[0][2] == "spiky" and page.text("period").startswith("0.00 to 10.0")

    page.drag(0, start, end)
    assert page.rows()[0][2] == "spike" and float(page.rows()[0][0][:-1]) > 60
    assert page.click(0.3, 0) == "all" and 12 < int(page.text("status").split()[1]) < 40

    found = []
    for row, name in enumerate(page.lanes()[:2], 1):
        page.drag(row, start - 0.01, end + 0.01)
        assert page.text("period").endswith(f" s in {name}") and name.startswith("spiky/")
        found.append("spike" in [cells[2] for cells in page.rows()])
    assert sorted(found) == [False, True]
    page.part("whole").click()
    assert page.rows() == whole and browser.get_log("browser") == []


@pytest.mark.optimised
def test_hours_of_windows_make_a_small_page(folder, browser):
    start = 1800000000
    for minute in range(360):
        samples = [({"comm": f"app{n % 40}"}, f"steady{n}", 10) for n in range(200)]
        samples += [({"comm": "<b>job"}, "backup", 3000)] * (200 <= minute < 203)
        plant_window(folder / "out", start + 60 * minute, samples, seconds=60)
    assert run("report", folder / "out", "-o", folder / "out.html").returncode == 0
    activity = read_activity(folder / "out.html")
    assert sum(sum(lane["spans"][3::4]) for lane in activity["lanes"]) == 360 * 2000 + 9000
    assert (folder / "out.html").stat().st_size < 700000 and len(activity["lanes"]) == 24

    page = Page(browser, folder / "out.html")
    assert page.text("period").startswith("2027-01-15 08:00:00 to 2027-01-15 14:00:00 UTC")
    assert page.lanes()[-1] == "other threads"
    page.drag(0, 199 / 360, 204 / 360)
    assert page.rows()[0][2] == "backup" and 35 < float(page.rows()[0][0][:-1]) < 55
    page.drag(0, 0.1, 0.2)
    assert "backup" not in [cells[2] for cells in page.rows()]
    assert browser.get_log("browser") == []


def test_one_stored_profile_has_no_strip(folder):
    path = plant_window(folder, 1800000000, [({"comm": "a"}, "f", 1), ({"comm": "b"}, "g", 1)])
    run("report", path, "-o", folder / "out.html")
    assert read_activity(folder / "out.html") is None


def phases(names_and_lengths):
    """The lengths, in order, of the runs in each of the workload's two functions."""
    marked = [(phase, length) for names, length in names_and_lengths
              for phase in ("compute", "await_reply") if phase in names]
    return [(phase, sum(length for _, length in part))
            for phase, part in groupby(marked, lambda pair: pair[0])]


def check_cycles(found, count):
    assert [phase for phase, _ in found] == ["compute", "await_reply"] * count
    assert all(length > 50e6 for _, length in found[1::2])


@pytest.mark.parametrize("windows", [[], ["--interval", 0.15]])
def test_each_thread_is_in_order_of_time(lab, windows):
    schema = runtime("speedscope/node_modules/speedscope/dist/release/file-format-schema.json")
    cycles, threads = lab.start(BUILT / "cycles"), lab.start(BUILT / "threads", "parked=2")
    recording = lab.attach(f"{cycles.pid},{threads.pid}", "--wall", "-F", 499, *windows, "-o", "-",
                           "-o", "a.speedscope.json", "-o", "a.cpuprofile")
    cycles.request(4)
    cycles.expect("\n")
    profile = recording.stop()
    period = 10**9 // 499

    document = json.loads((lab.folder / "a.speedscope.json").read_text())
    module("jsonschema").validate(document, json.loads(schema.read_text()))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    merged, *each = document["profiles"]
    assert each[0]["name"] == f"cycles/{cycles.pid}" and len(each) == 4
    assert merged["endValue"] == sum(one["endValue"] for one in each) == profile.total * period
    check_cycles(phases(([names[i] for i in stack], weight)
                        for stack, weight in zip(each[0]["samples"], each[0]["weights"])), 4)

    document = json.loads((lab.folder / "a.cpuprofile").read_text())
    nodes, paths = {node["id"]: node for node in document["nodes"]}, {1: []}
    for node in document["nodes"]:
        for child in node["children"]:
            assert child not in paths
            paths[child] = paths[node["id"]] + [nodes[child]["callFrame"]["functionName"]]
    lengths = [1000 * delta for delta in document["timeDeltas"][1:]]
    check_cycles(phases(zip(map(paths.get, document["samples"]), lengths)), 4)
    assert sum(document["timeDeltas"]) == document["endTime"] - document["startTime"]
    assert Counter({";".join(paths[key]): node["hitCount"] for key, node in nodes.items()}) == {
        ";".join(frames).replace("_[k]", ""): count for frames, count in profile.stacks
    } | {";".join(paths[key]): 0 for key, node in nodes.items() if not node["hitCount"]}


def test_a_cpuprofile_from_folded_stacks():
    document = json.loads(run("report", "-", "-f", "cpuprofile", input='a;"b\\ 3\na 1\n').stdout)
    names = {node["id"]: node["callFrame"]["functionName"] for node in document["nodes"]}
    assert [names[key] for key in document["samples"]] == ['"b\\', "a", "(idle)"]
    assert document["timeDeltas"] == [0, 3000, 1000]
