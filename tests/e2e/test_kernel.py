"""What the kernel lets BPF read, and when the reader gets to see it."""

from harness import SOURCES, program
from jvm import compile_java


def test_a_waiting_jvm_thread_is_read_before_its_class_is_unloaded(lab):
    compile_java(lab.folder, SOURCES / "waiting/Unloading.java")
    jvm = lab.start(program("java"), "-Xmx64m", "-XX:+UseSerialGC", "Unloading")
    profile = lab.profile(jvm, 50, "--off-cpu", "-F", 199)
    assert profile.share(r";Unloading\$Job\.run_", among="JavaMain.*Unsafe_Park") > 0.7
