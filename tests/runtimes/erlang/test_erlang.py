"""The reader of BEAM, on emulators that were started with no flags for it.

`make test-erlang` sets JITPROF_ERLANGS, and then each test that takes `version` runs on each, for
longer.
"""

import os
import re
import subprocess

import pytest

from beam import (BRIEF, FLAGS, build, changed_emulator, check_chains, command, erl_of,
                  make_later)
from harness import (OFTEN, SOURCES, annotate, check_right, line_of, on_terminal, program, run,
                     runtime)
from pprof import Pprof

VERSIONS = os.environ.get("JITPROF_ERLANGS", "").split()
LONGER = 4 if VERSIONS else 1
APPLICATION, LIBRARY = 1, 2
DUMP = ("+JPperf", "true")
UNNAMED = r";\[(unknown|truncated)\];"
each_version = pytest.mark.parametrize("version", VERSIONS or ["system"])
# A launched emulator that is asked for a dump leaves it behind.
pytestmark = pytest.mark.usefixtures("own_tmp")
in_matrix = pytest.mark.skipif(not VERSIONS, reason="make test-erlang runs this")


def start(lab, version, *arguments, **options):
    return lab.start(*command(lab, version, *arguments, **options))


def start_copy(lab, version, change, *arguments):
    erl, env = changed_emulator(lab.folder, version, change)
    return lab.start(erl, *FLAGS, *arguments, env=env)


@each_version
@pytest.mark.exhaustive("dump")
@pytest.mark.parametrize("flags", [(), DUMP], ids=["plain", "dump"])
def test_chains_are_exact(lab, version, flags):
    profile = lab.profile(start(lab, version, "chains", *BRIEF, flags=flags), 700 * LONGER, *OFTEN)
    check_chains(profile, BRIEF)
    assert profile.whole() >= 0.99
    assert profile.share(r";chains:same/3_\[j\];\w*(cmp|eq)", among=";chains:compare/") > 0.2
    assert profile.share(r";chains:spin_(here|dirty)/1_\[j\];\w+;nif_spin;",
                         among=";nif_leaf;") >= 0.995
    assert profile.count(r";chains:grow/2_\[j\];erts_garbage_collect") > 0
    assert "restart" not in profile.messages


@each_version
@pytest.mark.optimised
def test_a_deep_chain_is_exact(lab, version):
    check_chains(lab.profile(start(lab, version, "chains", "deep"), 300 * LONGER), ["deep"])


@each_version
@pytest.mark.exhaustive
def test_a_collection_on_a_dirty_scheduler_has_its_callers(lab, version):
    profile = lab.profile(start(lab, version, "chains", "large_heap"), 500 * LONGER, *OFTEN)
    # While a heap is being resized, its stack is nowhere that the process knows of.
    profile.stacks = [(frames, count) for frames, count in profile.stacks
                      if "erts_mseg_realloc_opt" not in frames]
    check_chains(profile, ["large_heap"])
    assert profile.count(r";chains:grow/2_\[j\];erts_execute_dirty_system_task;") >= 100


def test_a_stack_beyond_the_limit_is_marked(lab):
    profile = lab.profile(start(lab, "system", "chains", "deep"), 150, *OFTEN, "--max-depth", 100)
    assert profile.share(r"^;[^;]+;\[truncated\];chains:(down|across)/", among="chains:leaf") == 1


@each_version
@in_matrix
def test_no_symbol_is_needed(lab, version):
    def strip(path):
        subprocess.run([program("strip"), path], check=True)

    workload = start_copy(lab, version, strip, "-s", "chains", "main", *BRIEF)
    check_chains(lab.profile(workload, 700 * LONGER, *OFTEN), BRIEF)


