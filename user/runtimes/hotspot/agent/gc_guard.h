/*
 * Keeps a race in HotSpot, which any agent that asks for compiled methods exposes, from killing it.
 *
 * The service thread takes events about methods from a queue, and may do so during a collection.
 * The collector looks at the event in hand and then at the queue, so it can miss one that moves
 * between the two. It unloads that method, and the JVM aborts on posting the event. Nothing moves
 * once the service thread has gone to sleep, so each collection first waits for that.
 */
#pragma once

#include <stdint.h>

/* A zeroed guard is active. */
struct gc_guard {
	int thread; /* the service thread's id, once found */
	int searches;
	_Atomic uint64_t ends; /* 0 while events can be queued */
};

/* Waits for the service thread to sleep. Call it at the start of a collection. */
void gc_guard_wait(struct gc_guard *guard);

/* No more events will be queued. The guard stays until the queue must have emptied. */
void gc_guard_retire(struct gc_guard *guard);
