#include "proc/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

int resolve_within(int root, const char *path, int flags)
{
	struct open_how how = {
		.flags = (uint64_t)(O_PATH | O_CLOEXEC | flags),
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd, tries = 0;

	/* EAGAIN: a rename or a mount raced with a "..". */
	do
		fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < 4);
	return fd;
}

int proc_open_resolved(struct proc *proc, int handle, const char *path, struct error *error)
{
	struct stat status;

	if (!fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_uid &&
	    status.st_uid != proc->uid && (!proc_refresh(proc) || status.st_uid != proc->uid)) {
		errno = EPERM;
		error_set(error,
			  "%s belongs to user %u, but process %d runs as user %u; "
			  "remove it if it is not that process's",
			  path, status.st_uid, proc->pid, proc->uid);
		return -1;
	}
	return file_reopen_regular(handle, path, error);
}

/* Takes over `handle`. Overlayfs reports other devices, and other high bits, to stat(). */
static int open_if_mapped(int handle, const struct proc_mapping *mapping)
{
	AUTO_CLOSE int owned = handle;
	struct error ignored;
	struct stat status;

	if (owned < 0 || fstat(owned, &status) ||
	    (uint32_t)status.st_ino != (uint32_t)mapping->inode)
		return -1;
	return file_reopen_regular(owned, mapping->path, &ignored);
}

int proc_open_mapped(const struct proc *proc, const struct proc_mapping *mapping)
{
	char link[64];

	snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);

	int fd = open_if_mapped(openat(proc->directory, link, O_PATH | O_CLOEXEC), mapping);

	/* The mapping may since have been split or removed, or the process may be gone. */
	if (fd < 0)
		fd = open_if_mapped(proc_resolve(proc, mapping->path, O_NOFOLLOW), mapping);
	if (fd < 0)
		fd = open_if_mapped(openat(proc->directory, "exe", O_PATH | O_CLOEXEC), mapping);
	return fd;
}

void proc_visit_fds(const struct proc *proc, proc_fd_visitor *visitor, void *context)
{
	AUTO_CLOSEDIR DIR *directory = file_list(proc->directory, "fd");
	const struct dirent *entry;
	char path[PATH_MAX];

	while (directory && (entry = readdir(directory))) {
		ssize_t length =
			readlinkat(dirfd(directory), entry->d_name, path, sizeof(path) - 1);

		if (length <= 0 || path[0] != '/')
			continue;
		path[length] = '\0';
		visitor((int)strtol(entry->d_name, NULL, 10), path, context);
	}
}

int proc_resolve_fd(const struct proc *proc, int number)
{
	char link[32];

	snprintf(link, sizeof(link), "fd/%d", number);
	return openat(proc->directory, link, O_PATH | O_CLOEXEC);
}

bool proc_stat_fd(const struct proc *proc, int number, struct stat *status)
{
	AUTO_CLOSE int handle = proc_resolve_fd(proc, number);

	return handle >= 0 && !fstat(handle, status);
}

int proc_open_fd(const struct proc *proc, int number, const char *path, struct error *error)
{
	AUTO_CLOSE int handle = proc_resolve_fd(proc, number);

	return file_reopen_regular(handle, path, error);
}

bool proc_fd_position(const struct proc *proc, int number, uint64_t *position)
{
	char name[32], text[64];

	snprintf(name, sizeof(name), "fdinfo/%d", number);
	if (!file_read_text(proc->directory, name, text, sizeof(text)))
		return false;

	const char *value = text_after(text, "pos:");

	*position = value ? strtoull(value, NULL, 10) : 0;
	return value != NULL;
}
