"""jitprof dump and jitprof lookup, which need no root."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from dumps import Dump
from harness import JITPROF, NOBODY, PATIENCE, assert_refused, read_until, run


@pytest.mark.parametrize("order", "<>")
def test_every_record_as_json(folder, order):
    dump = Dump(order).debug_info(10, 0x1000, [(0x1040, 3, b"a.js"), (0x1044, 4, b"\xff")])
    dump.unwinding_info(11).load(12, 0x1000, 5, b'f"\n\xff').move(13, 0x1000, 0x2000, 5)
    result = run("dump", dump.record(99, 14, b"abc").record(3, 15).save(folder / "d"), "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        dict(type="header", magic=0x4A695444, version=1, total_size=40, elf_mach=62, pid=7,
             timestamp=5, flags=0),
        dict(type="debug_info", id=2, total_size=71, timestamp=10, code_addr="0x1000", nr_entry=2,
             entries=[dict(code_addr="0x1040", line=3, discrim=0, name="a.js"),
                      dict(code_addr="0x1044", line=4, discrim=0, name="a.js")]),
        dict(type="unwinding_info", id=4, total_size=60, timestamp=11, unwind_data_size=20,
             eh_frame_hdr_size=20, mapped_size=0),
        dict(type="load", id=0, total_size=66, timestamp=12, pid=7, tid=8, vma="0x1000",
             code_addr="0x1000", code_size=5, code_index=1, name='f"\n\ufffd'),
        dict(type="move", id=1, total_size=64, timestamp=13, pid=7, tid=8, vma="0x2000",
             old_code_addr="0x1000", new_code_addr="0x2000", code_size=5, code_index=1),
        dict(type="unknown", id=99, total_size=19, timestamp=14),
        dict(type="close", id=3, total_size=16, timestamp=15),
    ]


def test_names_cannot_control_the_terminal(folder):
    path = Dump().load(1, 0x1000, 5, b"a\x1b[2Jb\nc").save(folder / "d")
    assert run("dump", path).stdout.endswith("code_index=1 name=a [2Jb c\n")
    assert run("lookup", path, "1000").stdout == "a [2Jb c\n"


def test_monos_header_is_accepted(folder):
    path = Dump(version=2, header_size=8).load(1, 0x1000, 5, b"f").save(folder / "d")
    assert run("lookup", path, "0x1004").stdout == "f\n"


def test_a_cut_record_is_reported_and_the_rest_is_kept(folder):
    dump = Dump().load(1, 0x1000, 5, b"whole").load(2, 0x2000, 100, b"cut")
    dump.data = dump.data[:-10]
    result = run("dump", dump.save(folder / "d"))
    assert result.returncode == 0
    assert "name=whole" in result.stdout and "name=cut" not in result.stdout
    assert "at offset 107, is cut at 150 of 160 bytes" in result.stderr


@pytest.mark.parametrize("address, time, name", [
    ("0x1000", [], "second"), ("100f", [199], "first"), ("0x1000", [200], "second"),
    ("0x1000", [1], "first"), ("0x1010", [], None), ("0x3000", [299], "mover"),
    ("0x3000", [300], None), ("0X4000", [], "mover"),
])
def test_lookup_by_address_and_time(folder, address, time, name):
    dump = Dump().load(100, 0x1000, 16, b"first").load(200, 0x1000, 16, b"second", 2)
    dump.load(250, 0x3000, 8, b"mover", 3).move(300, 0x3000, 0x4000, 8, 3)
    result = run("lookup", dump.save(folder / "d"), address, *time)
    assert (result.returncode, result.stdout) == ((0, name + "\n") if name else (1, ""))


@pytest.mark.parametrize("text", [
    "1000 10 old\n1000 10 a b\n", "0x1000 0x10 a b\n", "\ufeff1000 10 a b\r\n\r\n",
    "\n\n  1000\t10  a b \n", "1000 10 a b", "2000 10 other\r1000 10 a b\r",
])
def test_maps_as_people_save_them(folder, text):
    (folder / "m").write_bytes(text.encode())
    result = run("lookup", folder / "m", "1008")
    assert (result.stdout, result.stderr) == ("a b\n", "")


def test_bad_map_lines_are_counted_and_skipped(folder):
    lines = ["1000 10 good", "half a name", "fffffffffffffffe 10 wraps", "2000 10 " + "x" * 200000]
    (folder / "m").write_text("\n".join(lines + ["3000 10 last\n"]))
    result = run("lookup", folder / "m", "3000")
    assert result.stdout == "last\n"
    assert "skipped 3 lines" in result.stderr and "first at line 2" in result.stderr


@pytest.mark.parametrize("command", [["dump"], ["lookup", "1000"]])
@pytest.mark.parametrize("make, cause", [
    (lambda path: None, "No such file"),
    (os.mkfifo, "is a FIFO"),
    (os.mkdir, "is a directory"),
    (lambda path: path.symlink_to(Dump().save(path.with_name("real"))), "is a symbolic link"),
    (lambda path: Dump(magic=0x12345678).save(path), "wrong magic"),
    (lambda path: Dump(version=3).save(path), "unsupported jitdump version 3"),
])
def test_what_is_no_dump_is_refused(folder, command, make, cause):
    make(folder / "d")
    assert_refused(run(command[0], folder / "d", *command[1:]), 1, cause)


def test_a_dump_of_nothing_but_garbage_fails_with_the_offset(folder):
    dump = Dump()
    dump.data += bytes(16) + b"\xef\xbf\xbd" * 100
    result = run("dump", dump.save(folder / "d"))
    assert result.returncode == 1
    assert "skipped 316 bytes at offset 40" in result.stderr


def test_follow_sees_growth_and_replacement(folder):
    dump = Dump().load(1, 0x1000, 5, b"one")
    whole = dump.load(2, 0x1000, 5, b"two").data
    path = folder / "d"
    path.write_bytes(whole[:-20])
    with subprocess.Popen([JITPROF, "dump", "--follow", path], stdout=subprocess.PIPE) as follower:
        try:
            read_until(follower.stdout.fileno(), "name=one\n")
            with path.open("ab") as file:
                file.write(whole[-20:])
            read_until(follower.stdout.fileno(), "name=two\n")
            Dump().load(3, 0x1000, 5, b"three").save(folder / "new").rename(path)
            read_until(follower.stdout.fileno(), "name=three\n")
        finally:
            follower.send_signal(signal.SIGINT)
        assert follower.wait(PATIENCE) == 0


def test_an_ordinary_user_can_read_a_dump(lab):
    path = Dump().load(1, 0x1000, 5, b"f").save(lab.folder / "d")
    options = dict(executable=shutil.copy(JITPROF, lab.folder), user=NOBODY)
    assert run("lookup", path, "1000", **options).stdout == "f\n"
    assert "name=f" in run("dump", path, **options).stdout
