"""The reader of .NET's memory, on processes in which nothing is switched on.

`make test-dotnet` sets JITPROF_DOTNETS, and each test with a `version` then runs longer on each.
"""

import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from clr import (BY_THE_USER, CHAIN, CHURNS, DOTNETS, HOT, RENAMED, build, churning_dotnet,
                 find_dotnet, outputs, publish, write_large_source)
from harness import (PATIENCE, ROOT, WITHOUT_ICU, Recording, Score, annotate, as_nobody, await_true,
                     check_right, csharp_compiler, in_container, line_of, on_terminal, only_child,
                     run)
from machine import Machine, as_service

LONGER = 5 if DOTNETS else 1
COMPARERS = ROOT / ("build" if DOTNETS else "build/sanitized")
WORK = 120 * LONGER  # milliseconds of CPU time
FAULTY = r";\[truncated\];|;\[unknown\];|\.dll\];"
WITH_TIERS = {**BY_THE_USER, "DOTNET_PerfMapShowOptimizationTiers": "1"}
CALLS_LINE = r";P\.Middle\(\) [^;]*Hot\.cs:%d\b[^;]*;P\.Leaf\(int32\)" % line_of(
    "Hot.cs", "Middle() =>")

on_both = pytest.mark.parametrize("version", DOTNETS or [8, 10])


@pytest.fixture(params=DOTNETS or [10])
def version(request):
    return request.param


@pytest.fixture
def lab(lab, resting):
    lab.options = ["-F", 2999]
    return lab


@pytest.fixture
def hot(lab, version):
    return build(lab.folder, version, "Hot")


def check_named(profile):
    print(f"{profile.count(FAULTY)} of {profile.total} samples are cut or have an unnamed frame")
    assert profile.share(FAULTY) <= 0.005, [
        frames for frames, _ in profile.stacks if re.search(FAULTY, ";".join(frames) + ";")][:3]


def cpu_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().split()[13])


def is_quiet(profile):
    return not re.search(r"\.NET\b|switch|restart", profile.messages)


def table(lab, workload, milliseconds, *options):
    lab.profile(workload, milliseconds, "-o", "table", "-f", "top", *options)
    return (lab.folder / "table").read_text()


@on_both
@pytest.mark.parametrize("env", [{}, {"DOTNET_EnableDiagnostics": "0"},
                                 {"DOTNET_EnableWriteXorExecute": "0"}, {"DOTNET_ReadyToRun": "0"}],
                         ids=["plain", "undiagnosed", "writable", "uncompiled"])
@pytest.mark.exhaustive("writable|uncompiled|plain-10|undiagnosed-8")
def test_a_process_is_named_and_left_untouched(lab, hot, env):
    dotnet = lab.start(*hot, env=env)
    recording = lab.attach(dotnet.pid, "--threads")
    dotnet.work(WORK)
    assert not outputs(dotnet.pid)
    profile = recording.stop()
    assert profile.share(RENAMED + CHAIN, among=HOT) >= 0.95 and is_quiet(profile)
    check_named(profile)


def test_async_says_that_suspended_tasks_are_not_listed(lab, hot):
    profile = lab.profile(lab.start(*hot), WORK, "--async")
    assert profile.messages.count("--async cannot list the suspended .NET tasks") == 1
    assert profile.count(CALLS_LINE) > 100


def test_the_first_release_of_10_is_read(lab):
    dotnet = lab.start(find_dotnet("dotnet-runtime10.0.0"), *build(lab.folder, 10, "Hot")[1:])
    profile = lab.profile(dotnet, WORK, "--threads", "--lines")
    assert profile.share(CALLS_LINE, among=HOT) >= 0.95 and is_quiet(profile)


def test_a_build_of_8_that_does_not_give_its_release_is_read(lab):
    sdk = build(lab.folder, 8, "Hot")[0].parent
    app = publish(lab.folder, sdk, "singlefilehost")
    app.write_bytes(app.read_bytes().replace(b"@(#)Version 8.0", b"@(#)Version N/A"))
    assert lab.profile(lab.start(app, env=WITHOUT_ICU), WORK).count(CHAIN) > 100


