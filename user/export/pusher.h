/* Sending windows to Pyroscope from a thread of its own. Any thread may call these. */
#pragma once

#include "base/cursor.h"
#include "export/credentials.h"

struct push_counts {
	/* Requests. */
	uint64_t accepted;
	uint64_t refused;
	uint64_t failed; /* and to be tried again */
	/* Windows. */
	uint64_t dropped;
	uint64_t waiting;
};

/* `directory` is the archive's, or -1. It and `credentials` must outlive the pusher. */
struct pusher *pusher_create(const char *url, const struct credentials *credentials, int directory,
			     struct error *error);
bool pusher_start(struct pusher *pusher, struct error *error);
void pusher_destroy(struct pusher *pusher);

/* Call this before storing the window, so that it cannot be on disk without its mark. */
void pusher_add(struct pusher *pusher, uint64_t start, struct cursor pprof);

/* Gives the waiting windows a few seconds more, and logs how many are left. */
void pusher_finish(struct pusher *pusher);

struct push_counts pusher_counts(struct pusher *pusher);
