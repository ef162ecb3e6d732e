"""A pytest plugin that gives a test more tries if a busy machine may have spoilt its amounts.

Only an `assert` that compares amounts, with an inequality or pytest.approx(), has that excuse, and
only if the test is marked best_of_three or the host of a virtual machine was holding the CPU. Any
other failure is final. So is pytest.fail(), which the harness uses for a crash or a wrong name.
"""

import operator
import os
import time
import warnings
from numbers import Real
from pathlib import Path

import pytest
from _pytest.python_api import ApproxBase
from _pytest.runner import runtestprotocol

TRIES = 3
# Of all the CPUs' time.
HARMFUL_SHARE = 0.02
INEQUALITIES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
AMOUNT_IS_OFF = pytest.StashKey[bool]()


def stolen_seconds():
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def pytest_configure(config):
    config.addinivalue_line("markers", "best_of_three: its amounts need jitprof to run on time")


def pytest_assertrepr_compare(config, op, left, right):
    """pytest calls this for each comparison in a failed assertion, even for one that held."""
    if op in INEQUALITIES and isinstance(left, Real) and isinstance(right, Real):
        config.stash[AMOUNT_IS_OFF] = not INEQUALITIES[op](left, right)
    else:
        config.stash[AMOUNT_IS_OFF] = isinstance(right, ApproxBase) and left != right


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    report.has_excuse = (item.config.stash.get(AMOUNT_IS_OFF, False) and call.when == "call" and
                         call.excinfo is not None and call.excinfo.errisinstance(AssertionError))
    item.config.stash[AMOUNT_IS_OFF] = False


def pytest_runtest_protocol(item, nextitem):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for tries_left in reversed(range(TRIES)):
        start, before = time.monotonic(), stolen_seconds()
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        share = (stolen_seconds() - before) / (time.monotonic() - start) / os.cpu_count()
        failures = [report for report in reports if report.failed]
        if not (tries_left and failures and all(report.has_excuse for report in failures) and
                (share > HARMFUL_SHARE or item.get_closest_marker("best_of_three"))):
            break
        warnings.warn(f"{item.nodeid} is tried again, and the host took {share:.0%} of the CPU "
                      f"time: {failures[0].longrepr.reprcrash.message[:200]}")
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
