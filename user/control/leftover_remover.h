/*
 * The process that removes what a launched command's runtimes wrote because of us.
 *
 * It reads their settings and works in their directories, either of which can block. It uses each
 * process's own rights. Once jitprof has left, however it left, it stays until the last process
 * that it was told of has ended.
 */
#pragma once

#include <limits.h>

#include "control/leftover_choice.h"

enum leftover_notice_kind {
	LEFTOVER_STARTED,    /* `runtime` has turned up in the process */
	LEFTOVER_DIRECTORY,  /* the process may have written in `directory` */
	LEFTOVER_ENDED,	     /* its files may go */
	LEFTOVER_SUPERSEDED, /* it has ended, but their names are now a later program's */
};

/* It comes with a descriptor for the process's root, and ends where `directory` does. */
struct leftover_notice {
	enum leftover_notice_kind kind;
	uint64_t serial;      /* the process's */
	uint64_t forked_from; /* a serial, or 0 */
	struct proc proc;     /* its descriptors are jitprof's */
	const struct runtime *runtime;
	bool is_command;
	uint64_t earliest_write; /* by the wall clock; an older file is not this program's */
	char directory[PATH_MAX];
};

/* The only reply: what a running process's settings have shown to be ours. */
struct leftover_claim {
	uint64_t serial;
	const struct runtime *runtime;
	leftover_set ours;
};

/* A child_work for a launch plan. Shuts the socket once it has acted on every notice. */
void leftover_remover_run(int socket, void *plan);
