/*
 * A file that another process of ours has open, and reads for us with a deadline.
 *
 * Its descriptor is a message socket, which base/file.h's functions take in place of a file's.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/macros.h"

#define SERVED_READ_MAX (64 * KIB)

struct served_request {
	uint64_t offset;
	uint64_t size; /* 0 asks for the file's status */
};

/* Only as many of the bytes are sent as there are. */
struct served_reply {
	int64_t result; /* the number of bytes, or minus an errno */
	union {
		struct stat status;
		uint8_t bytes[SERVED_READ_MAX];
	};
};
