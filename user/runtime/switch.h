/*
 * Making a running process describe its code, and making it stop again.
 *
 * Every step can block for as long as the process likes, so none may run in jitprof's own process.
 * Files are found, listed, created, renamed and removed with the process's rights alone.
 */
#pragma once

#include <sys/stat.h>

#include "proc/proc.h"
#include "runtime/launch_plan.h"

/* In the mode of a log that some jitprof had switched on, for any other to see. */
#define SWITCH_OUR_MARK S_ISVTX

struct switch_target {
	struct proc *proc;
	bool has_dump;	   /* one that we are already following */
	bool accepts_risk; /* the user has asked for logs, which may change how it runs */
	/* The address of a variable in the module whose file name starts with `prefix`. */
	bool (*find_variable)(const struct switch_target *target, const char *prefix,
			      const char *name, uint64_t *address);
	const struct timeline *space; /* for find_variable() */
};

enum switch_state {
	SWITCH_OFF,	 /* and ready to be switched on */
	SWITCH_USERS,	 /* on by the user's doing, so not to be touched */
	SWITCH_STARTING, /* ask again shortly */
	SWITCH_IMPOSSIBLE,
	SWITCH_ON,	 /* by turn_on() */
	SWITCH_STILL_ON, /* turn_off() has failed */
};

#define SWITCH_EXITED "it has exited; choose a process that is running"
#define SWITCH_STOPPED "it is stopped; let it continue"
#define SWITCH_UNSTARTED "its runtime has not finished starting; try again"

static inline enum switch_state switch_refuse(enum switch_state state, struct error *error,
					      const char *why)
{
	error_set(error, "%s", why);
	return state;
}

/*
 * Keeps every other jitprof from switching the process, until the descriptor is closed. Gives -1
 * if the process exits, or `cancel` becomes readable, before it is our turn.
 */
int switch_lock(struct proc *proc, int cancel);

/* As proc_resolve(), with the process's rights. */
int switch_resolve(const struct proc *proc, const char *path, int flags);

struct late_switch {
	const char *method; /* for the user: "through its ..." */

	/* Optional. Adds what switching on needs to a launch under --only-dumps. */
	void (*prepare_launch)(struct launch_plan *plan);

	/* Optional. Fails if this process might come to harm. check() asks that too. */
	bool (*is_safe)(struct proc *proc, bool accepts_risk, struct error *error);

	/* Changes nothing. For SWITCH_STARTING and SWITCH_IMPOSSIBLE, `error` says why. */
	enum switch_state (*check)(const struct switch_target *target, struct error *error);

	/*
	 * The caller has held switch_lock() since before check().
	 * Returns what turn_off() needs, or NULL. `*dump` may get a descriptor for the new dump.
	 */
	void *(*turn_on)(const struct switch_target *target, int *dump, struct error *error);

	/* The process may be gone. Frees `session` in any case. */
	bool (*turn_off)(void *session, struct proc *proc, struct error *error);
};
