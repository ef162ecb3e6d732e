"""Names for native and kernel code."""

import re
import shutil
import subprocess

import pytest

from harness import BUILT, program

NATIVE = BUILT / "native"
CHAIN = ";main;plain;middle;leaf;"


def test_a_target_with_no_jit_data_is_profiled_natively(lab):
    profile = lab.profile(lab.start(NATIVE, "plain"), 500)
    assert profile.share("^;native;_start;.*" + CHAIN) > 0.95
    assert "no jitdump or perf map" in profile.messages


def test_cxx_and_rust_are_demangled(lab):
    profile = lab.profile(lab.start(NATIVE, "mangled"), 300)
    assert profile.share(";outer::Inner<int>::spin;alloc::vec::grow;crate::module::work;") > 0.95


def test_the_vdso_is_named_and_unwound(lab):
    profile = lab.profile(lab.start(NATIVE, "in_vdso"), 500)
    assert profile.share(r";main;in_vdso;clock_gettime;(clock_gettime|\[vdso\]);") > 0.5
    assert profile.whole() > 0.995


def test_kernel_frames_follow_the_user_stack(lab):
    profile = lab.profile(lab.start(NATIVE, "in_kernel"), 500)
    assert profile.share(r";main;in_kernel;getrandom;([^;]+_\[k\];)*do_syscall_64_\[k\];") > 0.9


def test_later_threads_are_sampled_and_can_be_kept_apart(lab):
    native = lab.start(NATIVE, "threads")
    assert lab.profile(native, 500).share("^;native;[^/]+;worker;middle;leaf;") > 0.9
    profile = lab.profile(native, 500, "--threads")
    assert profile.share(r"^;native;worker/\d+;.*;worker;middle;leaf;") > 0.9
    assert len({frames[1] for frames, _ in profile.stacks}) > 2


def test_a_process_outlives_its_main_thread(lab):
    profile = lab.profile(lab.start(NATIVE, "orphaned"), 300)
    assert profile.share(";survivor;middle;leaf;") > 0.95


def test_libraries_that_take_turns_at_one_address(lab):
    native = lab.start(NATIVE, "plugins", BUILT / "first.so", BUILT / "second.so")
    profile = lab.profile(native, 1000)
    assert profile.share(";plugin_entry;first_work;", among=";with_first;") > 0.9
    assert profile.share(";plugin_entry;second_work;", among=";with_second;") > 0.9
    assert profile.count("with_first.*second_work|with_second.*first_work") == 0


def test_exec_starts_afresh(lab):
    native = lab.start(NATIVE, "replaced", BUILT / "testjit")
    recording = lab.attach(native.pid)
    native.work(300)
    native.expect("ready\n")
    native.work(300)
    profile = recording.stop()
    assert profile.share(";middle;leaf;", among="^;native;") > 0.9
    assert profile.share(r";enter_\d+;gen_\d+_\[j\];", among="^;testjit;") > 0.8
    assert profile.count("^;testjit;.*;leaf;|^;native;.*marker") == 0


def test_a_deleted_and_replaced_binary_keeps_its_names(lab):
    path = shutil.copy(NATIVE, lab.folder)
    native = lab.start(path, "plain")
    (lab.folder / "native").unlink()
    shutil.copy(BUILT / "testjit", path)
    assert lab.profile(native, 300).share(CHAIN) > 0.95


def split_debug_file(folder, *options):
    objcopy = program("objcopy")
    subprocess.run([objcopy, "--only-keep-debug", NATIVE, folder / "native.debug"], check=True)
    subprocess.run([objcopy, "--strip-all", *options, NATIVE, "native"], cwd=folder, check=True)
    return folder / "native"


def test_a_stripped_binary_is_named_for_its_file(lab):
    profile = lab.profile(lab.start(split_debug_file(lab.folder), "plain"), 300)
    assert profile.share(r"(;\[native\]){4};$") > 0.95
    assert float(re.search(r"([\d.]+)% of frames unnamed", profile.messages)[1]) > 50


@pytest.mark.parametrize("options", [[], ["--remove-section=.note.gnu.build-id"]])
def test_a_debug_file_is_found_by_its_link_only_if_it_matches(lab, options):
    path = split_debug_file(lab.folder, "--add-gnu-debuglink=native.debug", *options)
    native = lab.start(path, "plain")
    assert lab.profile(native, 300).share(CHAIN) > 0.95
    shutil.copy(BUILT / "testjit", lab.folder / "native.debug")
    assert lab.profile(native, 300).share(r"(;\[native\]){4};$") > 0.95


def test_a_debug_file_is_found_by_build_id(lab):
    path = split_debug_file(lab.folder)
    notes = subprocess.check_output([program("readelf"), "-n", path], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    place = lab.folder / "lib/debug/.build-id" / build_id[:2]
    place.mkdir(parents=True)
    (lab.folder / "native.debug").rename(place / f"{build_id[2:]}.debug")
    # Only the target sees this /usr/lib/debug.
    script = "mount -t overlay -o lowerdir=lib:/usr/lib overlay /usr/lib && exec ./native plain"
    native = lab.start("unshare", "--mount", "sh", "-c", script)
    assert lab.profile(native, 300).share(CHAIN) > 0.95
