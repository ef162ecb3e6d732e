/*
 * One step in reaching a target's file that could block, if its file system has stopped answering.
 *
 * A request holds no pointer, so that it can be carried out here or sent to the file helper.
 */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "proc/rights.h"

enum file_operation {
	FILE_FILESYSTEM, /* gives the magic number of a handle's file system */
	FILE_STATUS,	 /* gives a handle's status */
	FILE_ENTRY,	 /* gives a handle's entry */
	FILE_RESOLVE,	 /* gives a handle for `path`, inside the directory that is the handle */
	FILE_OPEN,	 /* opens a handle's file for reading, if it is a regular one */
};

struct file_request {
	enum file_operation operation;
	int flags;	    /* for FILE_RESOLVE: O_NOFOLLOW or O_DIRECTORY */
	uint64_t blocker;   /* requests with the same number would wait for the same thing */
	bool is_restricted; /* to `rights` */
	struct rights rights;
	char path[PATH_MAX]; /* but for FILE_RESOLVE, only for messages */
};

/* A file, a directory or a link. Times are since 1970, and 0 if unknown. */
struct file_entry {
	mode_t mode;
	uint64_t created;
	uint64_t modified;
	uint64_t changed; /* in any way; unlike `modified`, it cannot be set back */
	char link[PATH_MAX];
};

struct file_result {
	bool has_succeeded;
	bool cannot_restrict; /* we may not assume those rights */
	uint64_t filesystem;
	struct stat status;
	struct file_entry entry;
	struct error error;
};

/* `handle` is an O_PATH descriptor. Returns the new descriptor, if the request makes one; or -1. */
int file_request_run(const struct file_request *request, int handle, struct file_result *result);

/* For a request that had no answer, for the reason in errno. */
void file_request_fail(const struct file_request *request, struct file_result *result);
