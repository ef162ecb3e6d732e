"""Loading a web site, and comparing jitprof with a peer on it."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from http.client import HTTPConnection
from statistics import median

from harness import Lab, Profile
from tools import Jitprof, row

TOP = 20


def visit(port: int, paths: tuple[str, ...]) -> None:
    for path in paths:
        with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            assert response.status == 200 and response.read()


@contextlib.contextmanager
def under_load(port: int, *paths: str) -> Iterator[None]:
    """One client asks for one page after another."""
    ended = threading.Event()

    def load() -> None:
        while not ended.is_set():
            visit(port, paths)

    visit(port, paths)
    client = threading.Thread(target=load)
    client.start()
    try:
        yield
    finally:
        ended.set()
        client.join()


def compare_shares(profile: Profile, ours: Counter, theirs: Counter) -> None:
    sizes = ours.total(), theirs.total()
    for name, _ in (ours + theirs).most_common(TOP):
        shares = ours[name] / sizes[0], theirs[name] / sizes[1]
        pooled = (ours[name] + theirs[name]) / sum(sizes)
        error = (pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1])) ** 0.5
        row(f"`{name}`", *(f"{share:.2%}" for share in shares),
            f"{(shares[0] - shares[1]) / error:+.1f}")
    row("Samples", *sizes, "")
    incomplete = profile.share(r";\[(truncated|unknown|native frames omitted)\];")
    row("Whole, with no unknown frame", f"{1 - incomplete:.2%}", "", "")


def compare_cost(site: str, lab: Lab, pid: int, seconds: int, peer: Callable) -> None:
    """`peer` takes a frequency. The two take turns."""
    turns = [], []
    for _ in range(3):
        for start, costs in zip((lambda frequency: Jitprof(lab, pid, frequency), peer), turns):
            tool = start(99)
            time.sleep(seconds)
            tool.stop()
            costs.append((tool.cost.cpu, tool.profile().total))
    medians = [[median(values) for values in zip(*costs)] for costs in turns]
    row(f"{site}, {seconds} s at 99 Hz",
        *(f"{cpu:.3f} s, {samples} samples" for cpu, samples in medians),
        f"{medians[1][0] / medians[0][0]:.1f}")
