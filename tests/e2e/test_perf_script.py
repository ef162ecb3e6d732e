"""`report` on the text of `perf script`."""

import re
import subprocess
from collections import Counter

import pytest

from harness import assert_refused, program, run

SCRIPT = """\
# ========
# cmdline : perf record sh -c a;sleep 1
# ========
#
GC Thread 12  1779 [000] 12242.171715:    2004008 cpu-clock:u:
\tffffffff816e1ca4 handle_mm_fault+0x874 ([kernel.kallsyms])
\t    7f70a534ea2a JS:*leaf /a.js:1:1+0x6a (/tmp/perf-1777.map)
\t            11a7 ns::f(int) const+0x1e (inlined)
\t            11a7 [unknown] (/lib/libz.so.1)
\t               0 [unknown] ([unknown])

dd  1777 [001] 12242.180495:    2004008 cpu-clock:u:
\t            1233 main+0x26 (/bin/my dd (deleted))

"""
FOLDED = ("GC Thread 12;[unknown];[libz.so.1];ns::f(int) const;JS:*leaf /a.js:1:1_[j];"
          "handle_mm_fault_[k] 1\ndd;main 1\n")
# It takes a name such as a JVM's threads have.
WORKLOAD = 'printf "GC Thread 12" >/proc/$$/comm; i=0; while [ $((i += 1)) -lt 20000 ]; do :; done'


def report(text, *arguments):
    return run("report", "-", *arguments, input=text)


def flat(event, period, function):
    return f"{'app':>16} {7:5} 1.000000: {period:10} {event}:  {0x1000:16x} {function} (/app)\n"


@pytest.mark.parametrize("text", [
    SCRIPT, SCRIPT.replace("\n", "\r\n"), "\ufeff" + SCRIPT.strip(), SCRIPT.replace("\n", "\n\n"),
    SCRIPT.replace("\t", "    "), SCRIPT.replace("\n\n", "\n"), re.sub("[ \t]+", " ", SCRIPT),
    re.sub(r" \S+\.\d{6}:", "", SCRIPT),
])
def test_text_as_people_save_it(text):
    result = report(text)
    assert result.stdout == FOLDED
    assert re.match(r"jitprof: 2 samples( in 0.0 s)? at 499 Hz", result.stderr)


def test_padding_after_a_short_tid_makes_no_address_of_the_period():
    text = f"{'app':>16} {1:7}/{1:<7} {2004008:10} cpu-clock:  {0x1000:16x} f (/app)\n"
    result = report(text)
    assert result.stdout == "app;f 1\n" and "499 Hz" in result.stderr


def test_fields_after_the_file_are_no_part_of_the_name():
    assert report(flat("cycles", 1, "f+0x4").strip() + " insn: 48 89\n").stdout == "app;f 1\n"


def test_a_damaged_header_gives_its_frames_to_no_other_sample():
    result = report(SCRIPT * 2 + SCRIPT.replace("12242.180495:", "?"))
    assert result.stdout == FOLDED.replace("] 1", "] 3").replace("main 1", "main 2")
    assert re.findall(r"line (\d+) skipped", result.stderr) == ["40", "41"]


def test_one_event_is_taken_and_weighed_by_its_periods():
    text = (flat("sched:sched_switch", 1, "wait") + flat("cpu_core/cycles/P", 1, "start") * 3 +
            flat("cpu_atom/cycles/P", 9000, "work") + "app 7 2.0: PERF_RECORD_LOST lost 4\n")
    result = report(text)
    assert result.stdout == "app;start 3\napp;work 9000\n"
    assert "from: sched:sched_switch, cycles, samples" in result.stderr
    assert "9003 cycles, 4 dropped" in result.stderr
    assert report(text, "--value", "samples").stdout == "app;start 3\napp;work 1\n"
    assert report(text, "--value", "sched:sched_switch").stdout == "app;wait 1\n"
    assert_refused(report(text, "--value", "cpu"), 1, "one of: sched:sched_switch, cycles")
    assert_refused(report("app 7 1.5: cpu-clock:\n"), 1, "add ip, sym")


def perf(folder, command, *arguments):
    file = ["-o" if command == "record" else "-i", folder / "perf.data"]
    return subprocess.run([program("perf"), command, *file, *arguments], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def stacks(text, *arguments):
    result = report(text, *arguments)
    assert result.returncode == 0 and "skipped" not in result.stderr, result.stderr
    return Counter({line.rpartition(" ")[0]: int(line.split()[-1])
                    for line in result.stdout.splitlines()})


def without(pattern, counts):
    return sum((Counter({re.sub(pattern, "", stack): n}) for stack, n in counts.items()), Counter())


@pytest.mark.optimised
def test_real_text_agrees_with_perf_report(folder):
    perf(folder, "record", "-qN", "-e", "page-faults,cpu-clock", "-F1999", "-g", "--sample-cpu",
         "sh", "-c", WORKLOAD)
    tables = perf(folder, "report", "--stdio", "--no-children", "-g", "none", "-t", ";",
                  "-F", "sample,period,comm").split("# Samples: ")[1:]
    faults, ticks = (re.findall(r"(?m)^ *(\d+) *; *(\d+) *;(.*?) *$", table) for table in tables)

    text = perf(folder, "script", "--header", "--show-task-events")
    whole = stacks(text)
    assert without(";.*", whole) == {comm: int(samples) for samples, _, comm in ticks}
    assert without(";.*", whole)["GC Thread 12"] > 0
    assert without(";.*", stacks(text, "--value", "page-faults")) == {
        comm: int(period) for _, period, comm in faults}
    leaves = without(";.*(?=;)", whole)
    for fields in "+pid,+misc", "comm,tid,period,event,ip,sym,dso", "comm,event,ip,sym,dso":
        assert stacks(perf(folder, "script", "-F", fields)) == whole
        assert stacks(perf(folder, "script", "-F", fields, "-G")) == leaves
