"""A second try must never hide a crash or a wrong name."""

import os
import subprocess
import sys

import pytest

from harness import PATIENCE, ROOT

# Each is what a test does at its first try only.
FIRST_TRIES = {
    "few_samples": "assert 1 == 1 and 3 >= 100",
    "share_off": "assert 0.5 == pytest.approx(0.7, abs=0.03)",
    "stale_name": "assert Profile('a;stale 1\\n').count('stale') == 0",
    "enough_but_stale": "assert 300 >= 100 and not 'stale'",
    "wrong_name": "check_right(wrong=1, total=10)",
    "bad_status": "assert lab.spawn('false').wait() == 0",
    "crash": "lab.spawn('sh', '-c', 'ulimit -c 0; kill -SEGV $$').wait(); assert 3 >= 100",
    "sanitizer": "lab.spawn('sh', '-c', 'echo ERROR: LeakSanitizer: 8 bytes >&2', "
                 "stderr=subprocess.PIPE).wait(); assert 3 >= 100",
}
TEST = """
@pytest.mark.best_of_three
def test_{0}(lab):
    if "{0}" not in tried:
        tried.add("{0}")
        {1}
"""


@pytest.mark.optimised
def test_only_amounts_get_a_second_try(lab):
    (lab.folder / "test_inner.py").write_text(
        "import subprocess\nimport pytest\nfrom harness import *\ntried = set()\n" +
        "".join(TEST.format(*case) for case in FIRST_TRIES.items()))
    command = [sys.executable, "-B", "-m", "pytest", "-p", "conftest", "-rp", "--tb=short"]
    environment = {**os.environ, "PYTHONPATH": f"{ROOT}/tests:{ROOT}/tests/e2e"}
    lines = subprocess.run(command, cwd=lab.folder, text=True, stdout=subprocess.PIPE,
                           timeout=PATIENCE, env=environment).stdout
    passed = {name for name in FIRST_TRIES if f"PASSED test_inner.py::test_{name}\n" in lines}
    assert passed == {"few_samples", "share_off"} and " 6 failed, 2 passed" in lines, lines
