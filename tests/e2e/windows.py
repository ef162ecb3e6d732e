"""Directories of windows, and metrics."""

import random
import re
import signal
import time
from datetime import datetime, timezone

from harness import await_true
from pprof import Pprof, make_pprof

SECOND = 10**9


def window_name(start):
    stamp = datetime.fromtimestamp(start // SECOND, timezone.utc).strftime("%Y%m%dT%H%M%S")
    return f"jitprof-{stamp}.{start % SECOND // 10**6:03}Z.pb.gz"


def plant_window(folder, start, samples, seconds=10):
    """A negative `start` is that many seconds ago."""
    start = (int(time.time()) + start if start < 0 else start) * SECOND
    folder.mkdir(exist_ok=True)
    (folder / window_name(start)).write_bytes(make_pprof(start, seconds * SECOND, samples))
    return folder / window_name(start)


def window_files(folder):
    return sorted(folder.glob("*.pb.gz"))


def read_gapless(folder):
    windows = [Pprof(path.read_bytes()) for path in window_files(folder)]
    assert [path.name for path in window_files(folder)] == [window_name(w.start) for w in windows]
    assert [window.end for window in windows[:-1]] == [window.start for window in windows[1:]]
    return windows


def read_metrics(path):
    text = path.read_text()
    assert re.fullmatch(r"(# HELP (\w+) .+\n# TYPE \2 (counter|gauge)\n\2 [-+.e\d]+\n)+", text)
    return {name: float(value) for name, value in re.findall(r"^jitprof_(\w+) (.*)", text, re.M)}


def await_more(path, metric="windows_total", more=2):
    wanted = read_metrics(path)[metric] + more
    await_true(lambda: read_metrics(path)[metric] >= wanted)


def kill_repeatedly(lab, pid, count):
    """Kills recordings at random moments, three to a directory, and checks what each leaves.

    Returns how many windows' worth of time each one lost.
    """
    dice, interval, lags = random.Random(6), 0.08, []
    for turn in range(count):
        out = lab.folder / str(turn // 3)
        earlier = window_files(out)
        recording = lab.attach(pid, "--interval", interval, "--out-dir", out)
        await_true(lambda: len(window_files(out)) > len(earlier))
        time.sleep(dice.random() * interval)
        killed = time.time_ns()
        recording.stop(signal.SIGKILL, status=-signal.SIGKILL)
        assert sorted(out.iterdir()) == window_files(out)
        windows = [Pprof(path.read_bytes()) for path in window_files(out)[len(earlier):]]
        assert [w.end for w in windows[:-1]] == [w.start for w in windows[1:]]
        lags.append((killed - windows[-1].end) / SECOND / interval)
        lab.processes.pop().stdin.close()
    return lags
