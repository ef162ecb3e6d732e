/*
 * What to tell the user of a process whose memory is not read, and that does not describe its code.
 *
 * There is one cure, and it is one that works for the build at hand. A whole command is given only
 * if it will run. Otherwise there is only the setting to add.
 */
#pragma once

#include "target/process.h"

/* The caller frees what any of these returns. */

char *advice_to_restart(const struct runtime *runtime, struct process *process,
			bool has_only_dumps);

/* For a process of a launched command, which --only-dumps would have asked for its log. */
char *advice_to_launch_again(const struct runtime *runtime, struct process *process,
			     bool is_command);

/* For one that --only-dumps has asked. Returns NULL unless its build is seen to be unable. */
char *advice_after_asking(const struct runtime *runtime, struct process *process);
