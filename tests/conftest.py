import ctypes
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

# The plugin for retries must see what the harness's assertions compare.
pytest.register_assert_rewrite("harness", "jvm", "ruby_chains", "shop")

import retries  # noqa: E402
from harness import Lab, await_true, lack, module, program, with_own_tmp  # noqa: E402

CLONE_FS = 0x200


def pytest_addoption(parser):
    parser.addoption("--cases", choices=("sanitized", "others"),
                     help="run one case of each test that is not marked optimised, or all others; "
                          "neither has those that are marked exhaustive")


def pytest_configure(config):
    config.pluginmanager.register(retries)
    # Under nohup, or in the background, these are ignored, and children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def is_exhaustive(item):
    case = item.name.removeprefix(item.originalname)[1:-1]
    return any(not mark.args or re.search(mark.args[0], case)
               for mark in item.iter_markers("exhaustive"))


def pytest_collection_modifyitems(config, items):
    if cases := config.getoption("--cases"):
        items[:] = [item for item in items if not is_exhaustive(item)]
        sanitized = set({(item.path, item.originalname): item for item in items
                         if not item.get_closest_marker("optimised")}.values())
        items[:] = [item for item in items if (item in sanitized) == (cases == "sanitized")]


@pytest.fixture
def folder():
    """Unlike tmp_path, one that an unprivileged process can reach."""
    path = Path(tempfile.mkdtemp(prefix="jitprof-test-"))
    path.chmod(0o777)
    yield path

    # The cleaner of a jitprof that was killed may be removing its logs at the same time.
    def pass_over_vanished(function, name, failure):
        if not isinstance(failure[1], FileNotFoundError):
            raise failure[1]

    shutil.rmtree(path, onerror=pass_over_vanished)


@pytest.fixture
def lab(folder):
    if os.geteuid() != 0:
        lack("root")
    lab = Lab(folder)
    yield lab
    lab.close()


@pytest.fixture
def resting(request, monkeypatch):
    """Workloads then use no CPU time while jitprof starts and ends; see control.h."""
    if not request.node.get_closest_marker("busy"):
        monkeypatch.setenv("RESTS", "1")


@pytest.fixture
def cgroup(lab):
    mounts = re.findall(r"^\S+ (\S+) cgroup2 rw", Path("/proc/mounts").read_text(), re.M)
    top = Path(mounts[0] if mounts else lack("a writable cgroup2 mount")) / lab.folder.name
    top.mkdir()
    yield top
    lab.close()
    await_true(lambda: "populated 0" in (top / "cgroup.events").read_text())
    for path, _, _ in os.walk(top, topdown=False):
        os.rmdir(path)


@pytest.fixture(scope="module")
def own_tmp():
    """Moves the module's tests, and all that they start, to a /tmp that no other worker sees."""
    if os.geteuid() != 0:
        lack("root")
    libc, directory = ctypes.CDLL(None, use_errno=True), os.getcwd()

    def enter(namespace):
        # A thread that shares its root and working directory with others cannot change namespace.
        if libc.unshare(CLONE_FS) or libc.setns(namespace.fileno(), 0):
            raise OSError(ctypes.get_errno(), "cannot enter a mount namespace")

    with tempfile.TemporaryDirectory() as empty, open("/proc/thread-self/ns/mnt") as outside:
        lab = Lab(Path(empty))
        holder = lab.start("unshare", "--mount", *with_own_tmp("sh", "-c", "echo ready; exec cat"))
        with open(f"/proc/{holder.pid}/ns/mnt") as inside:
            lab.close()
            enter(inside)
        yield
        enter(outside)
        os.chdir(directory)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    webdriver = module("selenium.webdriver")
    service = module("selenium.webdriver.chrome.service").Service(program("chromedriver"))
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    flags = ("headless disable-gpu disable-quic no-first-run disable-background-networking "
             "disable-component-update disable-sync window-size=1200,900").split()
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0) + [f"user-data-dir={folder}"]:
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver
