"""Judging the waits of the Shop workloads, which the JVM and Ruby each have in their language."""

import re
from collections import Counter

from harness import check_right
from pprof import Pprof


def record_waits(lab, workload, seconds, *options):
    lab.attach(workload.pid, "--wall", "-F", 199, "-d", seconds, "-o", "out.pb.gz", *options).wait()
    return Pprof((lab.folder / "out.pb.gz").read_bytes())


def tally(profile, function, label):
    """That label's values in the samples that have the function, without any path."""
    values = Counter()
    for labels, names, count in profile.samples:
        if any(re.fullmatch(rf"{function}( .*)?", name) for name in names):
            values[labels.get(label, "").split(" ")[0]] += count
    assert values.total() >= 50, (function, values)
    return values


def check_reason(profile, function, reason):
    reasons = tally(profile, function, "reason")
    assert reasons[reason] >= 0.9 * reasons.total(), (function, reasons)


def check_holder(profile, waiter, holder, also_inside=""):
    """`also_inside` matches the other functions that really run with the lock."""
    holders = tally(profile, waiter, "holder")
    print(f"{waiter}: {holders[holder] / holders.total():.1%} held in {holder}; {dict(holders)}")
    wrong = sum(count for name, count in holders.items()
                if name not in ("", holder) and not re.fullmatch(also_inside, name))
    check_right(wrong, holders.total(), 0, holders)
    assert holders[holder] >= 0.9 * holders.total(), holders
