/*
 * A dump that is written for as long as someone is reading it.
 *
 * The reader holds a shared flock() on the file or on its directory. The kernel drops that lock
 * however the reader ends, and a thread that has been waiting for it then closes the dump.
 */
#pragma once

#include <pthread.h>

#include "agent/records.h"

struct sink {
	pthread_mutex_t mutex;
	int fd; /* -1 once closed */
	int lock;
};

/*
 * `place` is an existing file, or a directory in which to make jit-PID.dump. Fails if nobody has
 * it locked. Once open, the sink must stay where it is for good.
 */
bool sink_open(struct sink *sink, const char *place);

/* Fails once the dump is closed, or the disk is full. */
bool sink_write(struct sink *sink, const struct records *records);
