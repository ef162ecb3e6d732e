"""Pushing, against a mock of Pyroscope."""

import base64
import re
import signal
import subprocess

import pytest

from harness import (BUILT, HOSTILE, ROOT, assert_refused, await_true, program, run,
                     summary_samples)
from pyroscope import Pyroscope, failure
from windows import await_more, plant_window, read_gapless, read_metrics


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = Pyroscope()
    yield server
    server.close()
    assert server.faults == []


@pytest.fixture
def native(lab):
    return lab.start(BUILT / "native", "plain")


def push(lab, server, pid, *arguments, **options):
    return lab.attach(pid, "--interval", 0.1, "--push", server.url, "--metrics-file", "metrics",
                      *arguments, **options)


def assert_all_arrived(server, recording):
    messages = recording.stop().messages
    assert server.total() == summary_samples(messages) > 0
    return messages


def plant_unsent(folder, start, samples):
    path = plant_window(folder, start, samples)
    path.with_name(f".{path.name}.unsent").touch()


def test_one_profile_for_each_service(lab, server, native):
    server.open()
    (lab.folder / "a {b},\udcff").symlink_to(BUILT / "testjit")
    jit = lab.start(lab.folder / "a {b},\udcff", HOSTILE)
    recording = push(lab, server, f"{jit.pid},{native.pid}", "--label", "zone=eu&1 ü", "--label",
                     "odd=a,b}")
    jit.work(300)
    assert_all_arrived(server, recording)
    assert len({(p.service, p.start) for p in server.accepted}) == len(server.accepted)
    for profile in server.accepted:
        assert profile.labels["zone"] == "eu&1 ü" and "odd" not in profile.labels
        assert {labels["odd"] for labels, _, _ in profile.samples} == {"a,b}"}
    # Under a systemd service, both belong to that.
    if ".service" not in server.accepted[0].labels.get("cgroup", ""):
        assert {profile.service for profile in server.accepted} == {"native", "a__b_____"}


def test_an_outage_loses_nothing(lab, server, native):
    recording = push(lab, server, native.pid)
    await_more(lab.folder / "metrics", "push_failures_total")
    server.open()
    recording.expect("pushing works again")
    assert assert_all_arrived(server, recording).count("cannot push") == 1


@pytest.mark.parametrize("status, headers, least", [(429, {"Retry-After": 2}, 2), (408, {}, 0.5),
                                                    (503, {}, 0.5), (422, {}, 0.5)])
def test_what_deserves_a_retry_gets_one_after_a_pause(lab, server, native, status, headers, least):
    server.script.append((status, headers, "later"))
    server.open()
    recording = push(lab, server, native.pid)
    recording.expect("pushing works again")
    assert_all_arrived(server, recording)
    assert server.times[1] - server.times[0] >= least


def test_a_refusal_is_logged_without_secrets_and_not_repeated(lab, server, native):
    server.script.append((401, {}, "bad token s3cret\x1b[2J for team7"))
    server.open()
    recording = push(lab, server, native.pid,
                     env={"JITPROF_PUSH_TOKEN": "s3cret", "JITPROF_PUSH_TENANT": "team7"})
    await_true(lambda: server.accepted)
    messages = recording.stop().messages
    assert "HTTP 401 bad token ****** [2J for *****" in messages
    assert len(server.times) == len(server.accepted) + 1
    assert server.total() < summary_samples(messages)
    assert read_metrics(lab.folder / "metrics")["push_refused_total"] == 1
    headers = server.accepted[0].headers
    assert (headers["Authorization"], headers["X-Scope-OrgID"]) == ("Bearer s3cret", "team7")


def test_a_silent_server_stalls_nothing_and_drops_are_counted(lab, server, native):
    server.gate.clear()
    server.script += [(503, {}, "")] * 2
    server.open()
    recording = push(lab, server, native.pid)
    await_true(lambda: server.times)
    await_more(lab.folder / "metrics", "push_waiting_windows", 5)
    messages = recording.stop().messages
    metrics = read_metrics(lab.folder / "metrics")
    assert metrics["dropped_samples_total"] == 0 and metrics["push_dropped_windows_total"] > 5
    assert "windows were dropped" in messages


def test_unsent_windows_survive_a_restart_and_are_sent_once(lab, server, native):
    recording = push(lab, server, native.pid, "--out-dir", "out")
    await_more(lab.folder / "metrics", more=4)
    recording.stop(signal.SIGKILL, status=-signal.SIGKILL)
    stored = sum(window.total for window in read_gapless(lab.folder / "out"))
    server.open()
    for _ in range(2):
        recording = push(lab, server, native.pid, "--out-dir", "out", "-d", 0.2)
        stored += summary_samples(recording.wait().messages)
    assert server.total() == stored and not list(lab.folder.glob("out/.*"))


def test_a_restart_goes_on_in_the_middle_of_a_window(lab, server, native):
    plant_unsent(lab.folder / "out", -60,
                 [({"comm": "x", "service_name": s}, "f", 1) for s in "abc"])
    plant_unsent(lab.folder / "out", -4000, [({"comm": "x", "service_name": "stale"}, "f", 1)])
    server.script += [(200, {}, ""), (429, {"Retry-After": 600}, "")]
    server.open()
    recording = push(lab, server, native.pid, "--out-dir", "out")
    recording.expect("cannot push")
    assert "over an hour old" in recording.stop().messages
    push(lab, server, native.pid, "--out-dir", "out", "-d", 0.01).wait()
    assert [p.service for p in server.accepted if len(p.service) in (1, 5)] == list("abc")


