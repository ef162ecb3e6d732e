"""Debian's Node, CPython, PHP, JVM and Go for arm64, none of them started with a flag for us."""

import re

import pytest

from guest import Guest
from harness import Profile, line_of
from jvm import HOT, check_chain
from test_stripped import check_callers_of_c

JAVA = "java -XX:+UseSerialGC -cp /work/classes"
PHP = "php8.2 -n"
WORK = r"^;java;work/\d+;"
UNKNOWN = r";\[(unknown|truncated)\];"


@pytest.fixture(scope="module")
def guest():
    with Guest("runtimes") as guest:
        yield guest


def check_whole(profile, among=""):
    print(f"{profile.count(among)} samples, {profile.whole(among):.2%} whole")
    assert profile.whole(among) >= 0.99


def test_node_has_each_kind_of_code(guest):
    profile = guest.profile("node /work/kinds.js", 1000)
    check_whole(profile)
    assert profile.share(r";(turn control|inWorker kinds).js:\d+_\[j\];everything kinds.js:46_",
                         among=";spin ") >= 0.99
    assert profile.share(UNKNOWN) <= 0.005
    for name in ("généré𝒳 kinds.js:37", r"RegExp:\(a\+\)\+b", "countDown", "Builtin:ArrayMap"):
        assert profile.count(f";everything .*;{name}_") > 0, profile


def test_node_has_inlined_functions_and_lines(guest):
    profile = guest.profile("node /work/inlining.js", 400, "--tiers", "--lines", warm_up=1000)
    calls = [line_of("inlining.js", text) for text in ("hash = round(", "return mix(")]
    check_whole(profile)
    # Here a division takes no longer than any other instruction, so the loop has a large share.
    assert profile.share(rf";digest \S+ \[turbofan\] \(inlining.js:{calls[0]}\)_\[j\]"
                         rf";round \S+ \[inlined\] \(inlining.js:{calls[1]}\)_\[j\]"
                         r";mix inlining.js:5 \[inlined\] \(inlining.js:[678]\)_\[j\];") >= 0.75


@pytest.mark.parametrize("flags", [
    "--jitless", "--no-turbo-inlining", "--perf-prof --no-turbo-inlining"])
def test_nodes_brief_calls_keep_their_callers(guest, flags):
    profile = guest.profile(f"node {flags} /work/brief-calls.js", 600, warm_up=600,
                            *["--only-dumps"] * ("perf" in flags))
    chain = r";turn control\S+;(Builtin[^;]+;)*outer \S+;(B[^;]+;)*middle \S+;(B[^;]+;)*inner "
    check_whole(profile)
    assert profile.share(chain, among=";inner ") >= 0.99


def test_cpython(guest):
    profile = guest.profile("python3 /work/calls.py mixed", 300, "--lines")
    names = ("serve mixed outer inner produce dumps JSONEncoder.iterencode Basket.généré 価格 spin")
    check_whole(profile)
    chain = ".*".join(rf";{name} \S+ \(\S+:\d+\)_" for name in names.split())
    assert profile.share(";_start;.*" + chain, among=";spin ") >= 0.995


@pytest.mark.parametrize("options", [
    "", "-dzend_extension=opcache -dopcache.enable_cli=1 -dopcache.file_update_protection=0 "
    "-dopcache.jit_buffer_size=32M -dopcache.jit=tracing"], ids=["interpreted", "compiled"])
def test_php(guest, options):
    profile = guest.profile(f"{PHP} {options} /work/chains.php callbacks", 400, "--tiers")
    names = "{main} serve callbacks Basket::total array_map Basket::price spin".split()
    check_whole(profile)
    assert profile.share(";_start;.*" + ".*".join(names), among=r"\\spin ") >= 0.995
    assert profile.share(rf"spin \S+ \[{'compiled' if options else 'interpreted'}\]") >= 0.9


@pytest.mark.parametrize("flag, tier", [
    ("-Xint", "interpreted"), ("-XX:TieredStopAtLevel=1", "C1"), ("-XX:-TieredCompilation", "C2")])
def test_a_jvms_known_chain(guest, flag, tier):
    profile = guest.profile(f"{JAVA} {flag} Hot", 500, "--threads", "--tiers")
    check_whole(profile, HOT)
    assert profile.share(r";call_stub_\[j\];java\.lang\.Thread\.run .*;Hot\.work [^;]+;"
                         r"(Hot\.middle [^;]+;(Hot\.leaf [^;]+;)?)?(\[inlined code\];)?"
                         r"([^;]*_\[k\];)*$", HOT) >= 0.99
    assert profile.share(rf";Hot\.middle [^;]+;Hot\.leaf \[{tier}\]", HOT) > 0.5


