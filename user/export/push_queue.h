/*
 * The windows that have yet to be pushed, the oldest first. It does no locking of its own.
 *
 * A window is held as pprof until its turn, and then as requests, for as long as there is room.
 * With a directory, each window also has a mark there, ".NAME.unsent", by which a later jitprof
 * finds it. Byte N of the mark is zero if request N is done. So while none fails, the mark is only
 * a length, which needs no room on a full disk.
 */
#pragma once

#include "export/pyroscope_request.h"

#define PUSH_QUEUE_MAX_BYTES (16 * MIB)

struct unsent_request {
	struct pyroscope_request made; /* empty if it must be made from the stored file */
	bool is_done;
	/* For push_schedule.h. */
	unsigned failures;
	unsigned own_failures; /* that may be its fault, and not the server's */
	uint64_t last_try;
	uint64_t next_try;
};

struct unsent_window {
	uint64_t start;		   /* nanoseconds since 1970 */
	struct proto_buffer pprof; /* empty once it is split, or if only the file has it */
	ARRAY(struct unsent_request) requests;
	bool is_split;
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

/* Takes over `pprof`. */
void push_queue_add(struct push_queue *queue, uint64_t start, struct proto_buffer pprof);

/* Tries again to make the marks for which the disk had no room. Returns how many are missing. */
size_t push_queue_mark_all(struct push_queue *queue);

/* Reads a window from `pprof`, or if that is empty from its file. Needs no lock. */
bool push_queue_read(const struct push_queue *queue, uint64_t start,
		     const struct proto_buffer *pprof, struct profile *window);

/* Returns NULL if the window that began at `start` has been dropped. */
struct unsent_window *push_queue_find(const struct push_queue *queue, uint64_t start);

/*
 * These three may remove or move any window. A window is removed once all its requests are done.
 * The first takes what it needs from `requests`.
 */
void push_queue_set_requests(struct push_queue *queue, struct unsent_window *window,
			     struct pyroscope_requests *requests);
void push_queue_finish_request(struct push_queue *queue, struct unsent_window *window,
			       size_t number);
void push_queue_drop(struct push_queue *queue, struct unsent_window *window);
