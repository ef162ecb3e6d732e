"""The interactive flame graph, driven in a browser."""

from harness import module, run

ROW = 18


class Page:
    def __init__(self, browser, path):
        browser.get(path.as_uri())
        self.browser = browser

    def part(self, name):
        return self.browser.find_element("id", name)

    def text(self, name):
        return self.part(name).get_attribute("textContent")

    def rows(self):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('#functions tbody tr')]"
            ".map(row => [...row.children].map(cell => cell.textContent))")

    def press(self, *keys, part="viewport"):
        names = module("selenium.webdriver").Keys
        self.part(part).send_keys(*(getattr(names, key, key) for key in keys))

    def click(self, across, depth, inverted=False):
        """Returns the name of the box that is that share of the way across."""
        size = self.part("canvas").size
        x, y = (across - 0.5) * size["width"], (depth + 0.5) * ROW - size["height"] / 2
        actions = module("selenium.webdriver").ActionChains(self.browser, duration=0)
        actions.move_to_element_with_offset(self.part("canvas"), int(x), int(y if inverted else -y))
        actions.click().perform()
        return self.text("status").rsplit(": ", 1)[0]

    def hover(self, half, across, depth):
        """Over the selected function's callers or callees. Returns the status line."""
        canvas = self.part(half).find_element("tag name", "canvas")
        x = (across - 0.5) * canvas.size["width"]
        y = (depth + 0.5) * ROW - canvas.size["height"] / 2
        actions = module("selenium.webdriver").ActionChains(self.browser, duration=0)
        actions.move_to_element_with_offset(canvas, int(x), int(y if half == "callees" else -y))
        actions.perform()
        return self.text("status")

    def choose(self, name):
        self.browser.find_element("css selector", f"#functions tr[title='{name}']").click()

    def scrolled(self):
        return self.part("viewport").get_property("scrollTop")

    def shows_a_match(self):
        """Whether a hundred pixels of the match's colour lie in a row."""
        return self.browser.execute_script(
            "const { width, height } = arguments[0], pen = new OffscreenCanvas(width, height)"
            ".getContext('2d'); pen.drawImage(arguments[0], 0, 0); let run = 0;"
            "const pixels = new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);"
            "return pixels.some(pixel => (run = pixel === 0xfff5a0e9 ? run + 1 : 0) >= 100)",
            self.part("canvas"))

    def search(self, text):
        self.press("ESCAPE", "/")
        self.browser.switch_to.active_element.send_keys(text)
        return float(self.text("matched").split("%")[0])

    def drag(self, row, start, end):
        """Over that row of the strip, between those shares of its width."""
        track = self.browser.find_elements("class name", "track")[row]
        width = track.size["width"]
        actions = module("selenium.webdriver").ActionChains(self.browser, duration=0)
        actions.move_to_element_with_offset(track, round((start - 0.5) * width), 0).click_and_hold()
        actions.move_by_offset(round((end - start) * width), 0).release().perform()

    def lanes(self):
        return [name.get_attribute("title")
                for name in self.browser.find_elements("css selector", "#lanes button")]

    def picture(self):
        return self.browser.execute_script("return arguments[0].toDataURL()", self.part("canvas"))


def from_folded(browser, folder, text, *options):
    assert run("report", "-", "-o", folder / "page.html", *options, input=text).returncode == 0
    return Page(browser, folder / "page.html")
