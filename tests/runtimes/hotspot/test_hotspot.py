"""The reader of HotSpot's memory, on JVMs that get no agent.

`make test-hotspot` sets JITPROF_JDKS, and each test that takes `java` then runs longer on each.
"""

import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import (JITPROF, PATIENCE, ROOT, SOURCES, Profile, Recording, Workload, annotate,
                     as_nobody, await_true, check_right, files_in_tmp, in_container, line_of, run)
from jvm import (DEBIANS, EVERY_POSITION, JDKS, compile_java, finish_quietly, java_of,
                 javac_arguments)
from machine import Machine

LONGER = 6 if JDKS else 1
COMPARERS = ROOT / ("build" if JDKS else "build/sanitized")
WORK = r"^;java;work/\d+;"
UNCONFIRMED = r";Interpreter_\[j\];|;\[unknown\];"
IN_MIX = (r";Inlining\.digest_\[j\];Inlining\$\$Lambda\.applyAsLong_\[j\];Inlining\.round_\[j\]"
          r";Inlining\.mix_\[j\];")
# The release from which the JDKs that we test have each.
COLLECTORS = {"Serial": 8, "Parallel": 8, "ConcMarkSweep": 8, "G1": 8, "Z": 17, "Shenandoah": 17}

on_both = pytest.mark.parametrize("version", JDKS or [DEBIANS, 25])
matrix_only = pytest.mark.skipif(not JDKS, reason="optional: run make test-hotspot")


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    compile_java(folder, *(SOURCES / "java").glob("*.java"))
    return folder


@pytest.fixture(params=JDKS or [25])
def version(request):
    return request.param


@pytest.fixture
def java(version, lab, classes):
    shutil.copytree(classes, lab.folder, dirs_exist_ok=True)
    lab.folder.chmod(0o777)
    return java_of(version)


def check_whole_and_named(profile):
    whole, unconfirmed = profile.whole(among=WORK), profile.share(UNCONFIRMED, among=WORK)
    print(f"{profile.count(WORK)} samples: {whole:.2%} whole, {unconfirmed:.2%} unconfirmed")
    assert whole >= 0.995 and unconfirmed < 0.01
    assert profile.share(r";call_stub_\[j\];java\.lang\.Thread\.run_\[j\];", among=WORK) >= 0.995


def check_untouched(jvm, profile):
    assert "switch" not in profile.messages and "jitdump" not in profile.messages
    assert "jitprof" not in Path(f"/proc/{jvm.pid}/maps").read_text().replace("jitprof-test", "")
    assert not files_in_tmp(jvm.pid)
    finish_quietly(jvm)


@pytest.mark.exhaustive(str(DEBIANS))
@pytest.mark.optimised
@on_both
@pytest.mark.best_of_three
def test_javac_is_whole_and_named(lab, java):
    jvm = lab.start(java, *javac_arguments(0))
    profile = lab.profile(jvm, 1000 * LONGER, "-F", 4999, "--threads", "--no-enable")
    check_whole_and_named(profile)
    assert profile.share(r";com\.sun\.tools\.javac\.main\.Main\.compile_\[j\];", among=WORK) > 0.5
    # Neither an address nor a serial number.
    assert profile.count(r"\$\$Lambda\.\w+_\[j\];") > 0
    assert profile.count(r"\$\$Lambda[$/]|[./+](0x[0-9a-f]+|\d+)\.[^;]*_\[j\];") == 0


@matrix_only
@pytest.mark.parametrize("collector", COLLECTORS)
def test_each_collector(lab, java, version, collector):
    if version < COLLECTORS[collector] or (collector == "ConcMarkSweep" and version > 11):
        pytest.skip(f"optional: JDK {version} has no {collector}")
    jvm = lab.start(java, f"-XX:+Use{collector}GC", "-Xmx96m", *javac_arguments(0))
    check_whole_and_named(lab.profile(jvm, 2500, "-F", 4999, "--threads"))


@matrix_only
def test_deep_stacks_that_are_seldom_sampled_stay_named(lab, java):
    jvm = lab.start(java, "-XX:-UsePerfData", "-Xmx64m", *javac_arguments(0))
    profile = lab.profile(jvm, 40000, "-F", 49, "--threads")
    assert profile.share(UNCONFIRMED, among=WORK) <= 0.02


