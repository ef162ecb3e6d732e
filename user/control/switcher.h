/*
 * Switching runtimes on and off, in processes that a target can hold up at no cost to us.
 *
 * Each runtime of each target gets a session: a process, reached through a socket, that answers
 * every request with one report. When our end is shut or closed, however jitprof ends, the session
 * undoes what it did, for however long the target makes it wait, and then exits.
 *
 * Sessions are forked from one process that is started early, so they stay small and hold none of
 * the recording's memory or descriptors.
 */
#pragma once

#include "control/switch_session.h"
#include "runtime/runtime.h"

/* Returns a socket to that process, or -1. Call it while this process is small. */
int switcher_start(struct error *error);

/* Returns the socket of a new session, or -1. Neither this nor the socket ever blocks. */
int switcher_open(int switcher, const struct proc *proc, const struct runtime *runtime,
		  struct error *error);

/* Checks a runtime through a session of its own, and gives up after a few seconds. */
enum switch_state switcher_check(const struct switch_target *target, const struct runtime *runtime,
				 struct error *error);
