/*
 * Where a greenlet's native stack ends.
 *
 * A thread's greenlets take turns on its one stack. Each starts just under its creator's frames,
 * and a switch copies back only the part that is its own. What lies beyond that is other
 * greenlets'.
 */
#pragma once

#include "runtimes/cpython/process.h"

/*
 * Ends the merge's stack at the greenlet's root, if the sample is in one. Fails in the midst of a
 * switch, when the thread's calls may be those of two greenlets.
 */
bool cpython_greenlet_end_stack(struct cpython_process *python);
