/*
 * Looks after the runtimes that no reader serves: switches on those that can be, switches them off
 * again, and tells the user what the others need.
 *
 * The switching is done by control/switcher.h. Only closing waits for it, and not for long.
 */
#pragma once

#include "control/switcher.h"
#include "target/tracker.h"

struct runtime_enabler {
	struct tracker_observer observer;
	int switcher;	     /* its socket; -1 if nothing may be switched on */
	bool is_wide;	     /* then a process that has not been sampled may be outside the scope */
	bool has_only_dumps; /* which accepts the risks of switching; set it after initialising */
	const struct launch_plan *launch; /* NULL unless the processes are a command's */
	ARRAY(struct runtime_slot) slots;
	size_t sessions;
	runtime_set advised; /* so that a pool of workers gets one message */
	pid_t explained;    /* the last process whose lack of names the user has had the cure for */
	bool has_explained; /* that of any runtime, or the launch has */
};

/* Call it while this process is small. It needs deinitialising even if it fails. */
bool runtime_enabler_init(struct runtime_enabler *enabler, bool may_enable, bool is_wide,
			  const struct launch_plan *launch, struct error *error);
void runtime_enabler_deinit(struct runtime_enabler *enabler);

/* Deals with the runtimes that are ready. A process's files must have been polled once. */
void runtime_enabler_poll(struct runtime_enabler *enabler, uint64_t now);

/* Whether some runtime's first attempt is still under way. */
bool runtime_enabler_is_starting(const struct runtime_enabler *enabler);

/* The latest time for the next poll. A command may be brief, so its runtimes must not wait. */
uint64_t runtime_enabler_deadline(const struct runtime_enabler *enabler, uint64_t now);

/* Switches everything off, and reports what never became ready and what is still on. */
void runtime_enabler_close(struct runtime_enabler *enabler);
