/*
 * The windows that have yet to be pushed, the oldest first. It does no locking of its own.
 *
 * A window's requests are held in memory for as long as there is room. With a directory, each
 * window also has a mark there, an empty file ".NAME.unsent", by which a later jitprof finds it.
 * The mark's length counts the requests already made: a length needs no room on a full disk.
 */
#pragma once

#include "export/pyroscope_request.h"

#define PUSH_QUEUE_MAX_BYTES (16 * MIB)

struct unsent_window {
	uint64_t start;			    /* nanoseconds since 1970 */
	struct pyroscope_requests requests; /* empty if they must be made from the stored file */
	size_t requests_done;
	bool is_marked;
};

struct push_queue {
	int directory; /* the archive's, which closes it; or -1 */
	ARRAY(struct unsent_window) windows;
	size_t bytes;
	uint64_t dropped; /* windows */
};

/* Takes up what an earlier run left unsent. */
void push_queue_init(struct push_queue *queue, int directory);
void push_queue_deinit(struct push_queue *queue);

/* Takes over `requests`. */
void push_queue_add(struct push_queue *queue, uint64_t start, struct pyroscope_requests requests);

/* Tries again to make the marks for which the disk had no room. Returns how many are missing. */
size_t push_queue_mark_all(struct push_queue *queue);

/* Makes a window's requests from its stored file, and needs no lock. Fails if it is unreadable. */
bool push_queue_load(const struct push_queue *queue, uint64_t start,
		     struct pyroscope_requests *requests);

/* These two do nothing if the window that began at `start` has been dropped meanwhile. */
void push_queue_note_progress(struct push_queue *queue, uint64_t start, size_t requests_done);
void push_queue_remove(struct push_queue *queue, uint64_t start);
