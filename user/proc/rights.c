#include "proc/rights.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "proc/files.h"

#define READING (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH))

/* In a namespace of its own, a capability reaches only the files that are mapped into it. */
static bool shares_user_namespace(const struct proc *proc)
{
	struct stat ours, theirs;

	return !stat("/proc/self/ns/user", &ours) &&
	       !fstatat(proc->directory, "ns/user", &theirs, 0) && file_is_same(&ours, &theirs);
}

void rights_init(struct rights *rights, const struct proc *proc)
{
	char status[PROC_STATUS_SIZE];

	*rights = (struct rights){ .root = -1, .cwd = -1 };
	if (!file_read_text(proc->directory, "status", status, sizeof(status)) ||
	    !strstr(status, "\nCapEff:"))
		return;
	/* The fourth ids are those that file access goes by. */
	rights->user.uid = (uid_t)proc_status_field(status, "\nUid:", 3, 10);
	rights->user.gid = (gid_t)proc_status_field(status, "\nGid:", 3, 10);
	if (shares_user_namespace(proc))
		rights->capabilities = proc_status_field(status, "\nCapEff:", 0, 16) & READING;

	char *at = strstr(status, "\nGroups:\t");

	for (at = at ? at + strlen("\nGroups:\t") : ""; *at >= '0' && *at <= '9'; at += *at == ' ')
		*array_add(&rights->groups) = (gid_t)strtoul(at, &at, 10);
	rights->root = fcntl(proc->root, F_DUPFD_CLOEXEC, 0);
	rights->cwd = openat(proc->directory, "cwd", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void rights_deinit(struct rights *rights)
{
	array_free(&rights->groups);
	cleanup_fd(&rights->root);
	cleanup_fd(&rights->cwd);
}

static int open_as_user(const struct rights *rights, const char *path)
{
	uint64_t capabilities = user_capabilities();
	struct error ignored;
	struct user saved;
	int fd = -1;

	if (user_borrow(rights->user, &saved) &&
	    user_set_capabilities(capabilities & rights->capabilities)) {
		AUTO_CLOSE int handle =
			resolve_within(*path == '/' ? rights->root : rights->cwd, path, 0);

		fd = file_reopen_regular(handle, path, &ignored);
	}
	user_set_capabilities(capabilities);
	user_restore(&saved);
	user_set_capabilities(capabilities);
	return fd;
}

int rights_open(const struct rights *rights, const char *path)
{
	int count = getgroups(0, NULL);
	AUTO_FREE gid_t *groups = alloc_zeroed((size_t)MAX(count, 0), sizeof(*groups));

	if (rights->root < 0 || getgroups(count, groups) < 0 ||
	    !user_set_groups(rights->groups.items, rights->groups.count))
		return -1;

	int fd = open_as_user(rights, path);

	user_set_groups(groups, (size_t)count);
	return fd;
}
