"""For a jitprof that was built without a JDK, and so run only by `make test-builds`."""

from harness import program
from jvm import compile_hot


def test_it_says_that_it_has_no_agent_and_profiles_the_rest(lab, resting):
    compile_hot(lab.folder)
    profile = lab.profile(lab.start(program("java"), "Hot"), 300, "--only-dumps")
    assert "JDK" in profile.messages and "switched on" not in profile.messages
    assert profile.total > 100