def test_a_launch_adds_nothing_and_names_its_start(lab, hot):
    profile = lab.launch("sh", "-c", 'env | grep -i perfmap; exec "$@"', "sh", *hot,
                         feed=f"{3 * WORK}\n")
    assert profile.stdout == "ready\ndone\n" and profile.count(CHAIN) > 100
    check_named(profile)


def test_doctor_says_that_it_will_be_read(lab):
    report = run("doctor", "-p", lab.start(*build(lab.folder, 8, "Hot")).pid).stdout
    assert re.search(r"ok +runtime.*\.NET.*memory", report) and "PROBLEM" not in report


@on_both
def test_a_web_server_reads_as_its_source_does(lab, version):
    server = lab.start(*build(lab.folder, version, "Shop"))
    profile = lab.profile(server, 1500 * LONGER, "--no-enable")
    for name in (r"LoadAsync", r"Rows", r"LoadAsync\.lambda#2\.1\(Shop\.Order\)",
                 r"LoadAsync\.lambda#2\.2\(Shop\.Order\)", r"LoadAsync\.Tax\(Shop\.Order\)"):
        assert profile.count(rf";Shop\.Orders\.{name}_\[j\];") > 0, name
    assert profile.count(r";Shop\.Cache<__Canon>\.Weigh\([\w.]*KeyValuePair<int32,!0>\)") > 0
    assert profile.count(r"/\*|0x[0-9a-f]{8}|`|>[bdg]__") == 0
    check_named(profile)


def compiler(lab, version, copies):
    source = write_large_source(lab.folder / "large.cs", copies)
    return [*csharp_compiler(find_dotnet(f"dotnet-sdk{version}")), "-t:library", source]


@on_both
@pytest.mark.optimised
def test_the_compiler_is_whole_and_named(lab, version):
    profile = lab.launch(*compiler(lab, version, 10 * LONGER ** 2), env=WITHOUT_ICU,
                         options=["--no-enable", "-F", 997])
    assert profile.share(r";Microsoft\.CodeAnalysis\.CSharp\.Binder\.") >= 0.05
    check_named(profile)


@on_both
@pytest.mark.optimised
@pytest.mark.parametrize("name", ["Kinds", "Shop", "compiler", "unoptimised"])
@pytest.mark.exhaustive("compiler|unoptimised")
def test_names_and_tiers_are_those_of_the_dump(lab, version, name):
    if name == "compiler":
        target = lab.spawn(*compiler(lab, version, 2000), env={**WITH_TIERS, **WITHOUT_ICU})
    else:
        arguments = ["Kinds", "-optimize-"] if name == "unoptimised" else [name]
        target = lab.start(*build(lab.folder, version, *arguments), env=WITH_TIERS)
    with open(lab.folder / "pairs", "w+", encoding="utf-8") as out:
        comparer = Recording(lab.spawn(COMPARERS / "compare_names", target.pid, stdout=out,
                                       stderr=subprocess.PIPE))
        if name == "compiler":
            await_true(lambda: cpu_ticks(target.pid) > 200 * LONGER)
        else:
            target.work(1200 * LONGER)
        comparer.process.stdin.close()
        assert comparer.process.wait(PATIENCE) == 0
        out.seek(0)
        pairs = Counter(tuple(line[:-1].split("\t")) for line in out)
    differing = Counter({pair: count for pair, count in pairs.items() if pair[1] != pair[0]})
    wrong = sum(count for (_, read), count in differing.items() if read)
    print(f"{pairs.total()} frames: {wrong} differ, {differing.total() - wrong} have no name")
    check_right(wrong, pairs.total(), 0, differing)
    # A dynamic method has no name if jitprof had to wait for a CPU, so those are judged apart.
    dynamic = [sum(count for (logged, _), count in counts.items() if "dynamicClass" in logged)
               for counts in (differing, pairs)]
    assert pairs.total() > 2000 and differing.total() - dynamic[0] <= 0.001 * pairs.total()
    assert dynamic[0] <= max(dynamic[1] / 2, 5), differing


