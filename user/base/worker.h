/* A thread with a lock and a way to sleep, for work that may block while sampling must not. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"

/* A zeroed one has no thread, and can be locked. */
struct worker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool is_started;
	bool is_stopping; /* the thread should end; read it with the lock */
};

/* The thread takes no signals. */
bool worker_start(struct worker *worker, void *(*run)(void *), void *context, struct error *error);
void worker_join(struct worker *worker);
/* Sets `is_stopping`, wakes the thread and joins it. */
void worker_stop(struct worker *worker);

void worker_lock(struct worker *worker);
void worker_unlock(struct worker *worker);

/* These need the lock. A wait ends at a wake, or at `deadline`, which may be UINT64_MAX. */
void worker_wait(struct worker *worker, uint64_t deadline);
void worker_wake(struct worker *worker);

/* The clock for deadlines. */
uint64_t worker_now(void);

/*
 * For the calling thread, if it samples. Its tick would otherwise wait for the running thread to
 * block. Kernels before 6.12 ignore the request, and mostly let a thread that wakes run at once.
 */
void worker_ask_for_short_slices(void);
