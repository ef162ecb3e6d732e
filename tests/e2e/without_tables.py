"""The cases of test_without_tables.py that need large packages, or take long."""

import pytest

from harness import SOURCES, program
from test_without_tables import compare_inference, library


def test_pypys_loops(lab):
    profile = lab.launch(program("pypy3"), SOURCES / "loops.py")
    assert profile.share(";__libc_start_main;.*;pypy_main_startup;", among=r"\[unknown\]") >= 0.99


@pytest.mark.parametrize("symbols", ["stripped", "named"])
@pytest.mark.parametrize("user, name, stride", [
    ("sqlite3", "libz", 1), ("xz", "liblzma", 1), ("lua5.4", None, 1),
    ("sqlite3", "libsqlite3", 7), ("ruby", "libruby", 17),
])
def test_inferred_rules_in_larger_programs(user, name, stride, symbols):
    path = library(program(user), name) if name else program(user)
    right, wrong = compare_inference(path, symbols, stride)
    assert right >= 0.985 and wrong <= 0.005
