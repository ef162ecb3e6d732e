"""Our call frame rules against libdw's, at every row of real binaries."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, program

pytestmark = pytest.mark.optimised


def libc():
    return re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text())[0]


def node():
    """Debian's node is a stub around libnode."""
    libraries = subprocess.check_output(["ldd", program("node")], text=True)
    found = re.search(r"/\S*/libnode\.so\S*", libraries)
    return found[0] if found else program("node")


def libjvm():
    return Path(program("java")).resolve().parents[1] / "lib/server/libjvm.so"


@pytest.mark.exhaustive("node")
@pytest.mark.parametrize("find", [libc, node, libjvm])
def test_every_row_agrees(find):
    result = subprocess.run([ROOT / "build/compare_cfi", find()], capture_output=True, text=True)
    summary = re.fullmatch(r"(\d+) rows, 0 differ\n", result.stdout)
    assert summary and int(summary[1]) > 10000, result.stderr + result.stdout[-500:]
