"""Finding things in the page, and sharing what one has found."""

import random
import re

import pytest

from harness import run
from page import Page, from_folded
from test_views import SERVICE
from windows import plant_window

pytestmark = pytest.mark.optimised


def numbers(page):
    return {row[2]: row[:2] for row in page.rows()}


@pytest.mark.exhaustive("--$")
@pytest.mark.parametrize("hide, focus, ignore", [
    (0, "", ""), (1, "", ""), (0, "total|Orders", "Compile"), (1, "^java$", "Orders.sum"),
])
def test_the_page_and_the_table_give_the_same_numbers(folder, browser, hide, focus, ignore):
    options = ["--hide-native"] * hide + ["--focus", focus] * bool(focus)
    table = run("report", "-", "-f", "top", *options, *["--ignore", ignore] * bool(ignore),
                input=SERVICE).stdout
    expected = {name: [own, total] for own, total, name in
                re.findall(r"(?m)^ *(\S+%) +(\S+%) +\d+  \w+ +(.*?)(?:  {.*)?$", table)}
    page = from_folded(browser, folder, SERVICE)
    page.part("focus").send_keys(focus)
    page.part("ignore").send_keys(ignore)
    page.press(*"n" * hide)
    assert numbers(page) == expected != {} and browser.get_log("browser") == []


def test_search_goes_to_each_match(folder, browser):
    name = "Map$Entry.get(char*)[0]"
    deep = "".join(f"d{n};" for n in range(200))
    page = from_folded(browser, folder,
                       f"a;wide 100000\na;{deep}{name};{name} 3\na;b;{name} 500\na;MapEntry 9\n")
    page.search(name)
    assert page.text("matched") == "0.50% matched, 2 places"
    for keys, samples, place in ((["ENTER"], 500, 1), (["ENTER"], 3, 2),
                                 (["SHIFT", "ENTER"], 500, 1)):
        page.press(*keys, part="search")
        assert page.text("status").startswith(f"{name}: {samples} samples")
        assert page.text("matched").endswith(f"{place} of 2") and page.shows_a_match()
    page.part("previous").click()
    assert page.text("matched").endswith("2 of 2") and page.shows_a_match()
    page.part("next").click()
    assert page.text("matched").endswith("1 of 2")


def test_a_selected_function_has_its_callers_and_callees(folder, browser):
    text = "a;x;f;g 30\na;y;f;g 20\na;y;f;f;h 40\na;y;f 10\na;z 100\n"
    page = from_folded(browser, folder, text)
    page.choose("f")
    assert page.hover("callers", 0.3, 1) == "y: 70 samples, 35.00%"
    assert page.hover("callers", 0.9, 1) == "x: 30 samples, 15.00%"
    assert page.hover("callees", 0.3, 1) == "g: 50 samples, 25.00%"
    assert page.hover("callees", 0.7, 1) == "h: 40 samples, 20.00%"
    assert page.hover("callees", 0.5, 0) == "f: 100 samples, 50.00%"
    lines = run("report", "-", "--callers", "^f$", input=text).stdout.splitlines()[1:]
    assert [line.split()[-3:] for line in lines] == [
        ["35.00%", "70", "y"], ["15.00%", "30", "x"], ["25.00%", "50", "g"], ["20.00%", "40", "h"]]

    page.part("copy").click()
    page.press("CONTROL", "v", part="search")
    assert page.text("copy") == "Copied" and page.part("search").get_attribute("value") == "f"
    page.part("close").click()
    assert not page.part("sandwich").is_displayed() and browser.get_log("browser") == []


def test_zooming_out_and_closing_keep_the_place(folder, browser):
    deep = "".join(f"d{n};" for n in range(200))
    page = from_folded(browser, folder, f"{deep}x;y 30\n{deep}z 20\nd0;other 950\n")
    page.search("^x$")
    page.press("ENTER", part="search")
    page.press("ENTER")
    scrolled = page.scrolled()
    assert page.part("sandwich").is_displayed() and scrolled < 500
    page.part("close").click()
    assert page.scrolled() == scrolled and "depth=201" in browser.current_url
    page.part("reset").click()
    assert page.scrolled() == scrolled and page.text("status").startswith("x: 30 samples")


def test_the_state_is_in_the_url(folder, browser):
    for minute in range(4):
        plant_window(folder / "out", 1800000000 + 60 * minute,
                     [({"comm": "app"}, f"f{n}&#é", 10 + n * minute) for n in range(5)], seconds=60)
    run("report", folder / "out", "-o", folder / "page.html")
    page = Page(browser, folder / "page.html")

    def look():
        controls = [(page.part(name).get_attribute("value"), page.part(name).is_selected())
                    for name in ("search", "ignore", "invert", "hide")]
        return (controls, page.rows(), page.text("period"), page.part("sandwich").is_displayed(),
                page.browser.execute_script("return location.hash"))

    steps = [lambda: page.drag(0, 0.5, 0.9), lambda: page.part("ignore").send_keys("f0&"),
             lambda: page.press("i"), lambda: page.click(0.1, 1, inverted=True),
             lambda: page.part("search").send_keys("[34]&#é")]
    looks = [look()]
    for step in steps:
        step()
        looks.append(look())
    assert len(set(map(repr, looks))) == len(looks)
    picture, link = page.picture(), browser.current_url
    browser.refresh()
    assert look() == looks[-1] and page.picture() == picture
    for earlier in reversed(looks[:-1]):
        browser.back()
        assert look() == earlier
    browser.get("about:blank")
    browser.get(link)
    assert look() == looks[-1]
    browser.get(link.split("#")[0] + "#to=9e9&lane=77&stack=-1&depth=3&chosen=<b>&search=(")
    assert page.text("period").endswith("drag to select") and browser.get_log("browser") == []


def test_a_big_svg_is_small_and_keeps_its_controls_in_view(folder, browser):
    dice = random.Random(16)
    trunk = "".join(f"checkExpression{n} typescript.js:{n}_[j];" for n in range(100))
    text = "".join(trunk + ";".join(f"visit{dice.randrange(2 + level)} typescript.js:{level}_[j]"
                                    for level in range(30)) + " 1\n" for _ in range(2000))
    run("report", "-", "-o", folder / "big.svg", input=text)
    graph = (folder / "big.svg").read_text()
    assert 100000 < len(graph.encode()) < 3000000 and "are left out" in graph
    browser.get((folder / "big.svg").as_uri())
    tops = browser.execute_async_script(
        "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]([scrollY, ...["
        "'search', 'details']"
        ".map(id => document.getElementById(id).getBoundingClientRect().top)])))")
    assert tops[0] > 1000 and 0 < tops[1] < 100
