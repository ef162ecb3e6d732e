#include "sampler/tick_reads.h"

#include <linux/version.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#define CURE "upgrade to Linux 6.1.36, 6.3.10, or 6.4 or later"

/* Gives 0 for a text that starts with no version. */
static unsigned parse_version(const char *text)
{
	unsigned major, minor, patch = 0;

	// NOLINTNEXTLINE(cert-err34-c): the widths rule out an overflow.
	if (sscanf(text, "%3u.%3u.%3u", &major, &minor, &patch) < 2)
		return 0;
	return KERNEL_VERSION(major, minor, patch);
}

/* Debian's release has 0 for its patch level, but the version names its package. */
static unsigned upstream_version(const char *release, const char *version)
{
	const char *package = strstr(version, " Debian ");
	unsigned named = parse_version(release);

	if (!package)
		return named;
	package += strlen(" Debian ");
	if (package[0] && package[1] == ':') /* an epoch */
		package += 2;

	unsigned packaged = parse_version(package);

	return packaged >> 8 == named >> 8 ? packaged : named;
}

static bool can_deadlock(unsigned version)
{
	/* Such a kernel runs jitprof only if it has much of a later one, as RHEL 9's does. */
	if (version < KERNEL_VERSION(5, 15, 0))
		return true;
	return (version >= KERNEL_VERSION(5, 19, 0) && version < KERNEL_VERSION(6, 1, 36)) ||
	       (version >= KERNEL_VERSION(6, 2, 0) && version < KERNEL_VERSION(6, 3, 10));
}

enum tick_reads tick_reads_of_kernel(const char *release, const char *version)
{
	if (!can_deadlock(upstream_version(release, version)))
		return READ_IN_ALL_TICKS;
	/* In a real-time kernel that lock sleeps, which no interrupt may do. */
	return strstr(version, " PREEMPT_RT ") ? READ_IN_NO_TICKS : READ_IN_USER_TICKS;
}

enum tick_reads tick_reads_here(void)
{
	struct utsname system;

	uname(&system);
	return tick_reads_of_kernel(system.release, system.version);
}

const char *tick_reads_warning(enum tick_reads reads)
{
	switch (reads) {
	case READ_IN_USER_TICKS:
		return "samples taken inside this kernel get no callers in user code, since "
		       "reading "
		       "them could lock it up; " CURE;
	case READ_IN_NO_TICKS:
		return "running threads get no callers in user code, since reading them could lock "
		       "up this real-time kernel; " CURE;
	default:
		return NULL;
	}
}