@on_both
def test_raw_names_are_those_of_the_map(lab, version):
    def plain(name):
        return re.sub(r"0x[0-9a-f]+|\[\w+\]$", "", name)

    command = build(lab.folder, version, "Kinds")
    logging = lab.start(*command, env=WITH_TIERS)
    logging.work(1)
    lines = Path(f"/tmp/perf-{logging.pid}.map").read_text().splitlines()
    logged = {plain(line.split(" ", 2)[2]) for line in lines}
    # Tiered compilation would inline the emitted methods.
    profile = lab.profile(lab.start(*command, env={"DOTNET_TieredPGO": "0"}), 5 * WORK,
                          "--raw-names")
    read = {frame.removesuffix("_[j]") for frames, _ in profile.stacks for frame in frames
            if re.search(r"\[(Kinds|Small|Large|Anonymously)", frame)}
    assert {plain(name) for name in read} <= logged
    for words in ("::Odd(", "::Mix(", "Small.Proxy", "Large.Proxy", "::Made(", "::lambda_method",
                  "::IL_STUB_PInvoke(", "::Compare(", "::Main()[OptimizedTier1OSR]"):
        assert any(words in name for name in read), words
    assert profile.count(r"\[System\.[\w.]+\] [^;]*\[PreJIT\]") > 0


@on_both
def test_every_kind_of_code_has_its_true_callers(lab, version):
    profile = lab.profile(lab.start(*build(lab.folder, version, "Kinds")), 10 * WORK)
    assert profile.share(r";\[truncated\];|\.dll\];") <= 0.005
    assert profile.count(r";\[unknown\];") < profile.count(r";dynamicClass\.(Made|lambda)")
    assert profile.share(r";Kinds\.Program\.Main\(\)_.*;Kinds\.Program\.Main\(") == 0
    for callee, callers in (("InFilter", "Handles"), ("InCatch", "Handles"), ("Thrower", "Handles"),
                            ("InFinally", "Handles"), ("Allocates", "Main"), ("Odd", "Main")):
        name = rf";Kinds\.Program\.{callee}\("
        assert 0 < profile.count(name) == profile.count(rf"\.{callers}\(\)_\[j\]{name}"), callee
    assert profile.count(r"Program\.Main.*;qsort[^;]*;.*Program\.Compare\(.*Program\.Spin") > 0
    assert profile.count(r";Kinds\.Program\.Dispatches\(\)_\[j\];stub ") > 0


@on_both
@pytest.mark.optimised
@pytest.mark.parametrize("way", CHURNS)
@pytest.mark.exhaustive("emitted-10|dynamic-8")
def test_code_that_is_freed_and_replaced_keeps_its_own_name(lab, version, way):
    dotnet = lab.start(*churning_dotnet(lab.folder, version, way))
    # It is already at it as jitprof starts, which is when jitprof is likeliest to be late.
    dotnet.request(1000 * PATIENCE)
    # A sample that waits over 1 ms for jitprof to get a CPU has no name.
    Score(lab.attach(dotnet.pid, "-d", WORK / 200).wait()).check(right=0.7, wrong=0.0005)


@on_both
def test_a_slow_line_in_a_lambda_in_an_async_method_is_the_top_row(lab, version):
    server = lab.start(*build(lab.folder, version, "Shop"), "/summary")
    row = next(line for line in table(lab, server, 5 * WORK, "--lines").splitlines()
               if re.match(r" *[\d.]+%", line))
    assert re.search(r"Orders\.SummaryAsync\.lambda#3\.1\(int32\) \S*Shop\.cs:%d\b"
                     % line_of("Shop.cs", "digest * 31"), row)


@on_both
def test_precompiled_code_has_the_lines_of_the_runtimes_own_trace(lab, version):
    sdk = next(find_dotnet(f"dotnet-sdk{version}").parent.glob("sdk/*"))
    for library in sdk.glob("Microsoft*.TestPlatform.*.dll"):
        (lab.folder / library.name).symlink_to(library)
    model = sdk / "Microsoft.VisualStudio.TestPlatform.ObjectModel.dll"
    dotnet = lab.start(*build(lab.folder, version, "Traced", f"-r:{model}", "-nowarn:1701"))
    inner, outer = (lab.folder / "trace").read_text().split()
    profile = lab.profile(dotnet, WORK, "--lines", "--tiers")
    assert inner.startswith("TestObject.cs:")
    assert profile.share(rf"\({outer}\)_\[j\];[^;]*\[PreJIT\] \({inner}\)_\[j\];[^;]*Validate",
                         among="Validate") == 1


