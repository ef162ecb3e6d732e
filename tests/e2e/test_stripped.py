"""Names for files that have no symbol table."""

import lzma
import re
import struct
import subprocess

import pytest

from harness import SHARED_SOURCES, SOURCES, go, line_of, program


def leave_pointers_to_the_loader(path):
    """As lld does: what a relative relocation will fill in is zero in the file."""
    data = bytearray(path.read_bytes())
    listing = subprocess.check_output([program("readelf"), "-rlW", path], text=True)
    segments = [[int(field, 16) for field in fields]
                for fields in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", listing)]
    places = [int(place, 16) for place in re.findall(r"^(\w+) .*_RELATIVE", listing, re.M)]
    assert places
    for place in places:
        for offset, address, size in segments:
            if address <= place < address + size:
                struct.pack_into("<Q", data, offset + place - address, 0)
    path.write_bytes(data)


@pytest.mark.parametrize("flags", ["", "-buildmode=pie -linkmode=external"], ids=["plain", "pie"])
def test_go_is_named_from_its_own_table(lab, flags):
    go("build", f"-ldflags=-s -w {flags}", SOURCES / "inlining.go", folder=lab.folder)
    if flags:
        leave_pointers_to_the_loader(lab.folder / "inlining")
    profile = lab.launch("./inlining", options=["--lines"])
    chain = "".join(rf"main\.{name} \(inlining\.go:{line_of('inlining.go', text)}\);"
                    for name, text in (("main", "the call's"), ("leaf", "the loop's"),
                                       ("step", "the inlined call's"), ("mix", "the leaf's")))
    root = r"^;inlining;runtime\.goexit [^;]*;runtime\.main \(proc\.go:\d+\);"
    assert profile.share(root + chain, among=r"main\.mix") >= 0.995
    assert profile.count(r";\[inlining\]") <= 0.02 * profile.total
    assert profile.whole(among=r"main\.leaf") >= 0.995


def test_c_that_go_calls_has_its_goroutines_callers(lab):
    go("build", SOURCES / "calls-c.go", folder=lab.folder)
    check_callers_of_c(lab.launch("./calls-c"))


def check_callers_of_c(profile, root=r"runtime\.goexit"):
    calls = r"main\.repeat;main\.{0};main\._Cfunc_enter[^;]*;runtime\.cgocall;"
    calls += r"runtime\.asmcgocall;"
    chains = [r"runtime\.main;main\.main;" + calls.format("first"),
              r"main\.main\.[^;]*;" + calls.format("second")]
    shares = [profile.share(f"^;calls-c[^;]*;{root};{chain}", among=";crunch;") for chain in chains]
    assert min(shares) > 0 and sum(shares) >= 0.95


def with_mini_debug_info(folder, pack):
    """Only `leaf` is in .dynsym, and all but it are in .gnu_debugdata."""
    (folder / "main.c").write_text("""
        #include "control.h"
        OPAQUE void leaf(void) { spin(1000000); }
        static OPAQUE void middle(void) { leaf(); KEEP_FRAME(); }
        int main(void) { for (struct control c = { 0 }; keep_going(&c);) middle(); }""")
    for command in (f"cc -O1 -I{SHARED_SOURCES} -Wl,--export-dynamic-symbol=leaf -o full main.c",
                    "objcopy --only-keep-debug --strip-symbol=leaf full symbols"):
        subprocess.run(command.split(), cwd=folder, check=True)
    (folder / "packed").write_bytes(pack((folder / "symbols").read_bytes()))
    subprocess.run("objcopy --strip-all --add-section .gnu_debugdata=packed full mini".split(),
                   cwd=folder, check=True)
    return folder / "mini"


def test_mini_debug_info_adds_to_the_exported_symbols(lab):
    profile = lab.profile(lab.start(with_mini_debug_info(lab.folder, lzma.compress)), 200)
    assert profile.share("^;mini;_start;.*;main;middle;leaf;") > 0.95


@pytest.mark.parametrize("pack", [lambda data: lzma.compress(data + bytes(64 << 20), preset=0),
                                  lambda data: lzma.compress(data)[:-40]], ids=["huge", "cut"])
def test_bad_mini_debug_info_is_reported(lab, pack):
    profile = lab.profile(lab.start(with_mini_debug_info(lab.folder, pack)), 200)
    assert profile.share(r";\[mini\];\[mini\];leaf;") > 0.95
    assert profile.messages.count("mini gets no names from its .gnu_debugdata") == 1
