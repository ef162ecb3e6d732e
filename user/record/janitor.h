/*
 * Looks after a launched command's runtimes: passes on what the launch had to say about each, and
 * removes the files that each wrote because we asked it to, and no others.
 */
#pragma once

#include "record/launch.h"
#include "symbolize/tracker.h"

struct janitor {
	struct tracker_observer observer;
	struct launch *launch;
	ARRAY(struct claim) claims;
};

void janitor_init(struct janitor *janitor, struct launch *launch);

/* The tracker must have been deinitialised. */
void janitor_deinit(struct janitor *janitor);