@on_both
def test_an_embedded_pdb_gives_lines(lab, version):
    dotnet = lab.start(*build(lab.folder, version, "Hot", "-debug:embedded"))
    assert not (lab.folder / "Hot.pdb").exists()
    profile = lab.profile(dotnet, WORK, "--threads", "--lines")
    assert profile.share(CALLS_LINE, among=HOT) >= 0.95
    assert profile.share(r";P\.WorkAsync [^;]*Hot\.cs:%d\b" % line_of("Hot.cs", "        Begin();"),
                         among=HOT) >= 0.95


@pytest.mark.parametrize("fault, words", [
    ("absent", "Hot has no portable PDB"), ("unbuilt", "Hot has no portable PDB"),
    ("stale", "Hot.pdb belongs to another build"), ("cut", "Hot.pdb is damaged"),
    ("fifo", "Hot.pdb is not a file that")])
def test_a_pdb_that_is_of_no_use_costs_only_its_lines(lab, version, fault, words):
    pdb = lab.folder / "Hot.pdb"
    build(lab.folder, version, "Hot", "-optimize-")
    stale = pdb.read_bytes()
    pdb.unlink()
    command = build(lab.folder, version, "Hot", *["-debug-"] * (fault == "unbuilt"))
    if fault in ("stale", "cut"):
        pdb.write_bytes(stale if fault == "stale" else pdb.read_bytes()[:300])
    else:
        pdb.unlink(missing_ok=True)
    if fault == "fifo":
        os.mkfifo(pdb)
    dotnet = lab.start(*command)
    profile = lab.profile(dotnet, WORK, "--threads", "--lines")
    assert profile.share(CHAIN, among=HOT) >= 0.95 and profile.count(r"\.cs:") == 0
    assert words in profile.messages and len(re.findall(r".*(PDB|\.pdb).*", profile.messages)) == 1
    assert "PDB" not in lab.profile(dotnet, 1).messages


def test_a_pdb_is_read_with_the_rights_of_the_process(lab, hot):
    (lab.folder / "Hot.pdb").chmod(0o600)
    profile = lab.profile(lab.start(*as_nobody(*hot)), WORK, "--threads", "--lines")
    assert profile.share(CHAIN, among=HOT) >= 0.95
    assert "Hot.pdb is not a file that its process may read" in profile.messages


def test_the_annotation_shows_the_loops_source_and_instructions(lab, hot):
    hottest = annotate(lab, lab.start(*hot), WORK).split("\n== ")[0]
    assert hottest.startswith("== P.Leaf(int32)")
    assert re.search(r"%d +total \+= Math\.Sqrt\(i\);" % line_of("Hot.cs", "Math.Sqrt"), hottest)
    root = re.search(r"([0-9a-f]+)  v?sqrtsd ", hottest)
    jumps = re.findall(r"([0-9a-f]+)  j\w+ 0x([0-9a-f]+)", hottest[root.end():])
    end, start = next((at, to) for at, to in jumps if to <= root[1])
    shares = re.findall(r"^ *([\d.]+)% +([0-9a-f]+)  ", hottest, re.M)
    assert sum(float(share) for share, at in shares if start <= at <= end) >= 90


def test_the_page_has_the_source(lab, hot):
    lab.profile(lab.start(*hot), WORK, "-o", "page.html")
    assert "total += Math.Sqrt(i);" in (lab.folder / "page.html").read_text()


@on_both
def test_inlined_calls_are_shown_if_the_runtime_keeps_them(lab, version):
    def frame(name, text):
        return rf";Inlining\.{name}\([^;]*Inlining\.cs:{line_of('Inlining.cs', text)}\b[^;]*"

    command = build(lab.folder, version, "Inlining")
    digest = frame("Digest", "= Round(")
    assert lab.profile(lab.start(*command), WORK, "--lines").share(
        digest + ";$", among=r"Inlining\.Digest") >= 0.9
    rich = lab.start(*command, env={"DOTNET_RichDebugInfo": "1"})
    assert lab.profile(rich, WORK, "--lines").share(
        digest + frame("Round", "return Mix(") + frame("Mix", "% modulus"),
        among=r"Inlining\.Digest") >= 0.95
    assert lab.profile(rich, WORK).share(r"Inlining\.Round.*Inlining\.Mix",
                                         among=r"Inlining\.Digest") >= 0.95


