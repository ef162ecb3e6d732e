"""Code that a program has replaced with a copy, to get it onto large pages."""

import pytest

from harness import BUILT

COPIED = BUILT / "copied-text"


def profiles(lab, mode):
    return (lab.launch(COPIED, mode, feed="200\n"), lab.profile(lab.start(COPIED, mode), 200))


@pytest.mark.parametrize("mode", ["start", "middle", "all"])
def test_a_copy_keeps_its_names_and_rules(lab, mode):
    for profile in profiles(lab, mode):
        assert profile.share("^;copied-text;_start;.*;main;outer;middle;leaf;") > 0.9
        assert profile.count(r"\[unknown\]") == 0


def test_other_code_in_its_place_gets_no_names(lab):
    for profile in profiles(lab, "changed"):
        assert profile.share(r";\[unknown\];") > 0.9
        assert profile.count(";middle;|;leaf;") == 0
