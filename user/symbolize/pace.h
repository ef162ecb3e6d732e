/* How often a process is looked at, and how much it may cost. */
#pragma once

#include "symbolize/process.h"

struct pace {
	uint64_t tick;	     /* between polls of one that has samples waiting */
	uint64_t idle_poll;  /* between those of any other */
	uint64_t idle_check; /* between checks that it is alive, when no thread has exited */
	uint64_t search;     /* between looks through its descriptors */
	size_t max_bytes;    /* for its JIT code */
	/* It is one of many, none of which was asked for by name. */
	bool is_wide;
};

extern const struct pace pace_for_targets;
extern const struct pace pace_for_scope;

/* Checks and polls it if that is due, or with `force` if samples wait. Says how soon next. */
uint64_t pace_serve(const struct pace *pace, struct process *process, uint64_t now, bool force);

/* Whether it is no longer worth following: it can be taken up again if it is ever sampled. */
bool pace_is_dormant(const struct pace *pace, const struct process *process, uint64_t now);
