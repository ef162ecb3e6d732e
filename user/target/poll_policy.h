/* How often a process is looked at, and how much it may cost. */
#pragma once

#include "target/process.h"

struct poll_policy {
	uint64_t tick;		/* between polls of a process that has samples waiting */
	uint64_t idle_poll;	/* between those of any other */
	uint64_t idle_check;	/* between checks that it is alive, when no thread has exited */
	uint64_t search;	/* between looks through its descriptors */
	size_t max_bytes;	/* for its JIT code */
	size_t max_total_bytes; /* for that of all processes */
	/* Each process is one of many, none of which was asked for by name. */
	bool is_wide;
};

extern const struct poll_policy poll_policy_for_targets;
extern const struct poll_policy poll_policy_for_scope;

/* Polls a process if that is due, or with `force` if samples wait. Returns how soon next. */
uint64_t poll_policy_serve(const struct poll_policy *policy, struct process *process, uint64_t now,
			   bool force);

/* Whether a process is no longer worth following. A sample would take it up again. */
bool poll_policy_is_dormant(const struct poll_policy *policy, const struct process *process,
			    uint64_t now);
