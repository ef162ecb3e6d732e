"""What jitprof knows of a function besides its name, and that a stored profile keeps it."""

import pytest

from harness import OFTEN, SOURCES, Profile, program, run
from pprof import Pprof

pytestmark = pytest.mark.usefixtures("resting")
APPLICATION, LIBRARY, RUNTIME = 1, 2, 3


def test_a_pprof_tells_the_application_from_its_libraries(lab):
    workload = lab.start("/usr/bin/python3", SOURCES / "calls.py", "mixed")
    lab.profile(workload, 30, *OFTEN, "-o", "first.pb.gz")
    run("report", "first.pb.gz", "-o", "again.pb.gz", cwd=lab.folder, check=True)
    for name in "first.pb.gz", "again.pb.gz":
        roles = Pprof((lab.folder / name).read_bytes()).roles
        assert (roles["spin calls.py"], roles["dumps json/__init__.py"]) == (APPLICATION, LIBRARY)


def test_a_routine_that_no_java_has_called_is_hidden_too(lab):
    """A JVM's compilers call flush_icache_stub."""
    whole = lab.launch(program("java"), "-Xcomp", "-XX:TieredStopAtLevel=1", "--list-modules",
                       options=[*OFTEN, "-o", "out.pb.gz"])
    stored = Pprof((lab.folder / "out.pb.gz").read_bytes())
    assert whole.count(r";CompileBroker::.*;flush_icache_stub_\[j\];") > 0
    assert stored.roles["flush_icache_stub"] == RUNTIME
    assert stored.roles["java.lang.System.initPhase2"] == LIBRARY
    hidden = Profile(run("report", lab.folder / "out.pb.gz", "--hide-native").stdout)
    assert hidden.count("initPhase2") > 0 and hidden.count("flush_icache_stub") == 0
