"""Debian's Ruby for arm64."""

import re

import pytest

from guest import Guest
from harness import Profile, check_right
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


def test_rails_under_puma(guest):
    output, messages = guest.run("""
        ip link set lo up && cp /work/planted.ru config.ru && mkfifo replies
        RAILS_ENV=production puma --quiet --bind=tcp://127.0.0.1:9292 --threads=4:4 >replies &
        workload=$!
        exec 4<replies
        while read -r line <&4 && [ "${line#*Ctrl-C}" = "$line" ]; do :; done
        work() { for _ in $(seq "$1"); do wget -qO page 127.0.0.1:9292/orders || exit; done; }
        work 2
        profile 60 -F 199 -o out.folded -o - -f top >&2 && cat out.folded""")
    profile, rows = Profile(output), messages.partition("FUNCTION\n")[2].splitlines()
    gaps = profile.share(r";\[(truncated|unknown|native frames omitted)\];")
    print(f"{profile.total} samples, {1 - gaps:.2%} whole and named", *rows[:3], sep="\n")
    assert gaps <= 0.01 and any("OrdersController#find_duplicates" in row for row in rows[:3])
