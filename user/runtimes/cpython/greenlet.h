/*
 * Where a greenlet's native stack ends.
 *
 * A thread's greenlets take turns on its one stack. Each starts just under its creator's frames,
 * and a switch copies back only the part that is its own. What lies beyond that is other
 * greenlets'.
 */
#pragma once

#include "runtimes/cpython/process.h"

enum cpython_greenlet_frame {
	CPYTHON_GREENLET_OTHER,
	CPYTHON_GREENLET_ROOT,
	CPYTHON_GREENLET_SWITCH, /* the thread's calls may be those of two greenlets */
};

/* Ends the merge's stack at the greenlet's root or at a switch, and says which it has found. */
enum cpython_greenlet_frame cpython_greenlet_end_stack(struct cpython_process *python);

/* By its first function, which may be NULL. A hub is not, nor is a thread that works for one. */
bool cpython_greenlet_is_task(const struct vm_function *root);
