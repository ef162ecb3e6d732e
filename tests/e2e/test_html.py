"""The interactive flame graph, in a browser."""

import random
import re

import pytest

from harness import BUILT, CLEAN, HOSTILE
from page import Page, from_folded

pytestmark = [pytest.mark.optimised, pytest.mark.usefixtures("resting")]


def test_a_recording_with_hostile_names(lab, browser):
    jit = lab.start(BUILT / "testjit", HOSTILE, "late", "microseconds=300000")
    profile = lab.profile(jit, 400, "-o", "out.html", "-o", "-")
    page = Page(browser, lab.folder / "out.html")
    assert page.text("subject").startswith(f"testjit, process {jit.pid} on ")
    assert re.match(rf"20\d\d-.* UTC · {profile.total} samples .* 0 dropped", page.text("summary"))

    for query, pattern in (("^(enter|MARKER)_", ";enter_"), ("alert(1", "alert"),
                           ("GEN_|gen_1;", "gen_1:")):
        assert page.search(query) == pytest.approx(100 * profile.share(pattern), abs=0.01)
    assert [row[2:5] for row in page.rows()] == [[CLEAN, "jit", "1×"]]
    browser.find_element("css selector", "#functions tbody tr").click()
    assert page.text("annotation").startswith(CLEAN)
    assert re.search(r"call .* ; marker_1", page.part("annotation").text)

    page.press("ESCAPE", "n")
    assert not page.part("annotation").is_displayed()
    assert page.click(0.01, 2).endswith(CLEAN[5:]) and page.part("annotation").is_displayed()
    page.press("n", "i")
    assert re.match("marker_|gen_", page.click(0.01, 1, inverted=True))
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_zoom_keys_sorting_and_themes(folder, browser):
    page = from_folded(browser, folder, "a;b;c_[j] 45\na;b;d 25\na;e;c_[j] 20\na;e;f_[k] 10\n")
    assert page.click(0.9, 2) == "e" and page.text("status") == "e: 30 samples, 30.00%"
    assert page.click(0.9, 3) == "f"
    page.press("ESCAPE", "DOWN", "LEFT", "RIGHT", "ENTER")
    assert page.click(0.1, 3) == "c" and page.text("status") == "c: 20 samples, 20.00%"
    page.press("i")
    assert page.click(0.6, 1, inverted=True) == "c" and "65.00%" in page.text("status")

    assert [row[2] for row in page.rows()] == list("cdfabe")
    for title, order in (("Total", "abcedf"), ("Function", "abcdef"), ("Function", "fedcba")):
        browser.find_element("xpath", f"//th/button[.='{title}']").click()
        assert [row[2] for row in page.rows()] == list(order)

    light = page.picture()
    page.press("t")
    assert page.picture() != light
    assert browser.find_element("tag name", "html").get_attribute("class") == "dark"
    assert browser.get_log("browser") == []


def test_a_difference_and_an_empty_profile(folder, browser):
    (folder / "base").write_text("a;b 100\na;c 300\n")
    page = from_folded(browser, folder, "a;b 3000\na;c 1000\n", "--diff", folder / "base")
    assert page.text("legend") == "grewshrankwithin noise"
    assert page.rows()[0][:7] == ["+200%", "25.00%", "75.00%"] * 2 + ["b"]
    assert page.click(0.1, 2) == "b" and page.text("status").endswith("75.00%, was 25.00%")
    page = from_folded(browser, folder, "")
    assert page.part("empty").text.strip() == "No samples." and not page.part("main").is_displayed()
    assert browser.get_log("browser") == []


def test_drawing_does_not_grow_with_the_stacks(folder, browser):
    dice = random.Random(7)
    stacks = (";".join(f"f{level}_{dice.randrange(2 + level)}" for level in range(20))
              for _ in range(25000))
    page = from_folded(browser, folder, "".join(f"{s};leaf{i} 1\n" for i, s in enumerate(stacks)))
    browser.execute_script(
        "const pen = CanvasRenderingContext2D.prototype, fill = pen.fillRect; window.drawn = 0;"
        "pen.fillRect = function (...box) { window.drawn++; fill.apply(this, box); }")
    page.press("t")
    assert 100 < browser.execute_script("return drawn") < 10000
    assert page.search("^leaf\\d{1,3}$") == 4 and len(page.rows()) == 301
    page.press("i")
    assert browser.get_log("browser") == []
