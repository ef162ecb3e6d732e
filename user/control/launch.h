/*
 * Starting a command so that it can be sampled from its first instruction.
 *
 * The child is forked before jitprof changes anything about itself, and so has the signal
 * dispositions, limits and descriptors that the user gave. It waits to be released, then execs.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "runtime/launch_plan.h"

/* How long the exit waits for files to be removed. Their removal then goes on without us. */
#define LAUNCH_REMOVAL_PATIENCE (3 * SECOND)

struct launch {
	struct launch_plan plan;
	pid_t pid;
	int channel;	    /* to the waiting child */
	int status;	    /* as from waitpid() */
	bool keeps_scratch; /* something that may still need it has outlived the command */
};

/* Unless it `asks_for_logs`, the command gets its environment and arguments unchanged. */
bool launch_init(struct launch *launch, char *const *arguments, bool asks_for_logs,
		 struct error *error);
void launch_deinit(struct launch *launch);

/*
 * Waits for the exec(), which a file system can hold up, unless `cancel` becomes readable. If the
 * command cannot be run, `status` becomes what a shell would give.
 */
bool launch_release(struct launch *launch, int cancel, struct error *error);
