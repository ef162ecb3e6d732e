/*
 * Starting a command so that it can be sampled from its first instruction.
 *
 * The child is forked before jitprof changes anything about itself, and so has the signal
 * dispositions, limits and descriptors that the user gave. It waits to be released, then execs.
 */
#pragma once

#include "runtime/launch_plan.h"

struct launch {
	struct launch_plan plan;
	pid_t pid;
	int channel;	    /* to the waiting child */
	int status;	    /* as from waitpid() */
	bool keeps_scratch; /* something that may still need it has outlived the command */
};

/* With `enable`, the command's environment asks runtimes to describe their code. */
bool launch_init(struct launch *launch, char *const *arguments, bool enable, struct error *error);
void launch_deinit(struct launch *launch);

/* If the command cannot be run, `status` becomes what a shell would give. */
bool launch_release(struct launch *launch, struct error *error);

/* Blocks until the command has ended. */
void launch_reap(struct launch *launch);
