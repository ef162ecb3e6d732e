"""Debian's Ruby for arm64."""

import re

import pytest

from guest import Guest
from harness import check_right
from ruby_chains import DEEP, WAYS, chains, check_edges, check_exact

RUBY = "ruby3.1 --disable-gems"


@pytest.fixture(scope="module")
def guest():
    with Guest("runtimes") as guest:
        yield guest


def test_known_chains(guest):
    profile = guest.profile(f"{RUBY} /work/chains.rb {' '.join(WAYS)}", 1000)
    check_exact(profile, *WAYS.values())
    assert profile.whole() >= 0.99


def test_a_deep_chain(guest):
    check_exact(guest.profile(f"{RUBY} /work/chains.rb deep", 1000, "-F", 199), DEEP)


def test_brief_calls_make_no_false_edge(guest):
    check_edges(guest.profile(f"{RUBY} /work/brief.rb", 3000))


def test_churn_gives_no_wrong_name(guest):
    found = chains(guest.profile(f"{RUBY} /work/churn.rb", 2000))
    numbers = {chain: re.findall(r"(?:[Gg]en|leaf)_(\d)", chain) for chain in found}
    compared = sum(count for chain, count in found.items() if len(numbers[chain]) > 1)
    wrong = sum(count for chain, count in found.items() if len(set(numbers[chain])) > 1)
    print(f"{compared} samples with names to compare, {wrong} wrong")
    check_right(wrong, compared)
    assert compared > 100


def test_a_waiting_thread(guest):
    profile = guest.profile(f"{RUBY} /work/chains.rb locked", 600, "--wall", "-F", 199)
    assert chains(profile)["block (2 levels) in Ways.locked;Thread::Mutex#synchronize"] >= 100
