"""Real services with planted faults, as a new user sees them. `make test-services` runs these."""

import re
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import SOURCES, Profile, on_terminal, program, runtime
from pprof import Pprof
from rails import start_rails

SERVICES = SOURCES / "services"
JETTY = [f"jetty9-{part}" for part in ("http", "io", "security", "server", "servlet", "util")]
CLASS_PATH = ":".join(f"/usr/share/java/{jar}.jar" for jar in ("servlet-api", *JETTY))
COMMANDS = {
    "django": lambda: (sys.executable, SERVICES / "planted.py"),
    "express": lambda: (program("node"), SERVICES / "planted.js",
                        runtime("express/node_modules/express")),
    "jetty": lambda: (program("java"), "-cp", CLASS_PATH, SERVICES / "Planted.java"),
}


def start(lab, name):
    if name == "rails":
        return start_rails(lab)
    service = lab.start(*COMMANDS[name]())
    return service.pid, int(service.expect("\n"))


def first_screen(lab, name, path, requests, *options):
    pid, port = start(lab, name)
    url = f"http://127.0.0.1:{port}/{path}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def load():
        with ThreadPoolExecutor(3) as clients:
            assert all(clients.map(lambda _: opener.open(url).read(), range(requests)))

    load()
    with on_terminal() as (terminal, screen):
        recording = lab.attach(pid, *options, stdout=terminal)
        load()
        recording.process.terminate()
        assert recording.process.wait() == 0
    print(*screen, sep="\n")
    assert len(list(Path(lab.folder).glob("jitprof-*.html"))) == 1
    return screen


@pytest.mark.parametrize("name", [*COMMANDS, "rails"])
def test_a_slow_function_is_in_the_first_three_rows(lab, name):
    screen = first_screen(lab, name, "orders", 2000)
    assert any("find_duplicates" in row for row in screen[1:4])
    assert all(" jit " in row for row in screen[1:21] if re.match(r" *\d", row))


def test_the_stacks_of_rails_are_whole_and_named(lab):
    first_screen(lab, "rails", "orders", 1000, "-o", "rails.folded", "-o", "jitprof-rails.html",
                 "-o", "rails.pb.gz")
    assert {labels["app"] for labels, *_ in Pprof((lab.folder / "rails.pb.gz").read_bytes()).samples
            } == {lab.folder.name}
    profile = Profile((lab.folder / "rails.folded").read_text())
    assert profile.share(r";\[(truncated|unknown|native frames omitted)\];") <= 0.01
    assert profile.share(r";start_thread;.*;Puma::Server#process_client .*;Rails::Engine#call ",
                         among=";OrdersController#index ") >= 0.99


def test_a_lock_and_a_read_are_in_the_first_screen_of_a_wall_profile(lab):
    screen = first_screen(lab, "jetty", "stock", 150, "--wall", "-F", 99,
                          "--focus", r"Planted\.doGet")
    assert re.match(r" *[56]\d\..*Planted\.lockStock +{lock \d+%, held in Planted\.readStock",
                    screen[1])
    assert re.match(r" *[234]\d\..*Planted\.readStock +{io \d+%", screen[2])


def test_the_graphs_of_eight_seconds_of_a_compiler_are_small(lab):
    node = lab.start(program("node"), SOURCES / "typescript.js", "/usr/share/nodejs/typescript")
    node.work(2000)
    lab.profile(node, 8000, "--lines", "-o", "page.html", "-o", "graph.svg")
    for name in ("page.html", "graph.svg"):
        assert 500_000 < (lab.folder / name).stat().st_size < 3_000_000