@each_version
def test_lines_and_the_annotation(lab, version):
    workload = start(lab, version, "chains", "loop")
    chain = "".join(rf";chains:{name} \(chains.erl:{line_of('chains.erl', text)}\)_\[j\]"
                    for name, text in (("loop/0", "% calls middle"), ("middle/0", "% calls leaf")))
    profile = lab.profile(workload, 100 * LONGER, *OFTEN, "--lines")
    assert profile.share(chain + r";chains:leaf/2 \(chains.erl:\d+\)", among="chains:leaf") >= 0.995
    hottest = annotate(lab, workload, 100, *OFTEN).split("\n== ")[0]
    assert hottest.startswith("== chains:leaf/2")
    assert re.search(r"%d +leaf\(Rounds, Total\) ->" % line_of("chains.erl", "% in leaf"), hottest)
    assert re.search(r"^ *[\d.]+% +[0-9a-f]+  [a-z]+ ", hottest, re.M)


@each_version
@pytest.mark.optimised
@pytest.mark.exhaustive("modules|reloads")
@pytest.mark.parametrize("way", ["modules", "reloads", "lines"])
def test_code_that_is_loaded_again_is_told_apart(lab, version, way):
    profile = lab.profile(start(lab, version, "churn", way), 500 * LONGER, *OFTEN, "--lines")
    witness = r"\(gen.erl:(\d?)0?\d\)" if way == "lines" else r"(?:gen|middle|leaf)_(\d)"
    named, wrong = 0, []
    for frames, count in profile.stacks:
        caller = re.search(r";churn:enter_(\d)/1 [^;]*;(.*)", ";".join(frames))
        numbers = {number or "0" for number in re.findall(witness, caller[2])} if caller else None
        named += count * bool(numbers)
        wrong += [frames] * count * bool(numbers and numbers != {caller[1]})
    total = profile.count(";churn:enter_")
    print(f"{total} samples: {named} named, {len(wrong)} wrong")
    check_right(len(wrong), total, evidence=wrong[:3])
    assert named >= max(200, total / 2)


@each_version
def test_a_waiting_nif_has_its_callers(lab, version):
    workload = start(lab, version, "chains", "waiting_nif")
    workload.request(10 ** 9)
    profile = lab.attach(workload.pid, "--wall", "-F", 499, "-d", 0.7).wait()
    assert profile.share(r"^;[^;]+;chains:.*;chains:waiting_nif/0_\[j\];chains:sleep_dirty/1_",
                         among=";nif_sleep;") >= 0.995
    assert profile.share(r"^;[^;]+;global::process_main_\[j\];erts_schedule;",
                         among=r"global::process_main.*\[sleeping\]") >= 0.99
    assert profile.whole() >= 0.99


@each_version
@pytest.mark.parametrize("options", [(), ("--only-dumps",)], ids=["read", "logged"])
def test_code_that_is_loaded_once_is_compiled_once(lab, version, options):
    erl, *words = command(lab, version, "chains", "loop", flags=DUMP)
    run("-o", "top", "-f", "top", *options, "--", erl, *words, input="200\n", cwd=lab.folder,
        check=True)
    assert re.search(r" chains:leaf/2  {compiled 1x}$", (lab.folder / "top").read_text(), re.M)


@each_version
def test_a_launch_adds_nothing_and_is_named_from_its_start(lab, version):
    code = ('io:format("~p~n", [os:getenv("ERL_FLAGS")]), '
            "[lists:sort(lists:seq(1, 9999)) || _ <- lists:seq(1, 200)], halt().")
    profile = lab.launch(erl_of(version), *FLAGS, "-eval", code, options=OFTEN)
    assert profile.stdout == "false\n" and "--only-dumps" not in profile.messages
    assert profile.count(r";init:start_it/1_\[j\];.*;lists:s") > 0
    assert profile.share(UNNAMED, among="^;beam.smp;") <= 0.05


def test_a_release_that_is_not_read_gets_a_cure_that_works(lab):
    words = ("-s", "chains", "main", "loop")
    workload = start_copy(lab, "system", make_later, *words)
    recording = lab.attach(workload.pid)
    workload.request(10 ** 9)
    recording.expect("ERL_FLAGS='+JPperf true'")
    assert "its Erlang is OTP 99, and only 25 to 29 are read" in recording.stop().messages
    lab.close()
    cured = lab.profile(start_copy(lab, "system", make_later, *DUMP, *words), 100, *OFTEN)
    assert cured.share(r";chains:middle/0_\[j\];chains:leaf/2_", among="chains:leaf") >= 0.99