@on_both
def test_what_c2_inlined_is_the_top_row_with_its_line(lab, java):
    # C1 would for a while call mix() from code that has inlined its callers.
    jvm = lab.start(java, "-Xbatch", "-XX:-TieredCompilation", "Inlining", 500)
    jvm.work(100)
    profile = lab.profile(jvm, 400 * LONGER, "-F", 1999, "--threads", "--tiers", "--lines", "-o",
                          "out.folded", "-o", "top", "-f", "top")
    profile = Profile((lab.folder / "out.folded").read_text(), profile.messages)
    loop, call = (line_of("java/Inlining.java", text) for text in ("t / 7", "return mix("))
    mix = rf"Inlining\.mix \[inlined\] \(Inlining\.java:{loop}\)"
    caller = rf" \[C2\] .*;Inlining\.round \[inlined\] \(Inlining\.java:{call}\)_\[j\];"
    share = profile.share(caller + mix, among=WORK)
    print(f"{share:.1%} in the inlined method")
    assert share >= 0.9
    assert re.search(mix, re.search(r"(?m)^ *\d.*%.*", (lab.folder / "top").read_text())[0])
    check_untouched(jvm, profile)


@pytest.mark.optimised
@pytest.mark.parametrize("flags", [[], EVERY_POSITION], ids=["flagless", "every-position"])
def test_an_inlined_method_does_not_get_its_neighbours_time(lab, java, version, flags):
    if flags and version == 9:
        pytest.skip("optional: JDK 9's compiler records no position in heavy(), even with those")
    jvm = lab.start(java, "-Xbatch", "-XX:-TieredCompilation", "-Xmx32m", *flags, "Neighbours")
    profile = lab.profile(jvm, 200 * LONGER, "-F", 1999, "--threads")
    if flags:
        assert profile.count("inlined code") == 0
    else:
        check_right(profile.count(r";Neighbours\.cheap"), profile.count(WORK), 0.03)
    running = r";Neighbours\.heavy_" if flags else r";Neighbours\.repeat_\[j\];\[inlined code\];"
    assert profile.share(running, among=r";Neighbours\.repeat") >= 0.4
    assert ("-XX:+DebugNonSafepoints" in profile.messages) == (not flags)


@pytest.mark.optimised
@pytest.mark.parametrize("version", [v for v in JDKS or [25] if v >= 11])
def test_javac_names_few_methods_that_are_not_running(lab, java):
    """Judged by the positions that the same code has under DebugNonSafepoints."""
    jvm = lab.start(java, *EVERY_POSITION, *javac_arguments(4000 * LONGER))
    judge = Recording(lab.spawn(COMPARERS / "compare_inlining", jvm.pid, stderr=subprocess.PIPE))
    jvm.work(2000 * LONGER)
    lines = judge.process.communicate(timeout=PATIENCE)[0].decode().splitlines()
    counts = {name: int(count) for name, count in map(str.split, lines)}
    total = counts["exact"] + counts["coarse"] + counts["wrong"]
    print(total, "samples:", ", ".join(f"{n / total:.1%} {name}" for name, n in counts.items()))
    check_right(counts["wrong"], total, 0.03)
    assert judge.process.returncode == 0 and counts["exact"] > 0.4 * total > 200


@matrix_only
@pytest.mark.parametrize("version", [v for v in JDKS if v == 11])
@pytest.mark.parametrize("options", [[], ["--only-dumps"]], ids=["reader", "agent"])
def test_graals_code_is_not_called_c2(lab, java, options):
    """Of the JDKs that we test, only 11 comes with Graal."""
    jvm = lab.start(java, "-XX:+UnlockExperimentalVMOptions", "-XX:+UseJVMCICompiler", "-Xbatch",
                    "Inlining", 8000)
    profile = lab.profile(jvm, 500, "--tiers", *options)
    assert profile.count(r" \[C2\]") == 0 and profile.count(r";Inlining\.\w+ \[Graal\]") > 50


