/*
 * Looks after a launched command's runtimes: passes on what the launch had to say about each, and
 * tells control/leftover_remover.h of those that write files because we asked them to.
 */
#pragma once

#include "control/launch.h"
#include "target/tracker.h"

struct launch_cleanup {
	struct tracker_observer observer;
	struct launch *launch;
	int remover; /* a socket that never blocks; -1 if no runtime was asked for a file */
	bool has_lost_notices;
	ARRAY(struct watched_process) watched;
};

/* Call it while this process is small. `launch` may be NULL. Deinitialise even if it fails. */
bool launch_cleanup_init(struct launch_cleanup *cleanup, struct launch *launch,
			 struct error *error);

/* The tracker must have been deinitialised. Waits a few seconds at most for the files to go. */
void launch_cleanup_deinit(struct launch_cleanup *cleanup);

/*
 * Learns which logs are ours, and notes changes of working directory. Call it at every wake: a new
 * thread causes one, and each of Node's workers makes a log wherever the process is by then.
 */
void launch_cleanup_poll(struct launch_cleanup *cleanup);
