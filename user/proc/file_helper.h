/*
 * Reaching a target's files without ever being blocked by its file systems.
 *
 * A request that only a disk or memory can delay is carried out here. Any other, as on FUSE or NFS,
 * goes to a process of ours that answers within a second, if only to say that it could not.
 */
#pragma once

#include "base/idmap.h"
#include "proc/file_request.h"

struct file_helper {
	int socket;
	struct idmap filesystems; /* by mount, its magic number plus one */
	uint64_t filesystems_expire;
};

/* The process is a copy of this one, so start it while this one is small. */
bool file_helper_init(struct file_helper *helper, struct error *error);
void file_helper_deinit(struct file_helper *helper);

/*
 * As file_request_run(), but an opened file may be a served one. `helper` may be NULL, for a caller
 * that can afford to block. `trusts_overlays`: no ordinary user could have made the mounts.
 */
int file_helper_run(struct file_helper *helper, bool trusts_overlays, struct file_request *request,
		    int handle, struct file_result *result);

/* The same, but always in the helper. The request must have its `blocker`. */
int file_helper_ask(struct file_helper *helper, const struct file_request *request, int handle,
		    struct file_result *result);

/* Tells the mount that `fd` is on from every other. Never blocks; gives 0 if it fails. */
uint64_t file_mount_id(int fd);