@pytest.mark.optimised
def test_interpreted_methods_have_lines_and_annotations(lab, java):
    jvm = lab.start(java, "-Xint", "Inlining", 0)
    listing = annotate(lab, jvm, 200, "--lines", "--threads", "--symbol", "mix", "-o", "out.folded")
    digest, call, loop = (line_of("java/Inlining.java", text)
                          for text in ("step.apply", "return mix(", "t / 7"))
    chain = (rf";Inlining\.digest \(Inlining\.java:{digest}\)_\[j\];[^;]+"
             rf";Inlining\.round \(Inlining\.java:{call}\)_\[j\]"
             rf";Inlining\.mix \(Inlining\.java:{loop}\)_\[j\];")
    assert Profile((lab.folder / "out.folded").read_text()).share(chain, among=WORK) >= 0.95
    assert re.search(r"== Inlining.mix\ninterpreted, \d+ bytes: ", listing), listing
    assert re.search(rf"\d+\.\d+% +Inlining.java:{loop}\b", listing), listing


def judge_generations(profile):
    verdicts = Counter()
    for frames, count in profile.stacks:
        for caller, callee in re.findall(r"enter_(\d)_.*gen_(\d)\.", ";".join(frames)):
            verdicts[caller == callee] += count
    return verdicts[True], verdicts[False]


@pytest.mark.optimised
@pytest.mark.parametrize("arguments", [
    ["-Xmx16m", "Generations", "unload"],
    pytest.param(["-Xmx16m", "-XX:-UsePerfData", "Generations", "unload"], marks=matrix_only),
    pytest.param(["-XX:ReservedCodeCacheSize=3m", "-XX:GuaranteedSafepointInterval=20",
                  "Generations", "sweep"], marks=matrix_only),
], ids=["unloading", "unloading-uncounted", "sweeping"])
def test_code_and_classes_whose_places_are_reused(lab, java, arguments):
    jvm = lab.start(java, "-Xbatch", "-XX:+UseSerialGC", *EVERY_POSITION, *arguments)
    prompt = lab.profile(jvm, 500 * LONGER, "-F", 4999)
    recording = lab.attach(jvm.pid, "-F", 4999)
    for _ in range(LONGER):
        jvm.work(150)
        os.kill(recording.pid, signal.SIGSTOP)
        jvm.work(250)
        os.kill(recording.pid, signal.SIGCONT)
    late = recording.stop()
    assert int(jvm.process.communicate(timeout=PATIENCE)[0].split()[-1]) > 0
    for name, profile, named in ("prompt", prompt, 0.5), ("late", late, 0):
        total, (right, wrong) = profile.count(r"enter_\d"), judge_generations(profile)
        print(f"{name}: {total} samples, {right} right, {wrong} wrong")
        check_right(wrong, total)
        assert right > named * total


def start_virtual(lab, java, version, *arguments):
    return lab.start(java, *["--enable-preview"] * (version < 21), "-Xmx64m", *arguments)


with_virtual_threads = pytest.mark.parametrize("version", [v for v in JDKS or [25] if v >= 19])
REQUEST = r";Virtual\.request_\[j\];(Virtual\.nest_\[j\];){31}Virtual\.(fresh|resumed)_"


@pytest.mark.optimised
@with_virtual_threads
@pytest.mark.parametrize("flags", [
    "-XX:+UseG1GC",
    *(pytest.param(flags, marks=matrix_only) for flags in (
        "-XX:+UseG1GC -Xint", "-XX:+UseZGC", "-XX:+UseZGC -Xint", "-XX:+UseShenandoahGC",
        "-XX:+UseSerialGC -Xcomp -XX:TieredStopAtLevel=1",
        "-XX:+UseParallelGC -XX:-UseCompressedOops")),
])
def test_a_virtual_thread_has_its_callers_or_is_marked_as_cut(lab, java, version, flags):
    jvm = start_virtual(lab, java, version, *flags.split(), "-XX:CompileCommand=quiet",
                        "-XX:CompileCommand=dontinline,Virtual::*", "Virtual")
    profile = lab.profile(jvm, 600 * LONGER, "-F", 2999)
    whole = (r";call_stub_\[j\];[^;]*ForkJoinWorkerThread\.run_.*\.Continuation\.run_\[j\];"
             rf"[^;]*\.enterSpecial_\[j\];[^;]*\.Continuation\.enter_.*{REQUEST}")
    shares = [profile.share(whole, among=rf"Virtual\.{name}") for name in ("fresh", "resumed")]
    print("whole: {:.2%} of fresh stacks, {:.2%} of resumed ones".format(*shares))
    named = profile.count(r"Virtual\.resumed")
    right = profile.count(r"Virtual\.resumed", rf"{whole}|;\[truncated\];")
    check_right(named - right, named, 0.002, profile)
    # The capture starts only when the reader has seen a sample that needs it.
    assert shares[0] >= 0.99 and shares[1] >= 0.9


