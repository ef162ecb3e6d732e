/*
 * Looks after the runtimes of processes that were already running: switches on those that can be,
 * switches them off again, and tells the user how to restart the others.
 */
#pragma once

#include "symbolize/tracker.h"

struct switchboard {
	struct tracker_observer observer;
	bool may_enable;
	bool is_wide; /* then a process that has not been sampled may be outside the scope */
	ARRAY(struct line) lines;
	struct idmap advised; /* runtimes, so that a pool of workers gets one message */
};

void switchboard_init(struct switchboard *board, bool may_enable, bool is_wide);
void switchboard_deinit(struct switchboard *board);

/* Deals with the runtimes that are ready. A process's files must have been polled once. */
void switchboard_poll(struct switchboard *board, uint64_t now);

/* Switches everything off, and reports what never became ready. */
void switchboard_close(struct switchboard *board);
