"""Starting workloads and jitprof, and reading what comes out."""

import contextlib
import fcntl
import hashlib
import importlib
import json
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
JITPROF = os.environ.get("JITPROF", str(ROOT / "build/jitprof"))
BUILT = ROOT / "build/workloads"
SHARED_SOURCES = ROOT / "tests/workloads"
RUNTIMES = Path(os.environ.get("JITPROF_RUNTIMES", ROOT / "build/runtimes")).absolute()
NOBODY = 65534
# No test may reach a server of the developer's, or get its symbols.
os.environ.pop("DEBUGINFOD_URLS", None)
# After `sudo make test`, jitprof would otherwise launch commands as the developer.
for variable in ("SUDO_UID", "SUDO_GID", "SUDO_USER"):
    os.environ.pop(variable, None)
# Only a hang takes this long.
PATIENCE = 120
# The same samples from a quarter of the work.
OFTEN = ("-F", 3999)
# An argument for the test JIT, and what it makes of the first generation's name.
HOSTILE = os.fsdecode(b"suffix=;<script>alert(1)</script><!--\"'&]]>\n\xff\x1b")
CLEAN = "gen_1;<script>alert(1)</script><!--\"'&]]> \ufffd "
WITHOUT_ICU = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
CRASHES = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}


class Sources:
    """`SOURCES / name` is the workload of that name, whether it is shared or one runtime's own."""

    def __truediv__(self, name):
        folders = [SHARED_SOURCES, *ROOT.glob("tests/runtimes/*/workloads")]
        [path] = [folder / name for folder in folders if (folder / name).exists()]
        return path


SOURCES = Sources()


def check_no_crash(status, messages):
    """A report may be from a process of jitprof's whose status no one sees."""
    if -status in CRASHES or re.search(r"ERROR: \w+Sanitizer|: runtime error: ", messages):
        pytest.fail(f"a crash or a sanitizer's report, with status {status}: {messages}")


def check_right(wrong, total, most=0.0005, evidence=""):
    """Unlike an assertion on amounts, this is never given a second try."""
    if wrong > most * total:
        pytest.fail(f"{wrong} of {total} are named wrongly\n{evidence}")


def lack(what):
    """A user may be without a runtime. CI may not."""
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def program(name):
    return shutil.which(name) or lack(f"{name} on PATH")


def runtime(path):
    """A program in one of the environments that tests/install-runtimes makes."""
    found = RUNTIMES / path
    return found if found.exists() else lack(f"{found}; run tests/install-runtimes")


def optional_runtime(path):
    if not (RUNTIMES / path).exists():
        pytest.skip(f"optional: run tests/install-runtimes --optional to get {path}")
    return RUNTIMES / path


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        lack(f"the Python module {name}")


def go(*arguments, folder):
    env = {"GOCACHE": folder / "cache", "GOPATH": folder, "HOME": folder, "PATH": os.defpath}
    return subprocess.run([program("go"), *map(str, arguments)], cwd=folder, check=True, text=True,
                          stdout=subprocess.PIPE, env=env).stdout


def compile_once(folder, *command, env=None):
    """Puts in `folder` what a slow compiler writes to its working directory. That is kept for later
    tests and runs, until the command, or a file that it names, changes."""
    inputs = [(str(word), os.path.isfile(word) and os.path.getmtime(word)) for word in command]
    name = f"compiled-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}.tar"
    with open(BUILT / name, "a+b") as kept:
        fcntl.flock(kept, fcntl.LOCK_EX)
        if not kept.seek(0, os.SEEK_END):
            with tempfile.TemporaryDirectory() as made:
                subprocess.run(command, cwd=made, check=True, env={**os.environ, **(env or {})})
                with tarfile.open(fileobj=kept, mode="w") as archive:
                    for path in Path(made).iterdir():
                        archive.add(path, path.name)
        kept.seek(0)
        with tarfile.open(fileobj=kept) as archive:
            archive.extractall(folder)


def csharp_compiler(dotnet, framework="NETCore"):
    """The compiler alone, since `dotnet build` would want the network."""
    references = [path for pack in sorted({"NETCore", framework})
                  for path in dotnet.parent.glob(f"packs/Microsoft.{pack}.App.Ref/*/ref/*/*.dll")]
    return [dotnet, next(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo",
            "-optimize", "-unsafe", "-debug:portable", *(f"-r:{path}" for path in references)]


def compile_dotnet(dotnet, version, folder, name="Hot", framework="NETCore", options=()):
    source, name = SOURCES / f"{name}.cs", Path(name).name
    compile_once(folder, *csharp_compiler(dotnet, framework), f"-out:{name}.dll", *options, source,
                 env=WITHOUT_ICU)
    (folder / f"{name}.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "framework": {"name": f"Microsoft.{framework}.App", "version": f"{version}.0.0"},
        "configProperties": {"System.Globalization.Invariant": True}}}))


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    result = subprocess.run([JITPROF, *map(str, arguments)], encoding="utf-8", timeout=PATIENCE,
                            **options)
    check_no_crash(result.returncode, result.stderr or "")
    return result


