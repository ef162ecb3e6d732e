"""Why threads wait, and who holds their mutex. Each runtime's own locks are among its tests."""

import re
from collections import Counter

import pytest

from harness import BUILT, check_right, in_container, on_terminal, only_child, program, run
from page import Page
from pprof import Pprof
from windows import read_gapless

LOCKS = BUILT / "locks"


def count_label(samples, function, key, **wanted):
    values = Counter()
    for labels, names, count in samples:
        if function in names and wanted.items() <= labels.items():
            values[labels.get(key)] += count
    return values


def table_of(path, *options):
    with on_terminal() as (terminal, screen):
        assert run("report", path, "-f", "top", *options, stdout=terminal).returncode == 0
    return screen


def check_holders(samples):
    holders = count_label(samples, "lookup", "holder", reason="lock")
    check_right(sum(n for name, n in holders.items() if "decoy" in str(name)), holders.total(), 0)
    assert holders["rebuild"] >= 0.9 * holders.total() >= 50, holders
    assert count_label(samples, "decoy", "holder", reason="lock").keys() - {None} == {"decoy"}


@pytest.mark.parametrize("option, how", [("--wall", ["asleep"]), ("--off-cpu", [])])
@pytest.mark.best_of_three
def test_each_wait_has_its_reason_and_a_mutex_its_holder(lab, option, how):
    locks = lab.start(LOCKS, *how)
    lab.attach(locks.pid, option, "-F", 199, "-d", 1.5, "-o", "out.pb.gz").wait()
    samples = Pprof((lab.folder / "out.pb.gz").read_bytes()).samples
    for function, reason in (("nap", "timer"), ("poll_nothing", "timer"), ("receive", "io"),
                             ("await_condition", "other")):
        assert set(count_label(samples, function, "reason")) == {reason}, function
    for labels, _, _ in samples:
        assert (labels["state"] == "runnable") == (labels.get("reason") == "cpu")
        assert (labels["state"] == "running") == ("reason" not in labels)
        assert option == "--wall" or labels["state"] != "running"
    check_holders(samples)
    assert any(re.search(r" lookup  {lock \d+%, held in rebuild[;}]", row)
               for row in run("report", lab.folder / "out.pb.gz", "-f", "top").stdout.split("\n"))


@pytest.mark.best_of_three
def test_a_holder_is_named_in_a_container_and_in_windows(lab):
    locks = lab.start(*in_container(LOCKS, "asleep"))
    lab.attach(only_child(locks.pid), "--wall", "-F", 199, "-d", 1.5, "--interval", 0.2,
               "--out-dir", "out").wait()
    windows = read_gapless(lab.folder / "out")
    check_holders([sample for window in windows for sample in window.samples])


def test_a_label_that_the_user_gives_wins(lab):
    locks = lab.start(LOCKS, "asleep")
    lab.attach(locks.pid, "--wall", "-d", 0.2, "--label", "reason=outage", "-o", "out.pb.gz").wait()
    samples = Pprof((lab.folder / "out.pb.gz").read_bytes()).samples
    assert set(count_label(samples, "nap", "reason")) == {"outage"}
    assert "nap  {waiting 100%}" in run("report", lab.folder / "out.pb.gz", "-f", "top").stdout


def test_idle_threads_have_rows_but_do_not_lead(lab):
    (lab.folder / "app.js").write_text("""
        const { Worker } = require('worker_threads');
        new Worker('setInterval(() => 0, 1e6)', { eval: true }).on('online', () => {
            console.log('ready');
            setInterval(function block() {
                Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
            }, 50);
        });""")
    node = lab.start(program("node"), "app.js")
    profile = lab.attach(node.pid, "--wall", "-F", 99, "-d", 1, "-o", "out.pb.gz").wait()
    assert re.search("an event loop was mostly idle; .* use --async", profile.messages)
    rows = [row for row in table_of(lab.folder / "out.pb.gz") if re.match(r" *\d", row)]
    assert " block app.js:5  {other " in rows[0], rows
    assert any(re.search(r" native  epoll_p?wait  {idle ", row) for row in rows)
    assert sum(float(row.split("%")[0]) for row in rows) > 90


@pytest.mark.optimised
def test_the_page_says_what_each_function_waits_for(lab, browser):
    locks = lab.start(LOCKS, "asleep")
    lab.attach(locks.pid, "--wall", "-F", 199, "-d", 1, "-o", "out.html", "-o", "out.top", "-f",
               "top").wait()
    rows = {row[2]: row for row in Page(browser, lab.folder / "out.html").rows()}
    table = (lab.folder / "out.top").read_text()
    for function in ("lookup", "nap", "receive", "decoy"):
        assert f" {function}  {{{rows[function][-1]}}}\n" in table
    assert "held in rebuild" in rows["lookup"][-1] and browser.get_log("browser") == []
