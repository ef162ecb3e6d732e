"""How many samples are named rightly, named wrongly and whole, for jitprof and for perf."""

import subprocess

from harness import BUILT, SOURCES, Score, compile_dotnet, program, runtime
from speed import TYPESCRIPT
from tools import Jitprof, Perf, fold, fresh_lab, row

ROOTS = r"^;perf;(_start|_*clone3?|start_thread|__libc_start_\w+|[^;]*:normal_exit/0[^;]*);"
UNWINDING = ("fp", "dwarf,65528")


def score_witnesses(profile):
    """A sample that lost its JIT frame, or its witness, proves nothing and counts as not right."""
    score = Score(profile, least=1)
    return score.right / score.total, score.wrong / score.total


def score_chain(pattern):
    return lambda profile: (profile.count(pattern) / profile.total, None)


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
            profile = tool.stop()
            if not profile:
                # perf sees the newest records only once their writer has exited.
                workload.process.stdin.close()
                workload.process.wait()
                profile = read_perf(tool, inject)
            whole = profile.count(ROOTS) / profile.total if unwinding else profile.whole()
            results.append((*score(profile), whole, unwinding))
    best = max(results[1:], key=lambda result: result[0] + result[2])
    cells = [" / ".join("-" if share is None else f"{100 * share:.1f}" for share in result[:3])
             for result in (results[0], best)]
    row(name, *cells, best[3].split(",")[0])


def test_jit():
    for mode in ("", "move", "tsc", "torn", "buffered", "deleted", "style=opaque unwind=v8",
                 "style=opaque unwind=v8 depth=1000"):
        measure(f"Test JIT {mode and f'`{mode}`'}".strip(),
                lambda lab: lab.start(BUILT / "testjit", *mode.split()), score_witnesses)


def node():
    def starter(*arguments):
        return lambda lab: lab.start(program("node"), "--perf-prof", *arguments)

    measure("Node, one hot function", starter(SOURCES / "sourced.js", "app.js"),
            score_chain("borrowed"))
    measure("Node, reused addresses", starter("--expose-gc", "--no-turbo-inlining",
            "--interpreted-frames-native-stack", SOURCES / "reuse.js"), score_witnesses)
    measure("Node, TypeScript compiler", starter(SOURCES / "typescript.js", TYPESCRIPT),
            lambda profile: (1 - profile.count(r"\[unknown\]") / profile.total, None))


def python():
    for version, flag in (("3.12", "perf"), ("3.14", "perf_jit")):
        path = runtime(f"python{version}/bin/python")
        measure(f"CPython {version}", lambda lab: lab.start(path, "-X", flag, SOURCES / "hot.py"),
                score_chain("middle.*;.*leaf"), flag == "perf_jit")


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


PARTS = [test_jit, node, python, java, dotnet, others]
HEADINGS = ("Right / wrong / whole, in %", "jitprof", "perf", "perf's unwinding")
