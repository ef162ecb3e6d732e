"""Debian's Rails under Puma, on loopback."""

import shutil
import subprocess

from harness import SOURCES, program, read_until


def copy_site(lab):
    shutil.copy(SOURCES / "services/planted.ru", lab.folder / "config.ru")


def start_rails(lab):
    """Gives Puma's pid and its port."""
    copy_site(lab)
    puma = lab.spawn(program("puma"), "--quiet", "--bind=tcp://127.0.0.1:0", "--threads=4:4",
                     env={"RAILS_ENV": "production"}, stderr=subprocess.STDOUT)
    read_until(puma.stdout.fileno(), "Listening on http://127.0.0.1:")
    return puma.pid, int(read_until(puma.stdout.fileno(), "\n"))
