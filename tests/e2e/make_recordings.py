"""Makes the small recordings that test_replays.py runs on. `make recordings` calls this."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import beam
from clr import build
from harness import ROOT, RUNTIMES, SOURCES, Lab
from jvm import compile_hot
from recordings import record, save, serialise
from shrinking import shrink

# By runtime: its arguments, and each version's program.
WORKLOADS = {
    "v8": (["inlining.js"], {f"node{n}": f"nodejs{n}/bin/node" for n in (18, 20, 22, 24, 25, 26)}),
    "hotspot": (["Hot"], {"jdk17": "/usr/bin/java",
                          **{f"jdk{n}": f"openjdk{n}/bin/java"
                             for n in (8, 11, 20, 21, 23, 25, 26)}}),
    "dotnet": (["Hot.dll"], {f"dotnet{n}": f"dotnet-sdk{n}/lib/dotnet/dotnet" for n in (8, 9, 10)}),
    "cpython": (["calls.py", "mixed"], {f"python3.{n}": f"python3.{n}/bin/python"
                                        for n in (*range(9, 16), "13t", "14t")}),
    "php": (["chains.php", "callbacks", "generators", "fibers"],
            {"php8.1": "php8.1/bin/php", "php8.2": "/usr/bin/php", "php8.5": "php8.5/bin/php"}),
    "ruby": (["--disable-gems", "chains.rb", "classes"],
             {"ruby3.1": "/usr/bin/ruby",
              **{f"ruby{n}": f"ruby{n}/bin/ruby" for n in ("3.2", "3.3", "3.4", "4.0")}}),
    "erlang": ([*beam.FLAGS, "-s", "chains", "main", "loop", "stale", "nif", "dirty_nif"],
               {"otp25": "/usr/bin/erl",
                **{f"otp{n}": f"erlang{n}/bin/erl" for n in range(26, 30)}}),
}
FILES = "inlining.js control.js calls.py hot.py chains.php control.php chains.rb control.rb".split()


def take(program, arguments):
    with tempfile.TemporaryDirectory(prefix="recording-") as folder:
        lab, env = Lab(Path(folder)), {}
        for name in FILES:
            shutil.copy(SOURCES / name, folder)
        compile_hot(lab.folder)
        if version := re.match(r"dotnet-sdk(\d+)", program):
            build(lab.folder, int(version[1]), "Hot", "-debug:embedded", f"-pathmap:{ROOT}=/src")
        if program.endswith("/erl"):
            beam.build(lab.folder, RUNTIMES / program, "+deterministic")
            program, env = beam.without_script(RUNTIMES / program)
        try:
            workload = lab.start(RUNTIMES / program, *arguments, env={"RESTS": "1", **env})
            workload.work(500)
            return shrink(record(lab, [workload.pid], lambda: workload.work(120), "-F", 199,
                                 "--lines", block=256))
        finally:
            lab.close()


def main(only):
    for runtime, (arguments, programs) in WORKLOADS.items():
        folder = ROOT / "tests/runtimes" / runtime / "recordings"
        folder.mkdir(exist_ok=True)
        for name in (name for name in programs if not only or name in only):
            records, stacks = take(programs[name], arguments)
            assert bytes(ROOT) not in serialise(records)
            save(records, folder / f"{name}.xz")
            (folder / f"{name}.folded").write_bytes(stacks)
            print(name, (folder / f"{name}.xz").stat().st_size, "bytes", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
