"""Debian's Erlang for arm64, started with no flag for us."""

import re

import pytest

from beam import BRIEF, FLAGS, check_chains
from guest import Guest
from harness import Profile, check_right, line_of

# The guest has no /bin/sh for the script to name.
ERL = " ".join(["sh /usr/bin/erl", *FLAGS, "-pa /work/beams"])


@pytest.fixture(scope="module")
def guest():
    with Guest("erlang") as guest:
        yield guest


def profile(guest, arguments, milliseconds, options=""):
    return Profile(*guest.run(f"start sh -c 'renice -n 19 -p $$ && exec {ERL} {arguments}'\n"
                              f"profile {milliseconds} -F 499 {options}"))


@pytest.mark.parametrize("flags", ["", "+JPperf true"], ids=["plain", "dump"])
def test_chains_are_exact(guest, flags):
    result = profile(guest, f"{flags} -s chains main {' '.join(BRIEF)}", 8000, "--lines")
    check_chains(result, BRIEF)
    call = line_of("chains.erl", "% calls leaf")
    assert result.share(rf";chains:middle/0 \(chains.erl:{call}\)", among="chains:leaf") >= 0.995


@pytest.mark.parametrize("name", ["deep", "large_heap"])
def test_a_deep_stack_and_a_large_heap(guest, name):
    check_chains(profile(guest, f"-s chains main {name}", 3000), [name])


def test_purged_code_is_not_mistaken_for_its_successor(guest):
    result = profile(guest, "-s churn main modules", 4000)
    named = result.count(r";churn:enter_(\d)/.*;gen_\1:leaf_\1/")
    wrong = sum(count for frames, count in result.stacks
                if len(set(re.findall(r"(?:enter|gen|middle|leaf)_(\d)", ";".join(frames)))) > 1)
    print(f"{result.count('churn:enter')} samples, {named} named, {wrong} wrong")
    check_right(wrong, result.total)
    assert named >= 200, result


def test_a_waiting_nif_has_its_callers(guest):
    result = Profile(*guest.run(f"start {ERL} -s chains main waiting_nif\n"
                                "echo 1000 >&3; jitprof -p $workload --wall -F 49 -d 5"))
    assert result.share(r"^;[^;]+;chains:.*;chains:waiting_nif/0_\[j\];chains:sleep_dirty/1_",
                        among=";nif_sleep;") >= 0.995


def test_the_elixir_compiler_is_whole_and_a_slow_macro_stands_out(guest):
    elixir = "-pa /usr/lib/elixir/lib/*/ebin -s elixir start_cli -extra /work/beams/shop.exs"
    output, messages = guest.run(f"""
        start sh -c 'renice -n 19 -p $$ && exec {ERL} {elixir} compile'
        work 15000; profile 15000 -F 199 -o out.folded
        jitprof report out.folded --hide-native -f top >&2; cat out.folded""")
    result = Profile(output, messages)
    unnamed = result.share(r";\[(unknown|truncated)\];")
    rows = messages[messages.index(" SELF "):].splitlines()[1:4]
    print(f"{result.total} samples, {1 - unnamed:.2%} whole and named", *rows, sep="\n")
    assert unnamed <= 0.01
    assert any("Shop.Schema.slow_checksum/2" in row for row in rows)
