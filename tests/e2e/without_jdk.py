"""For a jitprof that was built without a JDK, and so run only by `make test-builds`."""

from harness import SOURCES, program


def test_it_says_that_it_has_no_agent_and_profiles_the_rest(lab):
    profile = lab.profile(lab.start(program("java"), SOURCES / "Hot.java"), 300, "--only-dumps")
    assert "JDK" in profile.messages and "switched on" not in profile.messages
    assert profile.total > 100