@pytest.mark.optimised
@with_virtual_threads
@pytest.mark.parametrize("flags", [
    "-XX:+UseG1GC",
    *(pytest.param(flags, marks=matrix_only)
      for flags in ("-XX:+UseSerialGC -Xint", "-XX:+UseZGC", "-XX:+UseShenandoahGC")),
])
def test_virtual_threads_that_keep_yielding_have_no_false_callers(lab, java, version, flags):
    jvm = start_virtual(lab, java, version, *flags.split(), "Yielding")
    profile = lab.profile(jvm, 800 * LONGER, "-F", 4999)
    chains = Counter()
    for frames, count in profile.stacks:
        steps = "".join(re.findall(r"Yielding\.step([A-D])_", ";".join(frames)))
        if steps and "[truncated]" not in frames:
            chains[steps] += count
    wrong = {steps: n for steps, n in chains.items()
             if not re.fullmatch(r"(ABC){0,20}(A|AB)?|(ABC){20}D", steps)}
    whole = profile.whole(among=r"Yielding\.step")
    print(f"{chains.total()} chains, {sum(wrong.values())} wrong; {whole:.1%} whole")
    check_right(sum(wrong.values()), chains.total(), 0, wrong)
    assert chains.total() > 500 and whole >= 0.5


@pytest.mark.optimised
@with_virtual_threads
def test_a_running_virtual_thread_is_a_task_and_the_others_are_reported(lab, java, version):
    profile = lab.profile(start_virtual(lab, java, version, "Yielding"), 500, "--async")
    assert profile.share(r"^;java;[^;]*\.Continuation\.enter ", among=r"Yielding\.request") >= 0.99
    assert profile.messages.count("--async cannot list the suspended virtual threads of") == 1


@pytest.mark.optimised
def test_names_are_those_of_the_agent(lab, java, version):
    if version in (9, 10):
        pytest.skip(f"optional: the agent stays off in JDK {version}")
    jvm = lab.start(JITPROF, "-F", 1, "--only-dumps", "-o", "out.folded", "--", "sh", "-c",
                    'echo $$ >pid && exec "$@"', "sh", java, *javac_arguments(0))
    pid = int((lab.folder / "pid").read_text())
    with open(lab.folder / "pairs", "w+", encoding="utf-8") as out:
        comparer = Recording(lab.spawn(COMPARERS / "compare_names", pid, stdout=out,
                                       stderr=subprocess.PIPE))
        jvm.work(500 * LONGER)
        comparer.process.stdin.close()
        assert comparer.process.wait(PATIENCE) == 0
        out.seek(0)
        pairs = Counter(tuple(line[:-1].split("\t")) for line in out
                        if re.match(r"[^\t]*\[C[12]\]\t", line))
    jvm.process.communicate(timeout=PATIENCE)
    differing = Counter({pair: count for pair, count in pairs.items() if pair[1] != pair[0]})
    wrong = sum(count for (_, read), count in differing.items() if read)
    print(f"{pairs.total()} frames: {wrong} differ, {differing.total() - wrong} have no name")
    check_right(wrong, pairs.total(), 0, differing)
    assert pairs.total() > 500 and differing.total() <= 0.05 * pairs.total(), differing


