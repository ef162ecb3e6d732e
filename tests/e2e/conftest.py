import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import Lab, lack


@pytest.fixture
def folder():
    """Unlike tmp_path, one that an unprivileged process can reach."""
    path = Path(tempfile.mkdtemp(prefix="jitprof-test-"))
    path.chmod(0o777)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def lab(folder):
    if os.geteuid() != 0:
        lack("root")
    lab = Lab(folder)
    yield lab
    lab.close()
