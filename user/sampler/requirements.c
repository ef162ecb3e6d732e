#include "sampler/requirements.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "proc/user.h"
#include "sampler/kernel_types.h"

bool require_kernel(struct error *error)
{
	struct utsname system;
	char *rest;

	uname(&system);

	long major = strtol(system.release, &rest, 10), minor = strtol(rest + 1, NULL, 10);

	if (major * 1000 + minor < 5015)
		return error_fail(error, "Linux %s is too old; use 5.15 or later", system.release);
	return true;
}

bool require_btf(struct error *error)
{
	if (access(KERNEL_TYPES_PATH, F_OK))
		return error_fail(error, "the kernel offers no BTF at " KERNEL_TYPES_PATH
					 "; mount /sys, or "
					 "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
	return true;
}

static bool has_capability(unsigned capability)
{
	return user_capabilities() >> capability & 1;
}

bool require_privileges(struct error *error)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return true;
	return error_fail(error, "sampling needs privileges (CAP_BPF and CAP_PERFMON); %s",
			  geteuid() ? "run jitprof with sudo"
				    : "grant them to this container, or run jitprof on the host");
}

bool require_proc(struct error *error)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid())
		return error_fail(error, "/proc does not show this PID namespace; mount one that "
					 "does, as `unshare --mount-proc` would");
	return true;
}

bool require_frequency(unsigned frequency, struct error *error)
{
	char text[32];

	if (file_read_text(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", text,
			   sizeof(text)) &&
	    frequency > strtoul(text, NULL, 10))
		return error_fail(error,
				  "the kernel allows at most %lu samples a second; lower -F, or "
				  "raise kernel.perf_event_max_sample_rate",
				  strtoul(text, NULL, 10));
	return true;
}
