/* Making a running process describe its code, and making it stop again. */
#pragma once

#include "proc/proc.h"

struct switch_target {
	struct proc *proc;
	bool has_dump; /* one that we are already following */
	/* The address of a variable in the module whose file name starts with `prefix`. */
	bool (*find_variable)(const struct switch_target *target, const char *prefix,
			      const char *name, uint64_t *address);
};

enum switch_state {
	SWITCH_OFF,	 /* and ready to be switched on */
	SWITCH_USERS,	 /* on by the user's doing, so not to be touched */
	SWITCH_STARTING, /* ask again shortly */
	SWITCH_IMPOSSIBLE,
};

#define SWITCH_STOPPED "it is stopped; let it continue"
#define SWITCH_UNSTARTED "its runtime has not finished starting; try again"

static inline enum switch_state switch_refuse(enum switch_state state, struct error *error,
					      const char *why)
{
	error_set(error, "%s", why);
	return state;
}

struct late_switch {
	const char *method; /* for the user: "through its ..." */

	/* Changes nothing. For the last two states, `error` says why. */
	enum switch_state (*check)(const struct switch_target *target, struct error *error);

	/*
	 * Returns what turn_off() needs, or NULL. `*dump` may get a descriptor for the new dump.
	 */
	void *(*turn_on)(const struct switch_target *target, int *dump, struct error *error);

	/* The process may be gone. Frees `session` in any case. */
	bool (*turn_off)(void *session, struct proc *proc, struct error *error);
};
