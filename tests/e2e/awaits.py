"""Judging --async by what a program has measured of its own waits."""

import pytest


def measure_backends(lab, workload, milliseconds, slow, fast, *options, rate=99):
    """The workload serves for that long, and prints the milliseconds spent in its two backends.
    Returns the slow one's share by the profile, its true share, and the ratio of the totals."""
    recording = lab.attach(workload.pid, "--async", "-F", rate, *options)
    workload.request(milliseconds)
    spent = [float(word) for word in workload.expect("\n").split()]
    profile = recording.stop()
    counts = [profile.count(pattern) for pattern in (slow, fast)]
    assert sum(counts), profile
    return counts[0] / sum(counts), spent[0] / sum(spent), sum(counts) * 1000 / rate / sum(spent)


def check_backends(*arguments, **options):
    share, true_share, total = measure_backends(*arguments, **options)
    print(f"share {share:.3f}, truly {true_share:.3f}; total {total:.3f} of the true one")
    assert share == pytest.approx(true_share, abs=0.05) and total == pytest.approx(1, abs=0.1)
    assert true_share == pytest.approx(0.7, abs=0.05)