def collectors_share(lab, workload):
    """Gives the table's figure, and the runtime's own."""
    with on_terminal() as (terminal, lines):
        recording = lab.attach(workload.pid, stdout=terminal)
        workload.request(5 * WORK)
        own = 100 * float(workload.expect("done\n").split()[0])
        recording.process.send_signal(signal.SIGINT)
        assert recording.process.wait(PATIENCE) == 0
    [footer] = [line for line in lines if "garbage collection" in line and line.startswith("Of")]
    found = re.search(r"garbage collection (?:at least )?([\d.]+)%", footer)
    print(f"the runtime reports {own:.1f}%; {footer}")
    return float(found[1]) if found else 0, own


@on_both
@pytest.mark.parametrize("kind", ["Concurrent=0", "Concurrent=1", "Server=1", "Name=libclrgc.so"])
@pytest.mark.exhaustive("Name|Server=1-8|Concurrent=0-10|Concurrent=1-8")
def test_the_collectors_share_is_what_the_runtime_reports(lab, version, kind):
    name, value = kind.split("=")
    env = {"DOTNET_gcConcurrent": "0", "DOTNET_GCHeapCount": "1", "DOTNET_GCgen0size": "400000",
           f"DOTNET_{'GC' if name == 'Name' else 'gc'}{name}": value}
    shown, own = collectors_share(lab, lab.start(*build(lab.folder, version, "Garbage"), env=env))
    assert abs(shown - own) < min(10, own / 2)


def test_a_process_that_makes_no_garbage_shows_no_collection(lab, version):
    assert collectors_share(lab, lab.start(*build(lab.folder, version, "Garbage"), "none"))[0] < 1


@on_both
def test_waiting_threads_are_named(lab, hot):
    profile = lab.attach(lab.start(*hot).pid, "--wall", "--lines", "-F", 499, "-d", 0.5).wait()
    assert profile.count(r";P\.Main\(string\[\]\) [^;]*Hot\.cs:%d\b.*;\[sleeping\]"
                         % line_of("Hot.cs", "ReadLine")) > 100
    assert profile.count(r";P\.Work\(\) [^;]*Hot\.cs:%d\b.*\.Wait\(.*;\[sleeping\]"
                         % line_of("Hot.cs", "for (; !churns")) > 100
    check_named(profile)


@on_both
@pytest.mark.parametrize("host", ["singlefilehost", "apphost"])
@pytest.mark.exhaustive("apphost-8")
def test_an_application_that_brings_its_runtime_is_read(lab, hot, host):
    app = publish(lab.folder, hot[0].parent, host)
    if host == "singlefilehost":
        (lab.folder / "Hot.dll").unlink()
    for profile in (lab.profile(lab.start(app, env=WITHOUT_ICU), WORK, "--lines"),
                    lab.launch(app, options=["--lines"], feed=f"{3 * WORK}\n", env=WITHOUT_ICU)):
        assert profile.count(CALLS_LINE) > 100 and is_quiet(profile), profile


def test_a_container_has_names_and_lines(lab, hot):
    dotnet = lab.start(*in_container(*hot))
    (lab.folder / "Hot.pdb").unlink()
    recording = lab.attach(only_child(dotnet.pid), "--threads", "--lines")
    dotnet.work(WORK)
    assert recording.stop().share(CALLS_LINE, among=HOT) >= 0.95


@pytest.mark.optimised
def test_the_services_rights_give_names_and_lines(lab, hot):
    profile = lab.profile(lab.start(*as_nobody(*hot)), WORK, "--threads", "--lines",
                          wrapper=as_service())
    assert profile.share(CALLS_LINE, among=HOT) >= 0.95


@pytest.mark.optimised
def test_all_processes_are_read(lab, hot):
    machine = Machine(lab)
    before = machine.start(*hot)
    recording = machine.record("-a", "-F", 997, "--threads", "--group-by", "pid")
    after = machine.start(*hot, env={"DOTNET_EnableDiagnostics": "0"})
    for dotnet in (before, after):
        dotnet.work(2 * WORK)
    profile = recording.stop()
    assert profile.share(CHAIN, among=r";hot/\d+;") >= 0.95 and is_quiet(profile)
    assert len({frames[0] for frames, _ in profile.stacks if "P.Middle()_[j]" in frames}) == 2
