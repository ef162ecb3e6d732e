#include "proc/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "proc/file_helper.h"

#define FD_INFO_SIZE 128

/* Makes a request about `handle`, with the process's rights if `is_restricted`. */
static int run(const struct proc *proc, enum file_operation operation, int handle, const char *path,
	       int flags, bool is_restricted, struct file_result *result)
{
	struct file_request request = {
		.operation = operation,
		.flags = flags,
		.is_restricted = is_restricted,
		.rights = proc->rights,
	};

	snprintf(request.path, sizeof(request.path), "%s", path);

	int fd = file_helper_run(proc->helper, proc->shares_users, &request, handle, result);

	if (!result->has_succeeded)
		errno = result->error.code;
	return fd;
}

static bool stat_handle(const struct proc *proc, int handle, const char *path, struct stat *status)
{
	struct file_result result;

	if (handle < 0)
		return false;
	run(proc, FILE_STATUS, handle, path, 0, false, &result);
	if (result.has_succeeded)
		*status = result.status;
	return result.has_succeeded;
}

int proc_resolve(const struct proc *proc, const char *path, int flags)
{
	struct file_result result;

	return run(proc, FILE_RESOLVE, proc->root, path, flags, false, &result);
}

bool proc_stat_path(const struct proc *proc, const char *path, struct stat *status)
{
	AUTO_CLOSE int handle = proc_resolve(proc, path, O_NOFOLLOW);

	return stat_handle(proc, handle, path, status);
}

int proc_open_handle(const struct proc *proc, int handle, const char *path, struct error *error)
{
	struct file_result result;

	if (handle < 0)
		return file_reopen_regular(handle, path, error);

	int fd = run(proc, FILE_OPEN, handle, path, 0, false, &result);

	if (fd < 0)
		*error = result.error;
	return fd;
}

static int open_path(const struct proc *proc, int directory, const char *path, int flags,
		     bool is_restricted, struct file_result *result)
{
	AUTO_CLOSE int handle =
		run(proc, FILE_RESOLVE, directory, path, flags, is_restricted, result);

	return handle < 0 ? -1 : run(proc, FILE_OPEN, handle, path, 0, is_restricted, result);
}

/* Where we may not become the process's user, as in the service, the file's mode must do. */
static int open_if_allowed(const struct proc *proc, const char *path, int flags,
			   struct error *error)
{
	struct file_result result;
	struct stat status;
	int fd = open_path(proc, proc->root, path, flags, true, &result);

	if (fd < 0 && result.cannot_restrict) {
		fd = open_path(proc, proc->root, path, flags, false, &result);
		if (fd >= 0 &&
		    !(file_stat(fd, &status) && rights_allow_reading(&proc->rights, &status))) {
			cleanup_fd(&fd);
			errno = EACCES;
			error_set(
				&result.error,
				"process %d may not read %s; remove it if it is not that process's",
				proc->pid, path);
		}
	}
	if (fd < 0)
		*error = result.error;
	return fd;
}

int proc_open_named(struct proc *proc, const char *path, int flags, struct error *error)
{
	struct stat status;

	/* Most such files do not exist, and assuming rights costs more than finding that out. */
	if (!proc_stat_path(proc, path, &status) && errno == ENOENT)
		return file_reopen_regular(-1, path, error);
	proc_refresh(proc);

	AUTO_CLOSE int fd = open_if_allowed(proc, path, flags, error);
	bool is_found = fd >= 0 ? file_stat(fd, &status) : proc_stat_path(proc, path, &status);

	if (!is_found || !S_ISREG(status.st_mode) || !status.st_uid ||
	    status.st_uid == proc->rights.user.uid)
		return take_fd(&fd);
	errno = EPERM;
	error_set(error,
		  "%s belongs to user %u, but process %d runs as user %u; remove it if it is not "
		  "that process's",
		  path, status.st_uid, proc->pid, proc->rights.user.uid);
	return -1;
}