def test_what_c2_inlined_has_its_line(guest):
    profile = guest.profile(f"{JAVA} -Xbatch -XX:-TieredCompilation Inlining 1000", 400,
                            "--threads", "--tiers", "--lines")
    loop = line_of("java/Inlining.java", "t / 7")
    assert profile.share(rf";Inlining\.round \[inlined\] [^;]+"
                         rf";Inlining\.mix \[inlined\] \(Inlining\.java:{loop}\)", WORK) >= 0.9


def test_javac(guest):
    profile = guest.profile(f"{JAVA} Compiling 0 -d . /work/java/Control.java", 1, "-F", 499,
                            "--threads")
    check_whole(profile, WORK)
    assert profile.share(r";Interpreter_\[j\];|;\[unknown\];", WORK) < 0.01
    assert profile.share(r";call_stub_\[j\];java\.lang\.Thread\.run_\[j\];", WORK) >= 0.995


def test_the_agent(guest):
    profile = guest.profile(f"{JAVA} Hot", 1500, "--threads", "--only-dumps")
    assert "switched on HotSpot" in profile.messages
    check_chain(profile)


def test_a_stripped_go_program(guest):
    profile = guest.profile("hot-go", 300)
    check_whole(profile, r"main\.leaf")
    assert profile.share(r"^;hot-go;runtime\.goexit;main\.work;main\.middle;main\.leaf;") >= 0.9


def test_c_that_go_calls_has_its_goroutines_callers(guest):
    # Before 1.21, Go leaves its frame pointers behind when it moves a stack.
    check_callers_of_c(guest.launch("calls-c-go"), root=r"(runtime\.goexit|\[truncated\])")


def test_luajits_traces(guest):
    profile = guest.launch("luajit /work/traces.lua")
    check_whole(profile)
    assert profile.share(r";main;lua_cpcall;(\[luajit\];)+lua_pcall;", among=r"\[unknown\]") >= 0.99


@pytest.mark.parametrize("command", [
    "cycles", "node /work/waiting/cycles.js", "python3 /work/waiting/cycles.py",
    f"{PHP} /work/waiting/cycles.php", f"{JAVA} Cycles"], ids=lambda command: command.split()[0])
def test_a_wait_is_charged_to_its_function(guest, command):
    output, messages = guest.run(f"start {command}; work 2; profile 12 --wall -F 199; "
                                 "cat reply >&2")
    profile, waited = Profile(output, messages), float(re.search(r"[\d.]+$", messages)[0])
    share = profile.share("await_reply", among=r"[;.](await_reply|compute)[ ;_(]")
    check_whole(profile, "await_reply")
    assert share == pytest.approx(waited, abs=0.05) and 0.6 < waited < 0.8
    assert profile.share(r";\[sleeping\];$", among="await_reply") > 0.8


def test_nodes_tasks_are_under_their_awaiters(guest):
    profile = guest.profile("node /work/families.js", 3000, "--async", "-F", 199, warm_up=500)
    chain = r"^;node;\(anonymous\) families.js[^;]*;client [^;]*;([abc])1 [^;]*;\1(2) "
    assert profile.count(chain, r";\[awaiting\];$") > 1000, profile
    assert profile.share(chain, among=";compute ") >= 0.95


def test_pythons_tasks_are_under_their_awaiters(guest):
    profile = Profile(*guest.run("start python3 -B /work/awaits.py busy; "
                                 "jitprof -p $workload --async -F 199 -d 3"))
    chain = r"^;python3;holds_group [^;]*;(.*;)?starts_both [^;]*;computes "
    assert profile.count(chain, r";\[awaiting\];$") > 50, profile
    assert profile.share(chain, among=";spin ") >= 0.9


@pytest.mark.parametrize("command, waiter, holder", [
    ("locks asleep", "lookup", "rebuild"),
    (f"{JAVA} Shop monitor sleeps 200", "Shop.lookup", "Shop.rebuild"),
    (f"{JAVA} Shop reentrant sleeps 200", "Shop.lookup", "Shop.rebuild"),
    ("python3 /work/waits.py gil", "starved", "hog"),
    ("ruby /work/shop.rb computes", "Shop.lookup", "Shop.rebuild"),
], ids=["mutex", "monitor", "reentrant", "gil", "gvl"])
def test_a_locks_holder_is_named(guest, command, waiter, holder):
    table, _ = guest.run(f"start {command}; jitprof -p $workload --wall -F 49 -d 5 -f top")
    assert re.search(rf" {waiter} .*{{(lock|gil) \d+%, held in {holder}\b", table), table
