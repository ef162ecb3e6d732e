"""What depends on Go's version and on how it links. `make test-go` runs this."""

import subprocess

import pytest

from harness import ROOT, SOURCES, program, runtime
from test_stripped import check_callers_of_c

LINKS = {"plain": [], "pie": ["-buildmode=pie"], "external": ["-ldflags=-linkmode=external"],
         "external_pie": ["-buildmode=pie", "-ldflags=-linkmode=external"]}


@pytest.fixture(params=["debian", "newest"])
def build(request, folder, tmp_path_factory):
    go = program("go") if request.param == "debian" else runtime("go-nocgo/go/bin/go")
    env = {"HOME": tmp_path_factory.getbasetemp(), "PATH": "/usr/bin", "CC": "gcc",
           "CGO_ENABLED": "1", "GOTOOLCHAIN": "local"}
    return lambda *arguments: subprocess.run([go, "build", *arguments], cwd=folder, env=env,
                                             check=True)


@pytest.mark.parametrize("flags", [[], ["-buildmode=pie"], ["-ldflags=-extldflags=-static"]])
def test_c_has_its_goroutines_callers(lab, build, flags):
    build(*flags, SOURCES / "calls-c.go")
    check_callers_of_c(lab.launch("./calls-c"))


@pytest.mark.parametrize("link", LINKS)
def test_the_table_says_what_the_symbols_and_dwarf_do(folder, build, link):
    build("-o", "full", *LINKS[link], "cmd/gofmt")
    subprocess.run([program("strip"), "-o", "stripped", "full"], cwd=folder, check=True)
    out = subprocess.check_output([ROOT / "build/compare_go", "full", "stripped"], cwd=folder,
                                  text=True)
    print(out)
    same, different = ({line.split()[0]: int(line.split()[column]) for line in out.splitlines()}
                       for column in (1, 2))
    assert min(same.values()) > 2000
    assert different["names"] == different["sizes"] == 0
    # Go's DWARF and its table disagree about a few instructions, mostly in generated functions.
    assert different["lines"] < 0.005 * same["lines"]
