/*
 * What a process would be called by those who run it: its service, main class, jar, dll, script or
 * module.
 *
 * Every other argument can be a secret. So a command line is read only as far as each option is
 * known to take a value or not, and gives no name if that is not far enough.
 */
#pragma once

#include "proc/strings.h"

/* `directory` is its working one, or is empty. Returns NULL, or a name that the caller frees. */
char *app_name_find(const struct proc_strings *arguments, const struct proc_strings *environment,
		    const char *directory);