@in_matrix
def test_otp_24_gets_that_cure_too(lab):
    workload = start(lab, "erlang24", "chains", "loop")
    recording = lab.attach(workload.pid)
    workload.request(10 ** 9)
    recording.expect("ERL_FLAGS='+JPperf true'")
    lab.close()
    cured = lab.profile(start(lab, "erlang24", "chains", "loop", flags=DUMP), 300)
    assert cured.share(r";\$?chains:leaf/2_") >= 0.5


@pytest.fixture(params=["system", "elixir"])
def elixir(request, lab, monkeypatch):
    """The command that runs shop.exs."""
    if request.param != "system":
        monkeypatch.setenv("PATH", f"{runtime('elixir/bin')}:{os.environ['PATH']}")
    build(lab.folder, erl_of(request.param))
    return [program("elixir"), "--erl", " ".join(FLAGS[:-1]), "-pa", ".", SOURCES / "shop.exs"]


@in_matrix
def test_elixir_reads_as_it_is_written(lab, elixir):
    profile = lab.launch(*elixir, feed="1000\n", options=["--lines", "-o", "out.pb.gz"])
    assert profile.share(r";Shop.Cart.total/1 \(shop.exs:\d+\).*"
                         r";anonymous fn/1 in Shop.Cart.total/1 [^;]*;Shop.Cart.price/2 ",
                         among=r"Cart.total.*price") >= 0.995
    call = line_of("shop.exs", "# calls price")
    assert profile.share(rf" in Shop.Cart.valid\?/1 \(shop.exs:{call}\)[^;]*;Shop.Cart.price/2 ",
                         among=r"Cart.valid.*price") >= 0.995
    assert profile.count(r";Shop.Cart.price_for_\w{50,}_last_year/0 ") > 0
    assert profile.count(r";'?Elixir\.") == 0
    stored = Pprof((lab.folder / "out.pb.gz").read_bytes())
    assert "shop.exs" in {labels.get("app") for labels, _, _ in stored.samples}
    assert stored.roles["Shop.Cart.price/2"] == APPLICATION
    # Elixir runs the top level of a script as a module of its own.
    theirs = r"(Enum|Kernel|Code)\.|(elixir[a-z_]*|lists|init|erlang):"
    assert {role for name, role in stored.roles.items() if re.match(theirs, name)} == {LIBRARY}


@in_matrix
def test_the_elixir_compiler_is_whole_and_a_slow_macro_stands_out(lab, elixir):
    workload = lab.start(*elixir, "compile")
    workload.work(2000)
    with on_terminal() as (terminal, screen):
        recording = lab.attach(workload.pid, stdout=terminal)
        workload.work(4000)
        recording.process.terminate()
        assert recording.process.wait() == 0
    print(*screen[:12], sep="\n")
    assert any("Shop.Schema.slow_checksum/2" in row for row in screen[1:4])
    profile = lab.profile(workload, 8000)
    print(f"{profile.total} samples, {1 - profile.share(UNNAMED):.2%} whole and named")
    assert profile.share(UNNAMED) <= 0.01
    assert profile.share(r";Shop.Schema.field/1_\[j\];Shop.Schema.slow_checksum/2_",
                         among="slow_checksum") >= 0.995


def test_otp_is_a_library(lab):
    erl, *words = command(lab, "system", "chains", "loop")
    lab.launch(erl, *words, feed="50\n", options=[*OFTEN, "-o", "out.pb.gz"])
    stored = Pprof((lab.folder / "out.pb.gz").read_bytes())
    assert "chains" in {labels.get("app") for labels, _, _ in stored.samples}
    roles = {(name.startswith("chains:"), role) for name, role in stored.roles.items()
             if re.match(r"\w+:[^:]", name)}
    assert roles == {(True, APPLICATION), (False, LIBRARY)}
