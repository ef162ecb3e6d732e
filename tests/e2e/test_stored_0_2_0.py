"""What 0.2.0 stored reads back the same: waiting threads, and functions with their positions."""

from pathlib import Path

import pytest

from pprof import Pprof
from test_interface_0_1_0 import succeed
from test_stored_0_1_0 import content
from windows import window_files

STORED = Path(__file__).with_name("stored-0.2.0")

# The arguments of `report`, and the file that holds what 0.2.0 printed for them.
QUERIES = [
    ("windows", "recording.folded"),
    ("lines.pb.gz", "lines.folded"),
    ("windows --label state=sleeping", "reports/sleeping.folded"),
    ("windows --label app=hot.py --hide-native", "reports/python.folded"),
    ("windows lines.folded ../stored-0.1.0/windows --focus borrowed|gen_", "reports/merged.folded"),
]


def test_stacks_and_counts():
    for arguments, answer in QUERIES:
        printed = succeed("report", *arguments.split(), cwd=STORED)
        assert printed == (STORED / answer).read_text() != "", arguments


@pytest.mark.parametrize("paths", [window_files(STORED / "windows"), [STORED / "lines.pb.gz"]],
                         ids=["windows", "lines"])
def test_labels_positions_and_kinds_of_time(folder, paths):
    stored = [Pprof(path.read_bytes()) for path in paths]
    succeed("report", *paths, "-o", folder / "again.pb.gz")
    again = Pprof((folder / "again.pb.gz").read_bytes())
    keys = {key for profile in stored for labels, _, _ in profile.samples for key in labels}
    assert keys >= {"app", "comm", "pid", "runtime", "service_name"}
    assert content([again], keys) == content(stored, keys)
    assert again.start_lines.items() >= stored[0].start_lines.items()
    assert (again.types[:2], again.types[-1]) == (stored[0].types[:2], stored[0].types[-1])
    assert again.period == stored[0].period
    assert (again.start, again.end) == (stored[0].start, stored[-1].end)
