"""Java that HotSpot does not run. A shell stands in, with what each is recognised by."""

import os
import shutil
import subprocess

from harness import BUILT, files_in_tmp, program, run


def tell(lab, *shell):
    """What jitprof says at attach, at launch and in doctor."""
    command = [*shell, "-c", "echo ready; read n; while [ $n -gt 0 ]; do n=$((n - 1)); done"]
    process = lab.start(*command)
    recording = lab.attach(process.pid)
    recording.expect(f"process {process.pid}: ")
    said = (recording.stop().messages, lab.launch(*command, feed="200000\n").messages,
            run("doctor", "-p", process.pid).stdout)
    assert not files_in_tmp(process.pid)
    assert not any("HotSpot" in text or "switch" in text for text in said), said
    return said


def test_openj9_is_not_taken_for_hotspot(lab):
    libraries = [shutil.copy(BUILT / "first.so", lab.folder / name)
                 for name in ("libjvm.so", "libj9vm29.so")]
    preload = "LD_PRELOAD=" + os.pathsep.join(map(str, libraries))
    for text in tell(lab, "env", preload, "sh"):
        assert text.count("-XX:+PerfTool") == 1 and "OpenJ9" in text


def test_a_native_image_is_called_one(lab):
    (lab.folder / "heap").write_text("objects")
    subprocess.run([program("objcopy"), "--add-section", ".svm_heap=heap", "--set-section-flags",
                    ".svm_heap=alloc,contents", program("sh"), "app"],
                   cwd=lab.folder, check=True)
    said = tell(lab, "./app")
    assert [text.count("GraalVM native image") for text in said] == [1, 1, 1]
    assert "PROBLEM" not in said[2]
