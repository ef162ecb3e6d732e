#include "proc/file_request.h"

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/nanoseconds.h"

void file_request_fail(const struct file_request *request, struct file_result *result)
{
	result->has_succeeded = false;
	error_set(&result->error, "cannot open %s: %m; %s", request->path,
		  errno == ETIMEDOUT ? "check that its file system is answering"
				     : "check that the process itself may read it");
}

static uint64_t since_1970(struct statx_timestamp time)
{
	return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static bool read_entry(int handle, struct file_entry *entry)
{
	struct statx status;

	if (statx(handle, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status))
		return false;
	*entry = (struct file_entry){
		.mode = status.stx_mode,
		.created = status.stx_mask & STATX_BTIME ? since_1970(status.stx_btime) : 0,
		.modified = since_1970(status.stx_mtime),
		.changed = since_1970(status.stx_ctime),
	};
	return !S_ISLNK(entry->mode) ||
	       readlinkat(handle, "", entry->link, sizeof(entry->link) - 1) > 0;
}

int file_request_run(const struct file_request *request, int handle, struct file_result *result)
{
	struct statfs filesystem = { 0 };
	SAVED_RIGHTS(saved);
	int fd = -1;

	result->cannot_restrict =
		request->is_restricted && !rights_assume(&request->rights, &saved);
	if (result->cannot_restrict) {
		file_request_fail(request, result);
		return -1;
	}
	switch (request->operation) {
	case FILE_FILESYSTEM:
		result->has_succeeded = !fstatfs(handle, &filesystem);
		result->filesystem = (uint64_t)filesystem.f_type;
		break;
	case FILE_STATUS:
		result->has_succeeded = !fstat(handle, &result->status);
		break;
	case FILE_ENTRY:
		result->has_succeeded = read_entry(handle, &result->entry);
		break;
	case FILE_RESOLVE:
		fd = file_resolve_within(handle, request->path, request->flags, 0);
		result->has_succeeded = fd >= 0;
		break;
	case FILE_OPEN:
		fd = file_reopen_regular(handle, request->path, &result->error);
		result->has_succeeded = fd >= 0;
		if (errno == EINVAL) /* the error says what kind of file it is */
			return fd;
		break;
	}
	if (!result->has_succeeded)
		file_request_fail(request, result);
	return fd;
}