@contextlib.contextmanager
def on_terminal():
    """Gives a terminal to write a screenful to, and a list that then gets its lines."""
    screen, terminal = os.openpty()
    lines = []
    yield terminal, lines
    os.write(terminal, b"\0")
    lines += read_until(screen, "\0")[:-1].splitlines()
    os.close(screen)
    os.close(terminal)


def assert_refused(result, status, *words):
    """One line that names the cause, and after a semicolon the cure."""
    assert result.returncode == status, result.stderr
    assert re.fullmatch(r"jitprof: .+; .+\n", result.stderr), result.stderr
    for word in words:
        assert word in result.stderr


def read_until(fd, text):
    """Reads no further than the end of `text`."""
    seen = b""
    deadline = time.monotonic() + PATIENCE
    while not seen.endswith(text.encode()):
        assert select.select([fd], [], [], max(0, deadline - time.monotonic()))[0], seen
        byte = os.read(fd, 1)
        assert byte, f"the output ended before {text!r}: {seen!r}"
        seen += byte
    return seen.decode(errors="replace")


def read_pending(pipe):
    is_ready = pipe and not pipe.closed and select.select([pipe], [], [], 0)[0]
    return os.read(pipe.fileno(), 1 << 20).decode(errors="replace") if is_ready else ""


class Profile:
    """Folded stacks, checked against the format's contract as they are read."""

    def __init__(self, text, messages=""):
        self.messages = messages
        self.stacks = []
        lines = text.split("\n")
        assert lines.pop() == ""
        for line in lines:
            match = re.fullmatch(r"([^\x00-\x1f\x7f]+) ([1-9]\d*)", line)
            assert match, line
            self.stacks.append((match[1].split(";"), int(match[2])))
        keys = [";".join(frames).encode() for frames, _ in self.stacks]
        assert keys == sorted(set(keys))
        self.total = sum(count for _, count in self.stacks)

    def count(self, *patterns):
        """Samples whose stack, with a semicolon at each end, matches every regular expression."""
        total = 0
        for frames, count in self.stacks:
            line = ";" + ";".join(frames) + ";"
            total += count * all(re.search(pattern, line) for pattern in patterns)
        return total

    def share(self, pattern, among=""):
        base = self.count(among)
        assert base >= 100, f"only {base} samples match {among!r}\n{self}"
        return self.count(among, pattern) / base

    def whole(self, among=""):
        return 1 - self.share(r";\[truncated\];", among)

    def __repr__(self):
        heaviest = sorted(self.stacks, key=lambda stack: -stack[1])[:8]
        return self.messages + "\n".join(f"{n} {';'.join(f)[-700:]}" for f, n in heaviest)


def files_in_tmp(pid):
    patterns = ("perf*-{}.map*", "jit-{}.dump*", ".*_pid{}", ".jitprof-*{}*", "dotnet-*-{}-*",
                "clr-debug-pipe-{}-*")
    return [path for pattern in patterns for path in Path("/tmp").glob(pattern.format(pid))]


def open_files(pid):
    paths = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            paths.append(os.readlink(link))
    return paths


def await_true(condition):
    """For changes that raise no event that a test could wait on."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            pytest.fail("what was awaited never came")
        time.sleep(0.01)


def is_asleep(pid):
    return "State:\tS" in Path(f"/proc/{pid}/status").read_text()


def only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def as_nobody(*command):
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *command]


def with_own_tmp(*command):
    """For a new mount namespace. Its /tmp starts as a copy of the working directory."""
    script = "mount -t tmpfs none /tmp && cp -r . /tmp && cd /tmp"
    # The program, the checkout or the runtimes may themselves be in /tmp.
    for fd, path in enumerate((Path(JITPROF).parent, ROOT, RUNTIMES), 7):
        if path.is_relative_to("/tmp") and path.exists():
            script = (f"exec {fd}<{path} && {script} && mkdir -p {path} && "
                      f"mount --no-canonicalize --rbind /proc/self/fd/{fd} {path} && exec {fd}<&-")
    return ["sh", "-c", script + ' && exec "$@"', "sh", *command]


def in_container(*command, user_namespace=False):
    """With its own pids, clocks and /tmp."""
    user = ["--user", "--map-root-user"] if user_namespace else []
    return ["unshare", *user, "--pid", "--fork", "--kill-child", "--mount-proc", "--time",
            "--monotonic=86400", "--boottime=1000", *with_own_tmp(*command)]


class Workload:
    """A program that follows tests/workloads/control.h."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.expect("ready\n")

    def expect(self, text):
        return read_until(self.process.stdout.fileno(), text)

    def request(self, milliseconds):
        os.write(self.process.stdin.fileno(), b"%d\n" % milliseconds)

    def work(self, milliseconds):
        self.request(milliseconds)
        self.expect("done\n")


