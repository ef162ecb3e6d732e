"""jitprof as a service runs it."""

import re
import subprocess
from pathlib import Path

from harness import JITPROF, PATIENCE, ROOT, Recording, only_child


class Machine:
    """A PID namespace, so that -a samples nothing but what a test has started."""

    def __init__(self, lab):
        self.lab = lab
        holder = lab.start("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
                           "echo ready; sleep infinity")
        self.enter = ["nsenter", "--pid", "--mount", f"--wd={lab.folder}", "--target",
                      only_child(holder.pid)]

    def start(self, *command, **options):
        return self.lab.start(*self.enter, *command, **options)

    def shell(self, script):
        assert self.lab.spawn(*self.enter, "sh", "-c", script).wait(PATIENCE) == 0

    def record(self, *arguments, wrapper=(), build=JITPROF, **options):
        recording = Recording(self.lab.spawn(*self.enter, *wrapper, build, *arguments,
                                             stderr=subprocess.PIPE, **options))
        recording.pid = only_child(recording.process.pid)
        return recording


def anonymous_memory(pid):
    return 1024 * int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def service_capabilities():
    """Those of the systemd unit, as setpriv takes them."""
    unit = (ROOT / "packaging/jitprof.service").read_text()
    names = re.findall(r"^AmbientCapabilities=(.*)", unit, re.M)
    return ",".join("+" + name[4:].lower() for name in " ".join(names).split())


def as_service(*more):
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    capabilities = ",".join([service_capabilities(), *more])
    if more and paranoid <= 2:
        capabilities = capabilities.replace(",+sys_admin", "")
    return ["setpriv", "--reuid=999", "--regid=999", "--clear-groups", f"--inh-caps={capabilities}",
            f"--ambient-caps={capabilities}"]
