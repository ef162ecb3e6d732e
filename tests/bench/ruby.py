"""The Ruby reader, beside rbspy. Needs `tests/install-runtimes --rubies`."""

import contextlib
import os
import re
import time
from collections import Counter
from collections.abc import Iterator

from harness import Lab, Profile, program
from peers import RbSpy
from rails import copy_site, start_rails
from sites import compare_cost, compare_shares, under_load
from tools import BENCH, Jitprof, fresh_lab


@contextlib.contextmanager
def busy_puma(lab: Lab) -> Iterator[int]:
    pid, port = start_rails(lab)
    with under_load(port, "/orders", "/orders/7"):
        yield pid


def leaves(profile: Profile, call: str) -> Counter:
    """Samples by their innermost method that is written in Ruby, its file, and not its class."""
    found = Counter()
    for frames, count in profile.stacks:
        if calls := [match for frame in frames if (match := re.fullmatch(call, frame))]:
            # rbspy has no path for what a rackup file defines.
            path = calls[-1]["path"].replace("unknown", "config.ru")
            found[f"{calls[-1]['name']} {os.path.basename(path)}"] += count
    return found


def rails_shares() -> None:
    with fresh_lab() as lab:
        copy_site(lab)
        site = lab.start(program("ruby"), BENCH / "rails_alone.rb", env={"RAILS_ENV": "production"})
        jitprof, peer = Jitprof(lab, site.pid), RbSpy(lab, site.pid, 47)
        time.sleep(90)
        peer.stop()
        jitprof.stop()
        profile, theirs = jitprof.profile(), peer.profile()
    ours = leaves(profile, r"(.* in )?([\w:]+[#.])?(?P<name>\S+) (?P<path>\S+)_\[j\]")
    compare_shares(profile, ours, leaves(theirs, r"(.* in )?(?P<name>\S+) - (?P<path>\S+):\d+"))


def rails_cost() -> None:
    for flags in ([], ["--nonblocking"]):
        with fresh_lab() as lab, busy_puma(lab) as puma:
            compare_cost(" ".join(["Rails", *flags]), lab, puma, 30,
                         lambda frequency: RbSpy(lab, puma, frequency, flags))


TABLES = [
    (("CPU", "jitprof", "rbspy", "Times less"), [rails_cost]),
    (("Innermost method", "jitprof", "rbspy", "Standard errors apart"), [rails_shares]),
]
