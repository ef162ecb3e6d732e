"""A jitprof that is late may lose names, but gives no wrong ones, while code comes and goes.

`make test-lateness` sets JITPROF_LATENESS, and each case then runs for longer, on more versions.
"""

import os
import re
import signal

import pytest

import beam
from clr import CHURNS, churning_dotnet
from harness import BUILT, SOURCES, await_true, check_right, is_asleep, program, runtime
from jvm import DEBIANS, EVERY_POSITION, compile_java, java_of

IS_LONG = "JITPROF_LATENESS" in os.environ
# In milliseconds of the workload's CPU time.
LENGTH = 6000 if IS_LONG else 1000
AWAKE = 20
# The names that show a stack's generation. All of one stack must agree.
WITNESS = r"(?:\b(?:enter|[Gg]en|leaf|inner|middle|marker)_|\{closure\} [^;]* code:)(\d+)"


def node(version, *arguments):
    flags = [word for word in arguments if word.startswith("--")]
    return lambda lab: [program("node") if not version else runtime(f"nodejs{version}/bin/node"),
                        "--expose-gc", "--allow-natives-syntax", *flags, SOURCES / "churn.js",
                        *arguments[len(flags):]]


def java(version, *arguments):
    def command(lab):
        compile_java(lab.folder, *(SOURCES / "java").glob("*.java"))
        return [java_of(version), "-Xbatch", "-XX:+UseSerialGC", *arguments]
    return command


def python(version, way):
    return lambda lab: [runtime(f"python{version}/bin/python3") if version else "/usr/bin/python3",
                        SOURCES / "calls.py", way]


def ruby(version):
    return lambda lab: [runtime(f"ruby{version}/bin/ruby") if version else program("ruby"),
                        "--disable-gems", SOURCES / "churn.rb"]


def dotnet(version, way):
    return lambda lab: churning_dotnet(lab.folder, version, way)


def case(name, command, generations, *options):
    return pytest.param(command, generations, options, id=name)


APART = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Generations*::*")
UNLOADING = ("-Xmx16m", "Generations", "unload")
SWEEPING = (*EVERY_POSITION, "-XX:ReservedCodeCacheSize=3m", "-XX:GuaranteedSafepointInterval=20",
            "Generations", "sweep")
LOGGING = ("--perf-prof", "--interpreted-frames-native-stack")
CASES = [
    *(case(f"node{version}-{way}", node(version, way), 7)
      for version in ([18, 20, 22, 24, 25, 26] if IS_LONG else [""])
      for way in ("interpreted", "optimised", "deoptimised")),
    case("node-dump", node("", *LOGGING, "optimised"), 7, "--only-dumps"),
    *(case(f"java{version}-{name}", java(version, *arguments), 7)
      for version in ([8, 11, 17, 21, 23, 25, 26] if IS_LONG else [DEBIANS])
      for name, arguments in (("unloading", (*APART, *UNLOADING)), ("sweeping", SWEEPING),
                              ("inlined", (*EVERY_POSITION, *UNLOADING)))),
    case("java-agent", java(DEBIANS, *APART, *UNLOADING), 7, "--only-dumps"),
    *(case(f"python{version}-{way}", python(version, way), 16)
      for version in (["3.9", "", "3.12", "3.15"] if IS_LONG else [""])
      for way in ("churn", "churn_slowly")),
    case("php", lambda lab: [program("php"), SOURCES / "churn.php"], 7),
    *(case(f"ruby{version}", ruby(version), 7)
      for version in (["", "3.2", "3.3", "3.4", "4.0"] if IS_LONG else [""])),
    *(case(f"dotnet{version}-{way}", dotnet(version, way), 3)
      for version in ([8, 9, 10] if IS_LONG else [10]) for way in CHURNS),
    case("dotnet-dump", dotnet(10, "dynamic"), 3, "--only-dumps"),
    *(case(f"erlang-{version}-{way}",
           lambda lab, version=version, way=way: beam.command(lab, version, "churn", way), 7)
      for version in (["system", "erlang27", "erlang29"] if IS_LONG else ["system"])
      for way in ("modules", "reloads")),
    *(case(f"testjit-{mode}", lambda lab, mode=mode: [BUILT / "testjit", mode], 16)
      for mode in ("buffered", "map")),
]


@pytest.mark.optimised
@pytest.mark.exhaustive("^(?!(node-interpreted|node-optimised|php|ruby|erlang-system-modules|"
                        "dotnet10-(dynamic|loaded))-100$)")
@pytest.mark.parametrize("stall", [30, 100, 500])
@pytest.mark.parametrize("command, generations, options", CASES)
def test_lateness_gives_no_wrong_name(lab, command, generations, options, stall):
    workload = lab.start(*command(lab))
    recording = lab.attach(workload.pid, "-F", 3999, *options)
    for _ in range(LENGTH // (stall + AWAKE) + 1):
        workload.work(AWAKE)
        os.kill(recording.pid, signal.SIGSTOP)
        workload.work(stall)
        os.kill(recording.pid, signal.SIGCONT)
    # The last samples show that names come back, so they are taken once jitprof has caught up.
    await_true(lambda: is_asleep(recording.pid))
    workload.work(5 * AWAKE)
    profile = recording.stop()
    total, named, wrong = 0, 0, []
    for frames, count in profile.stacks:
        numbers = [int(number) % generations for number in re.findall(WITNESS, ";".join(frames))]
        total += count * bool(numbers)
        named += count * (len(numbers) > 1)
        wrong += [frames] * count * (len(set(numbers)) > 1)
    print(f"{total} samples: {named} with names to compare, {len(wrong)} wrong")
    check_right(len(wrong), total, evidence=wrong[:3])
    assert total > 100 and named > 0 and "cannot read" not in profile.messages
