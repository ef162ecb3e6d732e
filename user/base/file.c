#include "base/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/macros.h"
#include "base/message.h"
#include "base/served_file.h"

#define SEARCH_CHUNK (256 * KIB)
#define LONGEST_SEARCH (128 * MIB)

char *file_format_path(char *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(out, SHORT_PATH_SIZE, format, args);
	va_end(args);
	return out;
}

static const char *kind_of(mode_t mode)
{
	switch (mode & S_IFMT) {
	case S_IFLNK:
		return "a symbolic link";
	case S_IFIFO:
		return "a FIFO";
	case S_IFDIR:
		return "a directory";
	case S_IFSOCK:
		return "a socket";
	default:
		return "a device";
	}
}

static int open_failed(const char *path, struct error *error)
{
	error_set(error, "cannot open %s: %m; %s", path,
		  errno == EACCES || errno == EPERM ? "run as its owner, or with sudo"
						    : "check the path");
	return -1;
}

int file_resolve_within(int root, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = {
		.flags = (uint64_t)(O_PATH | O_CLOEXEC | flags),
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve,
	};
	int fd, tries = resolve & RESOLVE_CACHED ? 1 : 4;

	/* EAGAIN: a rename or a mount raced with a "..". */
	do
		fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && --tries);
	return fd;
}

int file_reopen_regular(int handle, const char *path, struct error *error)
{
	struct stat status;

	if (handle < 0 || fstat(handle, &status))
		return open_failed(path, error);
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		error_set(error, "%s is %s, not a regular file; %s", path, kind_of(status.st_mode),
			  S_ISLNK(status.st_mode) ? "use the file that it points to"
						  : "use the file that the runtime writes");
		return -1;
	}

	/* O_NONBLOCK: the owner could hold a lease on the file. */
	int fd = open(FD_PATH(handle), O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? open_failed(path, error) : fd;
}

int file_open_regular(const char *path, struct error *error)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct statfs filesystem;

	/* /proc/PID/fd/N is the only way to a deleted file. */
	if (handle >= 0 && !fstatfs(handle, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC) {
		close(handle);
		handle = open(path, O_PATH | O_CLOEXEC);
	}
	return file_reopen_regular(handle, path, error);
}

/* Returns the size of the answer, or -1. errno is ETIMEDOUT if the deadline passed. */
static ssize_t ask_server(int socket, struct served_request request, void *out)
{
	struct served_reply reply;

	if (message_exchange(socket, &request, sizeof(request), -1, &reply, sizeof(reply), NULL) <=
	    0)
		reply.result = -ETIMEDOUT;
	if (reply.result < 0) {
		errno = (int)-reply.result;
		return -1;
	}
	memcpy(out, reply.bytes, (size_t)reply.result);
	return reply.result;
}

bool file_stat(int fd, struct stat *status)
{
	return !fstat(fd, status) && (!S_ISSOCK(status->st_mode) ||
				      ask_server(fd, (struct served_request){ 0 }, status) >= 0);
}

bool file_is_served(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISSOCK(status.st_mode);
}

size_t file_read_some(int fd, uint64_t offset, void *out, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (char *)out + done, size - done, (off_t)(offset + done));

		if (got < 0 && errno == ESPIPE && file_is_served(fd))
			got = ask_server(fd,
					 (struct served_request){
						 offset + done, MIN(size - done, SERVED_READ_MAX) },
					 (char *)out + done);
		if (got > 0)
			done += (size_t)got;
		else if (got == 0 || errno != EINTR)
			break;
	}
	return done;
}

uint64_t file_find(int fd, uint64_t from, const void *bytes, size_t size)
{
	AUTO_FREE char *chunk = alloc_bytes(SEARCH_CHUNK + size);

	for (uint64_t at = from; at - from < LONGEST_SEARCH; at += SEARCH_CHUNK) {
		size_t got = file_read_some(fd, at, chunk, SEARCH_CHUNK + size);
		const char *found = memmem(chunk, got, bytes, size);

		if (found || got < SEARCH_CHUNK)
			return found ? at + (uint64_t)(found - chunk) : 0;
	}
	return 0;
}

bool file_write(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const char *)data + done, size - done);

		if (put < 0 && errno != EINTR)
			return false;
		done += put > 0 ? (size_t)put : 0;
	}
	return true;
}

DIR *file_list(int directory, const char *path)
{
	int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? NULL : fdopendir(fd);
}

bool file_read_text(int directory, const char *path, char *out, size_t size)
{
	AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, out, size - 1);

	out[got > 0 ? got : 0] = '\0';
	return got >= 0;
}

bool file_system_runs_code(int fd)
{
	struct statvfs filesystem;

	return !fstatvfs(fd, &filesystem) && !(filesystem.f_flag & ST_NOEXEC);
}
