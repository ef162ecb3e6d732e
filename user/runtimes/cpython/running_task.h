/* Showing a running task as its suspended self is shown: from its own first call, under its
 * awaiters. */
#pragma once

#include "runtimes/cpython/process.h"

/* Call this once the merge's runs are placed. Returns whether it has ended the stack. */
bool cpython_running_task_end_stack(struct cpython_process *python, const struct sample *sample,
				    bool is_in_greenlet);
