"""The flame graph, with hostile names in it, as a file and in a browser."""

from xml.etree import ElementTree

import pytest

from harness import BUILT, CLEAN, HOSTILE

pytestmark = pytest.mark.usefixtures("resting")
SVG = "{http://www.w3.org/2000/svg}"


def record(lab, name):
    """The first generation lasts, and a second process gives the graph something to zoom from."""
    jit = lab.start(BUILT / "testjit", HOSTILE, "late", "microseconds=300000")
    native = lab.start(BUILT / "native", "in_kernel")
    recording = lab.attach(f"{jit.pid},{native.pid}", "-F", 1999, "-o", name, "-o", "-")
    jit.work(200)
    native.work(100)
    return recording.stop(), lab.folder / name


def boxes(path):
    groups = ElementTree.parse(path).getroot().iterfind(f".//{SVG}g[@data-box]")
    return {group[0].text.rsplit(" (", 1)[0]: group for group in groups}


def test_hostile_names_stay_text(lab):
    profile, path = record(lab, "out.svg")
    assert any(CLEAN.replace(";", ":") + "_[j]" in frames for frames, _ in profile.stacks)
    assert CLEAN in boxes(path)
    assert len(ElementTree.parse(path).getroot().findall(f".//{SVG}script")) == 1
    assert f"{profile.total} samples, 100.00%" in boxes(path)["all"][0].text


def test_colours_show_the_kind_and_are_stable(lab):
    first, second = (boxes(record(lab, name)[1]) for name in ("first.svg", "second.svg"))
    for name, strongest in (("marker_1", 0), (CLEAN, 1), ("do_syscall_64", 2)):
        colour = bytes.fromhex(first[name][1].get("fill")[1:])
        assert colour.index(max(colour)) == strongest
        assert first[name][1].get("fill") == second[name][1].get("fill")


@pytest.mark.optimised
def test_zoom_search_and_tooltips(lab, browser):
    profile, path = record(lab, "out.svg")
    browser.get(path.as_uri())

    def box(name):
        return browser.execute_script(
            "return [...document.querySelectorAll('[data-box]')]"
            ".find(g => g.children[0].textContent.startsWith(arguments[0] + ' ('))", name)

    def width(name):
        return float(box(name).find_element("tag name", "rect").get_attribute("width"))

    def part(name):
        return browser.find_element("id", name)

    assert width(CLEAN) < width("all") and not part("reset").is_displayed()
    box(CLEAN).click()
    assert width(CLEAN) == pytest.approx(width("all"))
    assert box(CLEAN).find_element("tag name", "text").get_attribute("textContent") == CLEAN
    assert not box("in_kernel").is_displayed()
    assert part("details").get_attribute("textContent").startswith(CLEAN + " (jit, ")
    part("reset").click()
    assert box("in_kernel").is_displayed()

    for query, pattern in (("^(enter|marker)_", ";(enter|marker)_"), ("alert(1", "alert")):
        part("search").click()
        browser.switch_to.alert.send_keys(query)
        browser.switch_to.alert.accept()
        share = float(part("matched").text.split()[-1].rstrip("%"))
        assert share == pytest.approx(100 * profile.share(pattern), abs=0.01)
    assert "match" in box(CLEAN).get_attribute("class")
    assert browser.get_log("browser") == []
