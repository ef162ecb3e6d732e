/* A process's arguments or environment. */
#pragma once

#include "proc/proc.h"

struct proc_strings {
	char *data; /* each ends with a NUL */
	size_t size;
	bool is_exact; /* none was cut off, and no padding or empty string was dropped */
};

/* `file` is "cmdline" or "environ". Gives none if the process has gone, or its memory is stuck. */
struct proc_strings proc_read_strings(const struct proc *proc, const char *file);
void proc_strings_deinit(struct proc_strings *strings);

/* The first if `previous` is NULL; NULL after the last. */
char *proc_strings_next(const struct proc_strings *strings, const char *previous);

/* The value of a variable, or NULL. */
const char *proc_strings_get(const struct proc_strings *environment, const char *name);
