#include "runtime/switch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "proc/files.h"

#define LOCK_POLL_MILLISECONDS 20

/*
 * The process's list of descriptors, which no other user can open. Each mount of /proc has locks of
 * its own, so we prefer the one that jitprofs in different containers share: the process's.
 */
static int open_lock(const struct proc *proc)
{
	AUTO_CLOSE int own =
		proc_resolve(proc, SHORT_PATH("/proc/%d", proc->inner_pid), O_DIRECTORY);
	struct statfs filesystem;
	bool has_own =
		own >= 0 && !fstatfs(own, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC;

	return openat(has_own ? own : proc->leader, "fd",
		      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int switch_lock(struct proc *proc, int cancel)
{
	struct pollfd cancelled = { .fd = cancel, .events = POLLIN };
	AUTO_CLOSE int lock = open_lock(proc);

	while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB))
		if (poll(&cancelled, 1, LOCK_POLL_MILLISECONDS) > 0 || !proc_refresh(proc))
			return -1;
	return take_fd(&lock);
}

int switch_resolve(const struct proc *proc, const char *path, int flags)
{
	SAVED_RIGHTS(saved);

	return rights_assume(&proc->rights, &saved) ? proc_resolve(proc, path, flags) : -1;
}
