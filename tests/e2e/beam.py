"""Building Erlang's workloads, and what the stacks of chains.erl must be on any machine."""

import re
import shutil
from collections import Counter
from pathlib import Path

from harness import BUILT, SOURCES, check_right, compile_once, program, runtime

# Schedulers that spin while they wait would take most of the samples.
FLAGS = "+sbwt none +sbwtdcpu none +sbwtdio none -noshell".split()
TRUNK = "'-serve_lines/1-fun-0-'/1 work/2 turn/2 "
# For each chain, the innermost function and all that calls it.
CHAINS = {
    "loop": "loop/0 middle/0 leaf/2",
    "compare": "compare/0( pairs/2)+ same/3",
    "builtin": "builtin/0 hash/2",
    "garbage": "garbage/0 grow/2",
    "nif": "nif/0 spin_here/1",
    "dirty_nif": "dirty_nif/0 spin_dirty/1",
    "stale": "stale/0 alternate/1 unfilled/2",
    "closure": "closure/0 apply_all/3",
    "exception": "exception/0 attempts/1 attempt/1 fail/1",
    "deep": "deep/0( down/1 across/1){450} down/1 middle/0 leaf/2",
    "large_heap": "large_heap/0 grow/2",
}
BRIEF = [name for name in CHAINS if name not in ("deep", "large_heap")]
CALLS = {
    "'-serve_lines/1-fun-0-'/1": "'-main/1-fun-0-'/1 work/1 work/2",
    "work/1": "'-work/1-lc$^0/1-0-'/1",
    "'-work/1-lc$^0/1-0-'/1": "'-work/1-lc$^0/1-0-'/1",
    "work/2": "turn/2",
    "turn/2": " ".join(f"{name}/0" for name in CHAINS),
    "loop/0": "middle/0",
    "middle/0": "leaf/2",
    "deep/0": "down/1",
    "down/1": "across/1 middle/0",
    "across/1": "down/1",
    "compare/0": "pairs/2",
    "pairs/2": "pairs/2 same/3",
    "builtin/0": "hash/2",
    "garbage/0": "grow/2",
    "large_heap/0": "grow/2",
    "nif/0": "spin_here/1",
    "dirty_nif/0": "spin_dirty/1",
    "stale/0": "alternate/1",
    "alternate/1": "sink/1 unfilled/2",
    "sink/1": "sink/1",
    "unfilled/2": "id/1",
    "closure/0": "id/1 apply_all/3",
    "apply_all/3": "'-closure/0-fun-0-'/2",
    "exception/0": "attempts/1",
    "attempts/1": "attempt/1",
    "attempt/1": "fail/1",
    "main/1": "serve/1 serve_lines/1",
    "serve_lines/1": "await/1",
}


def erl_of(version):
    """Debian's, or that in a folder that tests/install-runtimes makes."""
    return Path(program("erl")) if version == "system" else runtime(f"{version}/bin/erl")


def build(folder, erl, *options):
    sources = [SOURCES / name for name in ("chains.erl", "churn.erl")]
    compile_once(folder, erl.with_name("erlc"), *options, *sources)
    shutil.copy(BUILT / "chains-nif.so", folder)


def command(lab, version, module, *arguments, flags=()):
    erl = erl_of(version)
    build(lab.folder, erl)
    return [erl, *FLAGS, *flags, "-s", module, "main", *arguments]


def without_script(erl):
    """The program that the script `erl` runs, and the environment that it gives it."""
    [binaries] = erl.resolve().parents[1].glob("erts-*/bin")
    return binaries / "erlexec", {"ROOTDIR": binaries.parents[1], "BINDIR": binaries, "EMU": "beam",
                                  "PROGNAME": "erl"}


def changed_emulator(folder, version, change):
    """Copies an emulator and changes its file. Returns what without_script() does."""
    erl, copy = erl_of(version), folder / "bin"
    erlexec, env = without_script(erl)
    build(folder, erl)
    copy.mkdir(exist_ok=True)
    for name in "beam.smp", "erlexec", "erl_child_setup", "inet_gethost":
        shutil.copy(erlexec.with_name(name), copy)
    change(copy / "beam.smp")
    return copy / "erlexec", {**env, "BINDIR": copy, "LD_LIBRARY_PATH": erl.parents[1] / "lib"}


def make_later(path):
    """A change after which the emulator is not read."""
    path.write_bytes(re.sub(rb"Erlang/OTP \d\d%s", b"Erlang/OTP 99%s", path.read_bytes()))


def own_calls(frames):
    return [match[1] for frame in frames if (match := re.match(r"chains:(\S+?)(_\[j\]| )", frame))]


def check_chains(profile, names):
    """No stack has an edge that the program cannot make, and each chain is exact."""
    wrong, exact, seen = Counter(), Counter(), Counter()
    for frames, count in profile.stacks:
        calls = own_calls(frames)
        for caller, callee in zip(calls, calls[1:]):
            wrong[caller, callee] += count * (callee not in CALLS.get(caller, "").split())
        for name in names:
            if calls and CHAINS[name].endswith(" " + calls[-1]):
                seen[name] += count
                exact[name] += count * bool(re.fullmatch(
                    TRUNK + CHAINS[name], " ".join(calls)) and frames[1].startswith("chains:"))
    print(f"{profile.total} samples:", *(f"{name} {exact[name]}/{seen[name]}" for name in names))
    check_right(wrong.total(), profile.total, 0, +wrong)
    assert min(exact[name] for name in names) >= 20, profile
    assert exact.total() >= 0.995 * seen.total(), profile