int proc_resolve_cwd(const struct proc *proc)
{
	return openat(proc->directory, "cwd", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int proc_open_source(const struct proc *proc, int cwd, const char *path, struct error *error)
{
	struct file_result result;
	int fd = open_path(proc, *path == '/' ? proc->root : cwd, path, 0, true, &result);

	if (fd < 0)
		*error = result.error;
	return fd;
}

bool proc_read_entry(const struct proc *proc, int cwd, const char *path, struct file_entry *entry)
{
	struct file_result result;
	AUTO_CLOSE int handle = run(proc, FILE_RESOLVE, *path == '/' ? proc->root : cwd, path,
				    O_NOFOLLOW, true, &result);

	if (handle >= 0)
		run(proc, FILE_ENTRY, handle, path, 0, true, &result);
	if (result.has_succeeded)
		*entry = result.entry;
	return result.has_succeeded;
}

/* Overlayfs reports other devices, and other high bits, to stat(). */
static bool is_inode(const struct stat *status, uint64_t inode)
{
	return (uint32_t)status->st_ino == (uint32_t)inode;
}

/* Takes over `fd`. */
static int keep_if_mapped(int fd, const struct proc_mapping *mapping)
{
	struct stat status;

	if (fd >= 0 && !(file_stat(fd, &status) && is_inode(&status, mapping->inode)))
		cleanup_fd(&fd);
	return fd;
}

/* `link` is in the process's /proc directory. */
static int open_link(const struct proc *proc, const char *link, const char *path,
		     struct error *error)
{
	AUTO_CLOSE int handle = openat(proc->directory, link, O_PATH | O_CLOEXEC);

	return proc_open_handle(proc, handle, path, error);
}

int proc_open_mapped(struct proc *proc, const struct proc_mapping *mapping)
{
	struct error error = { 0 };
	const char *link =
		SHORT_PATH("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);

	int fd = keep_if_mapped(open_link(proc, link, mapping->path, &error), mapping);

	/* The mapping may since have been split or removed, or the process may be gone. */
	if (fd < 0 && error.code != ETIMEDOUT)
		fd = keep_if_mapped(open_if_allowed(proc, mapping->path, O_NOFOLLOW, &error),
				    mapping);
	if (fd < 0 && error.code != ETIMEDOUT)
		fd = keep_if_mapped(open_link(proc, "exe", mapping->path, &error), mapping);
	if (fd < 0 ? error.code == ETIMEDOUT : file_is_served(fd))
		proc_note_remote_mapping(proc);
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

bool proc_stat_fd(const struct proc *proc, int number, struct stat *status)
{
	AUTO_CLOSE int handle =
		openat(proc->directory, SHORT_PATH("fd/%d", number), O_PATH | O_CLOEXEC);

	return stat_handle(proc, handle, "a file that a process has open", status);
}

/* The number on a line of /proc/PID/fdinfo/N, which `text` holds. */
static uint64_t info_field(const char *text, const char *key, int base)
{
	const char *line = strstr(text, key);

	return line ? strtoull(line + strlen(key), NULL, base) : 0;
}

static bool read_info(const struct proc *proc, int number, char text[FD_INFO_SIZE])
{
	return file_read_text(proc->directory, SHORT_PATH("fdinfo/%d", number), text, FD_INFO_SIZE);
}

int proc_open_fd(const struct proc *proc, int number, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open_link(proc, SHORT_PATH("fd/%d", number), path, error);
	char info[FD_INFO_SIZE];
	struct stat status;

	/* Anyone can have an O_PATH descriptor for any file, and can swap it meanwhile. */
	if (fd < 0 || (file_stat(fd, &status) && read_info(proc, number, info) &&
		       !(info_field(info, "\nflags:", 8) & O_PATH) &&
		       is_inode(&status, info_field(info, "\nino:", 10))))
		return take_fd(&fd);
	errno = ENOENT;
	error_set(error, "process %d does not have %s open; ignoring it", proc->pid, path);
	return -1;
}

bool proc_fd_position(const struct proc *proc, int number, uint64_t *position)
{
	char info[FD_INFO_SIZE];

	if (!read_info(proc, number, info))
		return false;
	*position = info_field(info, "pos:", 10);
	return true;
}