@pytest.mark.optimised
def test_all_processes_a_container_and_no_attach_mechanism(lab, java):
    machine = Machine(lab)
    before = machine.start(java, "-XX:+DisableAttachMechanism", "Inlining", 0)
    recording = machine.record("-a", "-F", 997)
    before.work(200)
    machine.start(*as_nobody(*in_container(java, "Inlining", 0, user_namespace=True))).work(200)
    profile = recording.stop()
    assert profile.count(IN_MIX) > 200 and profile.whole(among="Inlining") >= 0.99
    assert "--enable" not in profile.messages and "cannot" not in profile.messages


def test_a_launch_adds_nothing(lab, java):
    """A JVM that has exited cannot be read, so this one lives until a window has its names."""
    windows = lab.folder / "windows"
    jitprof = lab.spawn(JITPROF, "-F", 997, "--interval", 0.25, "--out-dir", windows, "--", java,
                        "Inlining", 0, stderr=subprocess.PIPE)
    jvm = Workload(jitprof)

    def is_named():
        jvm.work(200)
        return Profile(run("report", windows).stdout).count(IN_MIX) > 50

    await_true(is_named)
    messages = jitprof.communicate(timeout=PATIENCE)[1].decode()
    assert "JAVA_TOOL_OPTIONS" not in messages and "no jitdump" not in messages


def patch_jvm(lab, java, known, unknown):
    """Returns the start of a command in which the JVM has those other bytes."""
    library = (Path(java).resolve().parents[1] / "lib/server/libjvm.so").resolve()
    assert known in library.read_bytes()
    (lab.folder / "libjvm.so").write_bytes(library.read_bytes().replace(known, unknown))
    return ["unshare", "--mount", "sh", "-c", f'mount --bind libjvm.so {library} && exec "$@"',
            "sh"]


@pytest.mark.optimised
@pytest.mark.parametrize("version", [DEBIANS])
@pytest.mark.parametrize("known, unknown, reason", [
    (b" JRE (17.", b" JRE (07.", "its JDK is 7, and jitprof reads 8 and later"),
    (b"_orig_pc_offset\0", b"_orig_pc_offzet\0", "does not describe nmethod::_orig_pc_offset"),
], ids=["release", "layout"])
def test_a_jvm_that_is_not_known_gets_the_agent(lab, java, known, unknown, reason):
    patched = patch_jvm(lab, java, known, unknown)
    profile = lab.profile(lab.start(*patched, java, "Inlining", 0), 200)
    assert profile.messages.count(reason) == 1 and "switched on HotSpot" in profile.messages
    assert profile.count(r";Inlining\.") > 50
    if b"JRE" in known:
        launch = lab.spawn(*patched, JITPROF, "-o", "out.folded", "--", java, "Inlining", 0,
                           stderr=subprocess.PIPE)
        messages = launch.communicate(b"300\n", PATIENCE)[1]
        assert messages.count(b"add --only-dumps") == 1 and b"-agentpath" not in messages


def start_as_jdk_99(lab, java, version):
    patched = patch_jvm(lab, java, b"(%d." % version, b"(99.")
    jvm = lab.start(*patched, java, "-Xbatch", "-XX:-TieredCompilation", "Inlining", 500)
    jvm.work(100)
    return jvm


@pytest.mark.optimised
@pytest.mark.parametrize("version", [25])
def test_a_later_release_is_read(lab, java, version):
    profile = lab.profile(start_as_jdk_99(lab, java, version), 200, "-F", 1999, "--threads")
    assert profile.share(IN_MIX, among=WORK) >= 0.9 and "cannot" not in profile.messages


@pytest.mark.optimised
@pytest.mark.parametrize("version", [DEBIANS])
def test_a_later_release_with_another_encoding_is_refused_with_a_cure(lab, java, version):
    """JDK 17 writes its scopes otherwise than the newest do, and no table says so."""
    jvm = start_as_jdk_99(lab, java, version)
    profile = lab.profile(jvm, 200, "-F", 1999)
    assert profile.messages.count("its JDK 99 has a form of compiled methods that jitprof does "
                                  "not know; use --only-dumps") == 1
    check_right(profile.count(r";Inlining\.(digest|round|mix)"), profile.total, 0, profile)
    assert lab.profile(jvm, 200, "-F", 1999, "--only-dumps").count(r";Inlining\.") > 50
