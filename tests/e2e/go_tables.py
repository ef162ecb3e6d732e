"""Go's table in a stripped gofmt, against its symbols and DWARF. `make test-go` runs this."""

import subprocess

import pytest

from harness import ROOT, program, runtime

LINKS = {"plain": [], "pie": ["-buildmode=pie"], "external": ["-ldflags=-linkmode=external"],
         "external_pie": ["-buildmode=pie", "-ldflags=-linkmode=external"]}


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("release", ["debian", "newest"])
def test_the_table_says_what_the_symbols_and_dwarf_do(folder, tmp_path_factory, release, link):
    go = program("go") if release == "debian" else runtime("go-nocgo/go/bin/go")
    env = {"HOME": tmp_path_factory.getbasetemp(), "PATH": "/usr/bin", "CC": "gcc",
           "CGO_ENABLED": "1", "GOTOOLCHAIN": "local"}
    subprocess.run([go, "build", "-o", "full", *LINKS[link], "cmd/gofmt"], cwd=folder, env=env,
                   check=True)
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
