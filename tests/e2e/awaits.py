"""Judging --async by what a program has measured of its own waits."""

import pytest

# The load outlasts the recording, since a look after its end would stand for the time before.
SPARE_MILLISECONDS = 1500


def measure_backends(lab, workload, milliseconds, slow, fast, *options, rate=99):
    """The workload serves for as long as it is asked, and prints its time in two backends.
    Returns the slow one's share by the profile, its true share, and the ratio of the totals."""
    served = milliseconds + SPARE_MILLISECONDS
    workload.request(served)
    profile = lab.attach(workload.pid, "--async", "-F", rate, "-d", milliseconds / 1000,
                         *options).wait()
    spent = [float(word) * milliseconds / served for word in workload.expect("\n").split()]
    counts = [profile.count(pattern) for pattern in (slow, fast)]
    assert sum(counts), profile
    return counts[0] / sum(counts), spent[0] / sum(spent), sum(counts) * 1000 / rate / sum(spent)


def check_backends(*arguments, **options):
    share, true_share, total = measure_backends(*arguments, **options)
    print(f"share {share:.3f}, truly {true_share:.3f}; total {total:.3f} of the true one")
    assert share == pytest.approx(true_share, abs=0.05) and total == pytest.approx(1, abs=0.1)
    assert true_share == pytest.approx(0.7, abs=0.05)
