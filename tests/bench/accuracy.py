"""How well jitprof and perf name JIT code and, apart from that, how far they unwind."""

import re
import subprocess

import flagless
from harness import BUILT, SOURCES, compile_dotnet, program, runtime
from speed import TYPESCRIPT
from tools import Jitprof, Perf, fold, fresh_lab, row

ROOTS = r"^;perf;(_start|_*clone3?|start_thread|__libc_start_\w+|[^;]*:normal_exit/0[^;]*);"
UNWINDING = ("fp", "dwarf,65528")
GENERATION = r"[^;]*gen_\d[^;]*"
UNKNOWN = r"\[unknown\](_\[j\])?"


def score_witnesses(profile):
    """Returns (named, wrong, unwound). Only the last of them is a measure of unwinding.

    named    of the samples that stopped in JIT code, those whose innermost frame has a name
    wrong    of the samples with a JIT name and a witness, those where the two disagree
    unwound  of the samples that stopped in JIT code or a marker, those that reach `enter_N`
    """
    named, unnamed = (profile.count(f";{leaf};$") for leaf in (GENERATION, UNKNOWN))
    checked = wrong = 0
    for frames, count in profile.stacks:
        line = ";".join(frames)
        witnesses = {int(n) for n in re.findall(r"\b(?:enter|marker)_(\d+)", line)}
        generations = {int(n) % 16 for n in re.findall(r"\bgen_(\d+)", line)}
        if witnesses and generations:
            checked += count
            wrong += count * (len(witnesses | generations) > 1)
    return (named / (named + unnamed), wrong / checked if checked else None,
            profile.share(r"\benter_\d", among=rf";({GENERATION}|{UNKNOWN}|marker_\d+);$"))


def score_chain(pattern):
    return lambda profile: (profile.count(pattern) / profile.total,)


def read_perf(perf, inject):
    """Where perf inject refuses a dump, the recording is read without it."""
    try:
        return fold(perf.script("--no-inline", inject=inject))
    except subprocess.CalledProcessError:
        return fold(perf.script("--no-inline", inject=False))


def measure(name, start, score, inject=True, for_perf=None):
    """perf gets each way of unwinding in turn, and the better of them is shown."""
    results = []
    for unwinding in (None, *UNWINDING):
        with fresh_lab() as lab:
            workload = (unwinding and for_perf or start)(lab)
            workload.work(500)
            tool = Perf(lab, workload.pid, unwinding) if unwinding else Jitprof(lab, workload.pid)
            workload.work(2000)
            tool.stop()
            if not unwinding:
                profile = tool.profile()
            else:
                # perf sees the newest records only once their writer has exited.
                workload.process.stdin.close()
                workload.process.wait()
                profile = read_perf(tool, inject)
            whole = profile.count(ROOTS) / profile.total if unwinding else profile.whole()
            results.append((*score(profile), whole, unwinding))
    best = max(results[1:], key=lambda result: result[-3] + result[-2])
    cells = [" / ".join("-" if share is None else f"{100 * share:.1f}" for share in shares)
             for shares in zip(results[0][:-1], best[:-1])]
    row(name, *cells, best[-1].split(",")[0])


def test_jit():
    for mode in ("", "move", "tsc", "torn", "buffered", "deleted", "style=opaque unwind=v8",
                 "style=opaque unwind=v8 depth=1000"):
        measure(f"Test JIT {mode and f'`{mode}`'}".strip(),
                lambda lab: lab.start(BUILT / "testjit", *mode.split()), score_witnesses)


def node_starter(*arguments):
    return lambda lab: lab.start(program("node"), "--perf-prof", *arguments)


def node_reuse():
    measure("Node, reused addresses", node_starter("--expose-gc", "--no-turbo-inlining",
            "--interpreted-frames-native-stack", SOURCES / "reuse.js"), score_witnesses)


def node():
    measure("Node, one hot function", node_starter(SOURCES / "sourced.js", "app.js"),
            score_chain("borrowed"))
    measure("Node, TypeScript compiler", node_starter(SOURCES / "typescript.js", TYPESCRIPT),
            lambda profile: (1 - profile.count(r"\[unknown\]") / profile.total,))


def python():
    def starter(*flags):
        return lambda lab: lab.start(runtime("python3.15/bin/python"), *flags, SOURCES / "hot.py")

    measure("CPython 3.15; for perf, restarted with `-X perf`", starter(),
            score_chain("middle.*;.*leaf"), False, starter("-X", "perf"))


def java():
    def starter(*flags):
        def start(lab):
            subprocess.run([program("javac"), "-d", lab.folder, SOURCES / "Hot.java"], check=True)
            jvm = lab.start(program("java"), *flags, "Hot")
            jvm.work(2000)
            if flags:
                subprocess.run(["jcmd", str(jvm.pid), "Compiler.perfmap"], check=True,
                               capture_output=True)
            return jvm
        return start

    measure("JVM 17; for perf, restarted with frame pointers and a map", starter(),
            score_chain(r"Hot.work.*;.*Hot.middle"), False, starter("-XX:+PreserveFramePointer"))


def dotnet():
    def starter(env):
        def start(lab):
            path = runtime("dotnet-sdk10/lib/dotnet/dotnet")
            compile_dotnet(path, 10, lab.folder)
            return lab.start(path, "Hot.dll", env=env)
        return start

    measure(".NET 10; for perf, restarted with a dump", starter({}),
            score_chain(r"P.+Middle.*;.*P.+Leaf"), True,
            starter({"DOTNET_PerfMapEnabled": "1", "DOTNET_PerfMapStubGranularity": "2"}))


def others():
    def erlang(lab):
        subprocess.run([program("erlc"), SOURCES / "hot.erl"], cwd=lab.folder, check=True)
        return lab.start(program("erl"), "+JPperf", "true", "-noshell", "-run", "hot", "main")

    def php(lab):
        return lab.start(program("php"), "-dopcache.enable_cli=1", "-dopcache.jit=tracing",
                         "-dopcache.jit_buffer_size=32M", "-dopcache.jit_debug=32",
                         SOURCES / "hot.php")

    measure("Erlang", erlang, score_chain("hot:middle.*;.*hot:leaf"), False)
    measure("PHP", php, score_chain("leaf"), False)


TABLES = [
    (("jitprof / perf, in %", "Named", "Wrong", "Unwound", "Whole", "perf's unwinding"),
     [test_jit, node_reuse]),
    (("jitprof / perf, in %", "Known chain", "Whole", "perf's unwinding"),
     [node, python, java, dotnet, others]),
    *flagless.TABLES,
]
