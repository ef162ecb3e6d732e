"""--diff: what has changed by more than sampling noise."""

import random
import re

import pytest

from harness import BUILT, assert_refused, on_terminal, run
from page import Page
from windows import plant_window

START = 1800000000


def changed(*arguments):
    """Each flagged function's change in its own time, and in its total."""
    result = run("report", *arguments, "--sort", "self")
    assert result.returncode == 0, result.stderr
    change = r"(?: *[\d.]+(?: s| ms/s|%)){2} +(\S+)"
    rows = re.findall(rf"(?m)^{change} {change}  (.*)", result.stdout)
    assert rows or "No function has changed" in result.stdout
    return {name: (own, total) for own, total, name in rows}


def test_only_a_slower_function_and_its_callers_are_flagged(lab):
    for name, slower in (("base", 1), ("again", 1), ("slower", 2)):
        lab.launch(BUILT / "two-jobs", slower, options=["-o", f"{name}.pprof"])
    base = ["--diff", lab.folder / "base.pprof"]
    assert changed(lab.folder / "again.pprof", *base) == {}
    found = changed(lab.folder / "slower.pprof", *base)
    # The C library's inner function has a name only if its debug package is installed.
    assert found.keys() - {"__libc_start_call_main", "[libc.so.6]"} == {
        "parse", "load", "main", "__libc_start_main", "_start"}
    assert 80 < int(found.pop("parse")[0][:-1]) < 120
    assert {own for own, _ in found.values()} == {"~"}


def test_noise_among_many_functions_is_not_flagged(folder):
    dice = random.Random(16)
    weights = [1 / rank for rank in range(1, 1001)]
    for name, size in (("base", 20000), ("now", 50000)):
        (folder / name).write_text(
            "".join(f"app;f{n} 1\n" for n in dice.choices(range(1000), weights, k=size)))
    assert changed(folder / "now", "--diff", folder / "base") == {}


def test_windows_are_compared_for_each_second_and_by_label(folder):
    def samples(count):
        return [({"comm": "a", "zone": "eu"}, "f", count), ({"comm": "a", "zone": "eu"}, "g", 5000),
                ({"comm": "a", "zone": "us"}, "f", 3000), ({"comm": "a", "zone": "us"}, "g", 5000)]

    plant_window(folder / "old", START, samples(1000))
    for start in (START + 10, START + 20):
        plant_window(folder / "new", start, samples(6000))
    both = [folder / "new", "--diff", folder / "old"]
    assert changed(*both) == {"f": ("+125%", "+125%")}
    assert changed(*both, "--compare", "time")["g"] == ("+100%", "+100%")
    assert changed(*both, "--compare", "share")["g"] == ("-26%", "-26%")
    assert changed(folder / "new", "--label", "zone=eu", "--base-label", "zone=us") == {
        "f": ("+100%", "+100%")}
    assert_refused(run("report", folder / "new", "--compare", "rate"), 2, "add --diff")


@pytest.mark.optimised
def test_the_page_the_svg_and_the_table_agree(folder, browser):
    counts = {"slower": (40000, 80000), "faster": (30000, 10000), "same": (50000, 50400),
              "rare": (2, 9), "fresh": (0, 20000)}
    base, now = (plant_window(folder, START + 10 * side, [({"comm": "a"}, name, pair[side])
                                                          for name, pair in counts.items()])
                 for side in (0, 1))
    with on_terminal() as (terminal, screen):
        run("report", now, "--diff", base, "-o", folder / "d.html", "-o", folder / "d.svg",
            stdout=terminal)
    table = [re.split(r"  +", row.strip()) for row in screen[1:-1]]
    assert table[0] == ["0.04 s", "0.08 s", "+100%"] * 2 + ["slower"] and len(table) == 3

    rows = {row[6]: row for row in Page(browser, folder / "d.html").rows()}
    for *figures, name in table:
        assert [rows[name][i] for i in (1, 2, 0, 4, 5, 3)] == figures
    assert rows["same"][0] == rows["rare"][0] == "~"
    graph = (folder / "d.svg").read_text()
    for name, sign in (("slower", 1), ("faster", -1), ("same", 0), ("rare", 0), ("fresh", 1)):
        red, _, blue = bytes.fromhex(re.search(rf"<title>{name} .*?fill=.#(\w+)", graph)[1])
        assert (red > blue) - (red < blue) == sign
