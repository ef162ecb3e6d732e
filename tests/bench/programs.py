"""What jitprof's own process costs on real programs, beside 0.2.0 and perf, in the same run."""

import contextlib
import shutil
import threading
from collections.abc import Callable, Iterator
from statistics import median

from comparison import HEADINGS, compare, for_each_build, ratio_at_most, select, turns
from cpython import busy_worker
from fpm import Fpm
from harness import JITPROF, SOURCES, Lab, program
from jvm import compile_java, javac_arguments
from settings import WITH_PEERS, usually
from speed import cpu, megabytes, record_at_once, record_with_perf, start_compiler, wall
from tools import Cost, fresh_lab

Target = Callable[[Lab], contextlib.AbstractContextManager[int]]


def typescript(*flags: str) -> Target:
    return lambda lab: contextlib.nullcontext(start_compiler(lab, flags).pid)


@contextlib.contextmanager
def busy_javac(lab: Lab) -> Iterator[int]:
    compile_java(lab.folder, *(SOURCES / "java").glob("*.java"))
    jvm = lab.start(program("java"), *javac_arguments(8000))
    jvm.request(600000)
    yield jvm.pid


@contextlib.contextmanager
def busy_fpm(lab: Lab) -> Iterator[int]:
    lab.folder.chmod(0o755)
    script = shutil.copy(SOURCES / "shop.php", lab.folder)
    server, ended = Fpm(lab, [program("php-fpm8.2")]), threading.Event()

    def load() -> None:
        while not ended.is_set():
            server.get(script)

    client = threading.Thread(target=load)
    client.start()
    try:
        yield server.pid
    finally:
        ended.set()
        client.join()


def compiler_under_perf() -> list[Cost]:
    """perf names nothing without a dump, so its Node has the flag."""
    costs = []
    for _ in range(usually(3, quick=1) * WITH_PEERS):
        with fresh_lab() as lab:
            costs.append(record_with_perf(lab, start_compiler(lab))[0])
    return costs


def measure(work: str, target: Target, known: str, times: float, perfs: list[Cost],
            **options: object) -> None:
    costs, stopped_last = for_each_build(), for_each_build()
    for builds in turns(usually(8, quick=2)):
        with fresh_lab() as lab, target(lab) as pid:
            stopped = record_at_once(lab, pid, builds, **options)
            for build, jitprof in stopped.items():
                profile = jitprof.profile()
                assert profile.whole() > 0.99 and profile.share(known) > 0.3, profile
                costs[build].append(jitprof.cost)
        # Stopping takes about 0.1 s longer while another jitprof is attached.
        stopped_last[builds[-1]].append(stopped[builds[-1]].cost)
    seconds = select(costs, cpu)
    theirs = median(map(cpu, perfs)) if perfs else 0
    peer = f"perf {theirs:.2f} s, {theirs / median(seconds[JITPROF]):.1f} times ours"
    compare(f"{work}: CPU", seconds, "{:.3f} s", peer if perfs else "",
            ratio_at_most(1 / times, f"{times} times less than 0.2.0", seconds))
    for part, results, style, value in (("from stop to output", stopped_last, "{:.3f} s", wall),
                                        ("peak RSS", costs, "{:.0f} MB", megabytes)):
        compare(f"The same: {part}", select(results, value), style,
                "perf " + style.format(median(map(value, perfs))) if perfs else "")


def compiler() -> None:
    measure("TypeScript compiler, with no flags", typescript(), r"typescript\.js:", 2,
            compiler_under_perf())


def seldom_sampled_compiler() -> None:
    measure("The same for 30 s at 99 Hz", typescript(), r"typescript\.js:", 2, [], seconds=30,
            frequency=99)


def dumping_compiler() -> None:
    measure("TypeScript compiler, with a dump", typescript("--perf-prof"), r"typescript\.js:", 1.5,
            compiler_under_perf(), only_dumps=True)


def javac_cost() -> None:
    measure("javac", busy_javac, r"com\.sun\.tools\.javac", 2, [])


def django_cost() -> None:
    measure("Django", busy_worker, r"django/core/handlers", 1.3, [])


def fpm_cost() -> None:
    measure("PHP-FPM", busy_fpm, r"shop\.php", 1.3, [], options=["--children"])


PARTS = [compiler, seldom_sampled_compiler, javac_cost, dumping_compiler, django_cost, fpm_cost]
TABLES = [(HEADINGS, PARTS)]
