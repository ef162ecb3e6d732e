/*
 * A dump that is written for as long as someone is reading it.
 *
 * The reader holds a shared flock() on the file or on its directory. The kernel drops that lock
 * however the reader ends, and a thread that has been waiting for it then closes the dump.
 *
 * Records that are lost interrupt it: it writes a notice that ends every name, in space that it has
 * set aside for that, and then nothing until it is resumed.
 */
#pragma once

#include <pthread.h>

#include "runtimes/hotspot/agent/records.h"

enum sink_state {
	SINK_WRITING,
	SINK_INTERRUPTED,
	SINK_CLOSED,
};

struct sink {
	pthread_mutex_t mutex;
	_Atomic enum sink_state state;
	int fd;
	int lock;
	uint64_t size;
	uint64_t reserved;    /* the file has space up to here */
	uint64_t interrupted; /* last */
	uintptr_t code_start; /* of all the code so far, written or not */
	uintptr_t code_end;
};

/*
 * `place` is an existing file, or a directory in which to make jit-PID.dump. Fails if nobody has
 * it locked. Once open, the sink must stay where it is for good.
 */
bool sink_open(struct sink *sink, const char *place);

void sink_write(struct sink *sink, const struct records *records);

/* Fails while there is no space. After it, all the code must be described again. */
bool sink_resume(struct sink *sink);
