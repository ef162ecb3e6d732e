"""What needs no arm64 kernel: arm64's programs run here one at a time, under qemu-user."""

import re
import subprocess

import pytest

from dumps import Dump
from guest import BUILD
from harness import ROOT, program, run
from test_without_tables import shares_of_rules

RUNTIMES = BUILD / "guest/runtimes"
LIBC = RUNTIMES / "lib/aarch64-linux-gnu/libc.so.6"
LIBJVM = RUNTIMES / "usr/lib/jvm/default-java/lib/server/libjvm.so"
SQLITE = RUNTIMES / "usr/lib/aarch64-linux-gnu/libsqlite3.so.0"
STORED = ROOT / "tests/e2e/stored-0.1.0"
X86_64, AARCH64 = 62, 183


def emulate(name, *arguments):
    libraries = [BUILD / f"root/{folder}/aarch64-linux-gnu" for folder in ("lib", "usr/lib")]
    return subprocess.run([program("qemu-aarch64"), libraries[0] / "ld-linux-aarch64.so.1",
                           "--library-path", ":".join(map(str, libraries)), BUILD / name,
                           *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("path", [LIBC, LIBJVM, BUILD / "workloads/native-signed"],
                         ids=lambda path: path.name)
def test_every_row_agrees_with_libdw(path):
    result = emulate("compare_cfi", path)
    summary = re.fullmatch(r"(\d+) rows, 0 differ\n", result.stdout)
    print(result.stdout[-100:])
    assert summary and int(summary[1]) > 100, result.stderr + result.stdout[-500:]


@pytest.mark.parametrize("symbols", ["named", "stripped"])
def test_inferred_rules_agree_with_the_compilers(symbols):
    output = emulate("compare_inference", symbols, "7", SQLITE).stdout
    right, wrong = shares_of_rules(output)
    # Rules by the frame pointer, which are common here, cannot be judged.
    assert right >= 0.9 and wrong <= 0.003


@pytest.mark.parametrize("machine", [X86_64, AARCH64])
def test_either_machine_reads_eithers_dump(tmp_path, machine):
    dump = Dump(machine=machine).load(1, 0x1000, 8, b"f\xc3\xa9").move(2, 0x1000, 0x2000, 8)
    path = dump.save(tmp_path / "jit-7.dump")
    for arguments, expected in ((["dump", path], f"elf_mach={machine}"),
                                (["lookup", path, "0x2004"], "fé\n")):
        here = run(*arguments).stdout
        assert emulate("jitprof", *arguments).stdout == here and expected in here


def test_either_machine_reads_what_the_other_stored(tmp_path):
    folded = run("report", "-o", "-", STORED / "windows").stdout
    emulate("jitprof", "report", "-o", tmp_path / "merged.pb.gz", STORED / "windows")
    assert run("report", "-o", "-", tmp_path / "merged.pb.gz").stdout == folded != ""


def test_the_package_is_for_arm64():
    package = max(BUILD.glob("jitprof_*_arm64.deb"), key=lambda path: path.stat().st_mtime)
    fields = subprocess.check_output(["dpkg-deb", "--field", package], text=True)
    assert "Architecture: arm64" in fields and re.search("Depends: .*libbpf1.*libc6", fields)