@pytest.mark.parametrize("count, length", [(16001, 1), (70, 50000)])
def test_large_profiles_are_split(lab, server, native, count, length):
    labels = {"comm": "x", "service_name": "big"}
    plant_unsent(lab.folder / "out", -60,
                 [(labels, f"{i}" + "f" * length, 1) for i in range(count)])
    server.open()
    recording = push(lab, server, native.pid, "--out-dir", "out")
    await_true(lambda: any(p.service != "big" for p in server.accepted) or server.faults)
    recording.stop()
    names = [sample[1][0] for p in server.accepted if p.service == "big" for sample in p.samples]
    assert len(set(names)) == len(names) == count
    assert max(p.size for p in server.accepted) <= 1 << 20 and not server.rate_limited


def test_a_failing_request_holds_up_no_other_and_alone_is_sent_again(lab, server, native):
    for start in (-60, -50):
        plant_unsent(lab.folder / "out", start,
                     [({"comm": "x", "service_name": s}, "f", 1) for s in "abc"])
    server.failing["b"] = failure(429, "resource_exhausted: Maximum active series limit exceeded")
    server.open()
    recording = push(lab, server, native.pid, "--out-dir", "out")
    await_true(lambda: len(server.accepted) > 4)
    # This spares the wait at exit.
    server.failing["b"] = (503, {"Retry-After": 600}, "")
    await_more(lab.folder / "metrics", "push_waiting_windows")
    assert "windows are not pushed yet" in recording.stop().messages
    server.failing.clear()
    push(lab, server, native.pid, "--out-dir", "out", "-d", 0.01).wait()
    assert "".join(p.service for p in server.accepted if len(p.service) == 1) == "acacbb"
    assert not list(lab.folder.glob("out/.*"))


def test_series_are_bounded_and_no_sample_is_lost(lab, server, native):
    plant_unsent(lab.folder / "out", -60,
                 [({"comm": "x", "service_name": "ci", "cgroup": f"/job-{i}"}, "f", 1)
                  for i in range(2600)])
    server.open()
    recording = push(lab, server, native.pid, "--out-dir", "out")
    await_true(lambda: server.accepted or server.faults)
    assert "over 500 sets of labels" in recording.stop().messages
    assert (server.accepted[0].total, len(server.accepted[0].series)) == (2600, 501)


def test_the_services_settings_may_set_its_host_and_windows_keep_their_pids(lab, server, native):
    unit = (ROOT / "packaging/jitprof.service").read_text()
    assert re.findall("^Wants=(.*)", unit, re.M) == re.findall("^After=(.*)", unit, re.M) != []
    server.open()
    recording = push(lab, server, native.pid, *re.search(r"--label host=\S+", unit)[0].split(),
                     "--label", "host=mine", "--threads", "--out-dir", "out")
    native.work(100)
    assert_all_arrived(server, recording)
    assert {(p.labels["host"], p.labels["thread"]) for p in server.accepted} == {("mine", "native")}
    assert {(labels["pid"], labels["thread"]) for window in read_gapless(lab.folder / "out")
            for labels, _, _ in window.samples} == {(native.pid, f"native/{native.pid}")}


def test_tls_is_verified_and_credentials_come_from_a_file(lab, server, native):
    subprocess.run([program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "ca"],
                   cwd=lab.folder, check=True, capture_output=True)
    with (lab.folder / "key").open("a") as key:
        key.write((lab.folder / "ca").read_text())
    server.open(lab.folder / "key")
    untrusting = push(lab, server, native.pid)
    untrusting.expect("certificate")
    untrusting.stop(signal.SIGKILL, status=-signal.SIGKILL)
    assert not server.times

    (lab.folder / "secrets").write_text('\ufeff# ours\r\n\r\nJITPROF_PUSH_USER = ann\r\nOTHER=1\r\n'
                                        'JITPROF_PUSH_PASSWORD="p=: w"\r\n'
                                        'JITPROF_PUSH_CA_FILE=ca # until May')
    recording = push(lab, server, native.pid, "--push-credentials", "secrets",
                     env={"JITPROF_PUSH_TENANT": "team # from systemd"})
    native.work(100)
    assert "JITPROF_PUSH_TENANT is used with its ' # '" in assert_all_arrived(server, recording)
    assert base64.b64decode(server.accepted[0].headers["Authorization"][6:]) == b"ann:p=: w"


def test_secrets_reach_neither_messages_nor_a_command(lab, server, native):
    server.open()
    for arguments, cause in ((["http://ann:s3cret@127.0.0.1:1"], "has a user"),
                             (["file:///s3cret"], "bad URL"),
                             ([server.url, "--push-credentials", "/dev/stdin"], "line 2")):
        result = run("-p", native.pid, "--push", *arguments, input="\r\ns3cret\r\n")
        assert_refused(result, 1, cause)
        assert "s3cret" not in result.stderr
    launched = lab.launch("env", options=["--push", server.url],
                          env={"JITPROF_PUSH_TOKEN": "s3cret"})
    assert "s3cret" not in launched.stdout
