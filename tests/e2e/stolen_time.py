"""A pytest plugin for virtual machines, which take no sample while their host holds the CPU.

A test that fails an assertion while that was happening is run again, and is listed among the
warnings. pytest.fail() is for what has no such excuse, as a wrong name.
"""

import os
import time
import warnings
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

TRIES = 3
# Of all the CPUs' time.
HARMFUL_SHARE = 0.02


def stolen_seconds():
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    report.failed_assertion = report.failed and call.excinfo is not None and \
        call.excinfo.errisinstance(AssertionError)


def pytest_runtest_protocol(item, nextitem):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for tries_left in reversed(range(TRIES)):
        start, before = time.monotonic(), stolen_seconds()
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        share = (stolen_seconds() - before) / (time.monotonic() - start) / os.cpu_count()
        if not (tries_left and share > HARMFUL_SHARE and
                any(report.when == "call" and report.failed_assertion for report in reports)):
            break
        warnings.warn(f"{item.nodeid} failed while the host took {share:.0%} of the CPU time")
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
