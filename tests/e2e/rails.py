"""Debian's Rails under Puma, on loopback."""

import shutil
import subprocess

from harness import SOURCES, program, read_until


def start_rails(lab, *options):
    """Gives Puma's pid and its port."""
    shutil.copy(SOURCES / "services/planted.ru", lab.folder / "config.ru")
    puma = lab.spawn(program("puma"), "--quiet", "--bind=tcp://127.0.0.1:0", "--threads=4:4",
                     *options, env={"RAILS_ENV": "production"}, stderr=subprocess.STDOUT)
    read_until(puma.stdout.fileno(), "Listening on http://127.0.0.1:")
    return puma.pid, int(read_until(puma.stdout.fileno(), "\n"))
