/*
 * The windows that have yet to be pushed, the oldest first. It does no locking of its own.
 *
 * Each is held in memory for as long as there is room. With a directory, each also has an empty
 * file there, ".NAME.unsent", by which a later jitprof finds it. That file's length counts the
 * requests already made: a length needs no room on a full disk.
 */
#pragma once

#include "profile/protobuf.h"

#define OUTBOX_MAX_BYTES (16u << 20)

struct letter {
	uint64_t start;		    /* nanoseconds since 1970 */
	struct proto_buffer window; /* empty if it must be read from the directory */
	size_t parts_done;
	bool is_marked;
};

struct outbox {
	int directory; /* not ours; or -1 */
	ARRAY(struct letter) letters;
	size_t bytes;
	uint64_t dropped; /* windows */
};

/* Takes up what an earlier run left unsent. */
void outbox_init(struct outbox *outbox, int directory);
void outbox_deinit(struct outbox *outbox);

/* Keeps a copy. */
void outbox_add(struct outbox *outbox, uint64_t start, struct cursor window);

/* Tries again to make the marks for which the disk had no room. */
void outbox_mark_all(struct outbox *outbox);

/* Gives a copy of the window; an empty one if it can no longer be had. */
struct proto_buffer outbox_read(const struct outbox *outbox, const struct letter *letter);

/* These go by `start`, and do nothing if that window has been dropped meanwhile. */
void outbox_note_progress(struct outbox *outbox, uint64_t start, size_t parts_done);
void outbox_remove(struct outbox *outbox, uint64_t start);
