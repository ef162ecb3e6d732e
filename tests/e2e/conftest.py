import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import Lab, lack, module, program


def pytest_addoption(parser):
    parser.addoption("--one-case", action="store_true", help="run each test with one set of values")


def pytest_configure():
    """Under nohup, or in the background, these are ignored, and children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--one-case"):
        items[:] = {(item.path, item.originalname): item for item in items}.values()


@pytest.fixture
def folder():
    """Unlike tmp_path, one that an unprivileged process can reach."""
    path = Path(tempfile.mkdtemp(prefix="jitprof-test-"))
    path.chmod(0o777)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def lab(folder):
    if os.geteuid() != 0:
        lack("root")
    lab = Lab(folder)
    yield lab
    lab.close()


@pytest.fixture
def browser(folder):
    webdriver = module("selenium.webdriver")
    service = module("selenium.webdriver.chrome.service").Service(program("chromedriver"))
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    flags = ("headless disable-gpu disable-quic no-first-run disable-background-networking "
             "disable-component-update disable-sync window-size=1200,900").split()
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0) + [f"user-data-dir={folder}/browser"]:
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver
