#include "proc/file_helper.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/macros.h"
#include "base/message.h"
#include "base/text.h"
#include "base/worker.h"
#include "proc/file_server.h"

/* Linux 6.8 has ids that are never reused. An older kernel ignores the request for them. */
#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE 0x4000U
#endif
#define MOUNT_ID_LIFE (10 * SECOND)
#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e

/* One request, on its way. */
struct attempt {
	struct file_helper *helper;
	bool trusts_overlays;
	struct file_request *request;
	struct file_result *result;
};

bool file_helper_init(struct file_helper *helper, struct error *error)
{
	*helper = (struct file_helper){
		.socket = child_start("jitprof-files", file_server_run, NULL, error),
	};
	return helper->socket >= 0;
}

void file_helper_deinit(struct file_helper *helper)
{
	cleanup_fd(&helper->socket);
	idmap_deinit(&helper->filesystems);
}

uint64_t file_mount_id(int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID_UNIQUE, &status))
		return 0;
	return status.stx_mnt_id;
}

int file_helper_ask(struct file_helper *helper, const struct file_request *request, int handle,
		    struct file_result *result)
{
	bool gives_fd = request->operation == FILE_RESOLVE || request->operation == FILE_OPEN;
	int fd = -1;

	if (message_exchange(helper->socket, request, sizeof(*request), handle, result,
			     sizeof(*result), &fd) != sizeof(*result)) {
		errno = ETIMEDOUT;
		file_request_fail(request, result);
	} else if (result->has_succeeded && gives_fd && fd < 0) {
		errno = EMFILE;
		file_request_fail(request, result);
	}
	return fd;
}

/* Returns 0 if the file system does not say. */
static uint64_t find_filesystem(const struct attempt *attempt, int handle, uint64_t mount)
{
	struct file_helper *helper = attempt->helper;
	uint64_t now = worker_now();

	if (now >= helper->filesystems_expire) {
		idmap_deinit(&helper->filesystems);
		helper->filesystems_expire = now + MOUNT_ID_LIFE;
	}

	uintptr_t known = (uintptr_t)idmap_get(&helper->filesystems, mount);

	if (!known) {
		struct file_request request = { .operation = FILE_FILESYSTEM, .blocker = mount };
		struct file_result result = { 0 };

		memcpy(request.path, attempt->request->path, sizeof(request.path));
		file_helper_ask(helper, &request, handle, &result);
		known = result.filesystem + 1;
		idmap_set(&helper->filesystems, mount, (void *)known);
	}
	return known - 1;
}

/* Whether only a disk or memory is behind `handle`. If not, its mount is the request's blocker. */
static bool is_local(const struct attempt *attempt, int handle)
{
	static const uint64_t local[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,	  ZFS_MAGIC,
		BCACHEFS_MAGIC,	  F2FS_SUPER_MAGIC, EROFS_SUPER_MAGIC_V1, SQUASHFS_MAGIC,
		TMPFS_MAGIC,	  RAMFS_MAGIC,	    HUGETLBFS_MAGIC,
	};
	uint64_t mount = file_mount_id(handle);
	uint64_t filesystem = mount ? find_filesystem(attempt, handle, mount) : 0;
	/* An overlay is only as prompt as its layers, which we cannot see. */
	bool found = filesystem == OVERLAYFS_SUPER_MAGIC && attempt->trusts_overlays;

	for (size_t i = 0; i < ARRAY_SIZE(local); i++)
		found |= filesystem == local[i];
	if (!found)
		attempt->request->blocker = mount;
	return found;
}

/*
 * Resolves `path` from the kernel's cache, once each missing name has been looked up in its own,
 * local, directory. Fails with EAGAIN if that is not enough.
 */
static int resolve_locally(const struct attempt *attempt, int root, const char *path, int flags)
{
	int fd = file_resolve_within(root, path, flags, RESOLVE_CACHED);
	const char *name = text_basename(path);

	if (fd >= 0 || errno != EAGAIN || !*name)
		return fd;

	AUTO_FREE char *parent = alloc_printf("%.*s", (int)MAX(name - path - 1, 0), path);
	AUTO_CLOSE int directory = *parent ? resolve_locally(attempt, root, parent, O_DIRECTORY)
					   : fcntl(root, F_DUPFD_CLOEXEC, 0);

	if (directory < 0)
		return -1;
	if (!is_local(attempt, directory)) {
		errno = EAGAIN;
		return -1;
	}

	AUTO_CLOSE int found = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return found < 0 ? -1 : file_resolve_within(root, path, flags, RESOLVE_CACHED);
}

/* The result has EAGAIN if only the helper can go on. */
static int try_resolving(const struct attempt *attempt, int root)
{
	struct file_request *request = attempt->request;
	struct file_result *result = attempt->result;
	SAVED_RIGHTS(saved);
	int fd = -1;

	/* Unless a mount proves to be in the way, only the path says what it would wait for. */
	request->blocker = intern_hash(request->path, strlen(request->path));
	result->cannot_restrict =
		request->is_restricted && !rights_assume(&request->rights, &saved);
	if (!result->cannot_restrict)
		fd = resolve_locally(attempt, root, request->path, request->flags);
	result->has_succeeded = fd >= 0;
	if (fd < 0)
		file_request_fail(request, result);
	return fd;
}

int file_helper_run(struct file_helper *helper, bool trusts_overlays, struct file_request *request,
		    int handle, struct file_result *result)
{
	const struct attempt attempt = {
		.helper = helper,
		.trusts_overlays = trusts_overlays,
		.request = request,
		.result = result,
	};

	if (!helper || handle < 0)
		return file_request_run(request, handle, result);
	if (request->operation != FILE_RESOLVE)
		return is_local(&attempt, handle)
			       ? file_request_run(request, handle, result)
			       : file_helper_ask(helper, request, handle, result);

	int fd = try_resolving(&attempt, handle);

	return fd >= 0 || result->error.code != EAGAIN
		       ? fd
		       : file_helper_ask(helper, request, handle, result);
}
