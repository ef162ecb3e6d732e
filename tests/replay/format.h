/*
 * What a recording saw, as a series of records. recordings.py has the same layout.
 *
 * A recording holds stack bytes and other memory, so only the tests make one.
 */
#pragma once

#include <stdint.h>

enum record_kind {
	RECORD_START,	    /* `first` is the time */
	RECORD_STOP,	    /* the same */
	RECORD_BATCH,	    /* the same. It follows the samples that were read then */
	RECORD_SAMPLE,	    /* a struct sample */
	RECORD_EVENT,	    /* a struct recorded_event */
	RECORD_MEMORY,	    /* a block of process `first`, from address `second` */
	RECORD_KERNEL_NAME, /* of the address `first` */
	RECORD_FILE_READ,   /* of `second` bytes at offset `first`, in the file of that path */
	RECORD_CLOCKS,	    /* how far the wall clock and the boot clock are ahead */
	RECORD_LOG_BYTES, /* those of a log, from offset `first`. Its path and a NUL come before */
};

struct record {
	uint32_t kind;
	uint32_t size; /* of the bytes, which are padded to a multiple of 8 */
	uint64_t first;
	uint64_t second;
	char bytes[];
};

struct recorded_event {
	uint64_t kind, time, since, pid, parent;
	uint64_t start, end, offset, inode, is_executable, is_shared;
	char path[];
};