class Recording:
    """A jitprof that has begun to sample."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.messages = read_until(process.stderr.fileno(), "jitprof: sampling ")

    def expect(self, text):
        if text not in self.messages:
            try:
                self.messages += read_until(self.process.stderr.fileno(), text)
            except AssertionError as error:
                raise AssertionError(f"after {self.messages!r}") from error

    def wait(self, status=0):
        out, err = self.process.communicate(timeout=PATIENCE)
        self.messages += err.decode()
        check_no_crash(self.process.returncode, self.messages)
        assert self.process.returncode == status, self.messages
        return Profile(out.decode(), self.messages)

    def stop(self, number=signal.SIGINT, status=0):
        os.kill(self.pid, number)
        return self.wait(status)


class Lab:
    """Starts processes in a folder of its own, and ends them afterwards."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.options = []  # for each jitprof that attach() and launch() start

    def spawn(self, *command, env=None, **options):
        options = {"cwd": self.folder, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE,
                   "start_new_session": True, **options}
        process = subprocess.Popen(list(map(str, command)), env={**os.environ, **(env or {})},
                                   **options)
        self.processes.append(process)
        return process

    def start(self, *command, **options):
        return Workload(self.spawn(*command, **options))

    def attach(self, pid, *arguments, wrapper=(), **options):
        return Recording(self.spawn(*wrapper, JITPROF, "-F", 997, "-p", pid, *self.options,
                                    *arguments, stderr=subprocess.PIPE, **options))

    def profile(self, workload, milliseconds, *arguments, **options):
        """Samples that much of the workload's CPU time, and leaves it running."""
        recording = self.attach(workload.pid, *arguments, **options)
        workload.work(milliseconds)
        return recording.stop()

    def launch(self, *command, options=(), feed="", env=None, **more):
        """Runs a command under jitprof. The profile gets its `stdout` as well."""
        out = self.folder / "launched.folded"
        result = run("-F", 997, "-o", out, *self.options, *options, "--", *command, input=feed,
                     env={**os.environ, **(env or {})}, **{"cwd": self.folder, **more})
        assert result.returncode == 0, result.stderr
        profile = Profile(out.read_text(), result.stderr)
        profile.stdout = result.stdout
        out.unlink()
        return profile

    def close(self):
        endings = []
        while self.processes:
            process = self.processes.pop()
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            endings.append((process.wait(), read_pending(process.stderr)))
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                stream.close()
            for path in files_in_tmp(process.pid):
                path.unlink(missing_ok=True)
        for status, messages in endings:
            check_no_crash(status, messages)


def line_of(source, text):
    """The number of the one line of a workload that holds the text."""
    lines = (SOURCES / source).read_text().split("\n")
    [number] = [n for n, line in enumerate(lines, 1) if text in line]
    return number


def annotate(lab, workload, milliseconds, *arguments, **options):
    lab.profile(workload, milliseconds, "-o", "listing", "-f", "annotate", *arguments, **options)
    return (lab.folder / "listing").read_text()


class Score:
    """How the test JIT's samples were named, judged by who called each generation."""

    def __init__(self, profile, least=500):
        self.right = self.wrong = self.unnamed = 0
        for frames, count in profile.stacks:
            line = ";".join(frames)
            witnesses = {int(n) for n in re.findall(r"\b(?:enter|marker)_(\d+)", line)}
            generations = {int(n) % 16 for n in re.findall(r"\bgen_(\d+)", line)}
            if len(witnesses | generations) > 1:
                self.wrong += count
            elif generations and witnesses:
                self.right += count
            elif generations or re.search(r"marker_|\[unknown\]", line):
                self.unnamed += count
        self.total = self.right + self.wrong + self.unnamed
        assert self.total >= least, profile

    def check(self, right=0.995, wrong=0.001):
        print(vars(self))
        check_right(self.wrong, self.total, wrong, vars(self))
        assert self.right >= right * self.total, vars(self)


def summary_samples(messages):
    return int(re.search(r"jitprof: (\d+) samples in ", messages)[1])


def capped():
    """For preexec_fn. The sanitizers reserve terabytes of addresses, and so cannot run under it."""
    resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
