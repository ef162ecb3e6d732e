"""make install, the Debian package, and what they carry."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILT, OFTEN, ROOT, SOURCES, Profile, Recording, Score, as_nobody, program, run
from jvm import compile_hot
from machine import Machine, as_service

pytestmark = [pytest.mark.optimised, pytest.mark.usefixtures("resting")]
CAP_SYS_ADMIN = 21
CARRIED = ["bin/jitprof", "man1/jitprof.1", "completions/jitprof", "_jitprof", "jitprof.service",
           "sysusers.d/jitprof.conf"]
NAMING = "--service-name-from app"


def output(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, **options).stdout


def make(*arguments):
    return output("make", "-s", "-C", ROOT, *arguments)


def files(folder):
    return [str(path) for path in folder.rglob("*") if path.is_file()]


def start_flagless(lab, start):
    compile_hot(lab.folder)
    for name in ("sourced.js", "control.js", "hot.py"):
        shutil.copy(SOURCES / name, lab.folder)
    return [start(*as_nobody(*command)) for command in (
        [program("node"), "sourced.js", "a.js"], ["/usr/bin/python3", "hot.py"],
        [program("java"), "Hot"])]


def check_flagless(profile):
    for function in (";borrowed a.js", ";middle hot.py", r";Hot\.work_.*;Hot\.middle"):
        assert profile.count(function) > 50, profile


def check_installed(lab, root, path):
    """With the source tree out of sight."""
    assert [name for name in CARRIED if not any(name in file for file in files(root))] == []
    assert re.fullmatch(r"jitprof \d+\.\d+\.\d+\n", output(path, "--version"))
    hidden = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {ROOT} && exec "$@"', "sh"]

    def profile(workloads, *options):
        pids = ",".join(str(workload.pid) for workload in workloads)
        recording = Recording(lab.spawn(*hidden, path, *OFTEN, "-p", pids, *options, cwd="/",
                                        stderr=subprocess.PIPE))
        for workload in workloads:
            workload.work(200)
        return recording.stop()

    node, python, java = start_flagless(lab, lab.start)
    check_flagless(profile([node, python, java]))
    # The agent is inside the program.
    assert profile([java], "--only-dumps").count(r"Hot\.middle") > 0


def test_install_and_uninstall_honour_prefix_and_destdir(lab):
    root = lab.folder / "root"
    where = [f"DESTDIR={root}", "PREFIX=/opt/j"]
    make("install", *where)
    assert all(file.startswith(f"{root}/opt/j/") for file in files(root))
    assert "ExecStart=/opt/j/bin/jitprof " in next(root.rglob("*.service")).read_text()
    check_installed(lab, root, root / "opt/j/bin/jitprof")
    assert NAMING in (root / "opt/j/etc/default/jitprof").read_text()
    assert NAMING not in next(root.rglob("*.service")).read_text()
    make("uninstall", *where)
    assert files(root) == []

    make("install", *where)
    (root / "opt/j/etc/default/jitprof").write_text("edited")
    make("install", *where)
    make("uninstall", *where)
    assert [open(file).read() for file in files(root)] == ["edited"]


def check_settings(folder, package):
    """A first install names services by app. An upgrade leaves even unedited settings alone."""
    root, old = folder / "system", folder / "old"
    settings = root / "etc/default/jitprof"
    for path, text in {
        root / "var/lib/dpkg/status": "",
        old / "etc/default/jitprof": "old",
        old / "DEBIAN/conffiles": "/etc/default/jitprof\n",
        old / "DEBIAN/control": "Package: jitprof\nVersion: 0.0\nArchitecture: all\n",
    }.items():
        path.parent.mkdir(0o755, parents=True, exist_ok=True)
        path.write_text(text)
    output("dpkg-deb", "--build", old)
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--force-depends,script-chrootless"]
    output(*dpkg, "--install", package)
    assert NAMING in settings.read_text() and settings.stat().st_mode & 0o777 == 0o600
    output(*dpkg, "--purge", "jitprof")
    assert not settings.exists()
    output(*dpkg, "--install", folder / "old.deb")
    output(*dpkg, "--install", package)
    assert settings.read_text() == "old"


@pytest.mark.exhaustive
def test_a_clone_is_not_needed_once_it_is_installed(lab):
    clone, root = lab.folder / "clone", lab.folder / "root"
    output(program("git"), "clone", ROOT.as_uri(), clone)
    output("make", "-s", "-j2", "-C", clone, "install", f"PREFIX={root}")
    shutil.rmtree(clone)
    check_installed(lab, root, root / "bin/jitprof")


def test_the_package(lab):
    program("dpkg-shlibdeps")
    make("deb")
    package = max((ROOT / "build").glob("jitprof_*.deb"), key=lambda path: path.stat().st_mtime)
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in "libbpf1 libcapstone libcurl4 libdw1 zlib1g".split())
    output("dpkg-deb", "--extract", package, lab.folder / "root")
    check_installed(lab, lab.folder / "root", lab.folder / "root/usr/bin/jitprof")
    check_settings(lab.folder, package)

    machine = Machine(lab)
    workloads = start_flagless(lab, machine.start)
    service = machine.record("-a", *OFTEN, "--out-dir", "out", wrapper=as_service(),
                             build=lab.folder / "root/usr/bin/jitprof")
    for workload in workloads:
        workload.work(250)
    service.stop()
    check_flagless(Profile(run("report", lab.folder / "out").stdout))


def test_the_unit_and_the_manual_page_are_sound(folder):
    make("install", f"PREFIX={folder}")
    unit = folder / "lib/systemd/system/jitprof.service"
    assert output(program("systemd-analyze"), "verify", "--man=no", unit) == ""
    page = output(program("man"), "--warnings", "-l", folder / "share/man/man1/jitprof.1")
    assert "warning:" not in page and "@" not in page and "EXIT STATUS" in page


@pytest.mark.parametrize("name", ["packaging/jitprof.1", "packaging/jitprof.bash",
                                  "packaging/jitprof.zsh", "user/cli/help.txt", "docs/usage.md"])
def test_every_option_is_described(name):
    code = "".join(path.read_text() for path in (ROOT / "user/cli").glob("*.[ch]"))
    options = set(re.findall(r'{ "([a-z-]+)", (?:no|required)_argument', code))
    described = set(re.findall(r"--([a-z-]+)", (ROOT / name).read_text().replace("\\-", "-")))
    assert len(options) > 25 and options - described == set()


@pytest.mark.parametrize("line, expected", [
    ("re", "record report resolve"), ("-f s", "svg speedscope"), ("dump --j", "--json"),
    ("-a --out-", "--out-dir"),
])
def test_completion_in_bash(line, expected):
    script = (f". {ROOT}/packaging/jitprof.bash; COMP_WORDS=(jitprof {line}); "
              f'COMP_CWORD={len(line.split())}; _jitprof; echo "${{COMPREPLY[*]}}"')
    assert output("bash", "-c", script) == expected + "\n"


def test_completion_in_zsh(lab):
    shutil.copy(ROOT / "packaging/jitprof.zsh", lab.folder / "_jitprof")
    script = """zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D'
        zpty -w shell 'jitprof() { echo "[$*]" | tr a-z A-Z }'
        zpty -w shell $'jitprof repo\\t--di\\tx -f spe\\t'
        zpty -r shell seen '*\\[REPO*\\]*'; print -r -- $seen"""
    shown = output(program("zsh"), "-fc", script, cwd=lab.folder, timeout=60)
    assert "[REPORT --DIFF X -F SPEEDSCOPE]" in shown


@pytest.mark.parametrize("more", [[], ["+setuid", "+setgid", "+kill"]])
def test_three_more_capabilities_switch_a_jvm_on(lab, more):
    compile_hot(lab.folder)
    jvm = lab.start(*as_nobody(program("java"), "Hot"))
    profile = lab.profile(jvm, 125, *OFTEN, "--only-dumps", wrapper=as_service(*more))
    assert (profile.count(r"Hot\.middle") > 0) == bool(more)
    assert ("cannot switch" in profile.messages) != bool(more)


def test_the_services_capabilities_replace_root(lab):
    machine = Machine(lab)
    shutil.copy(BUILT / "testjit", lab.folder / "jit")
    jit = machine.start("sh", "-c", "umask 077; exec ./jit buffered deleted")
    (lab.folder / "jit").unlink()
    recording = machine.record("-a", *OFTEN, "--out-dir", "out", wrapper=as_service())
    jit.work(350)
    for status in Path(f"/proc/{recording.pid}/task").glob("*/status"):
        assert not int(re.search(r"CapPrm:\t(\w+)", status.read_text())[1], 16) & 1 << CAP_SYS_ADMIN
    assert "incomplete" not in recording.stop().messages
    profile = Profile(run("report", lab.folder / "out").stdout)
    Score(profile).check()
    assert profile.whole(among="^;jit;") > 0.99 and profile.count(r"\[unknown\]_\[k\]") == 0
