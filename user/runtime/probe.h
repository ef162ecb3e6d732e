/* Asking an installed runtime what it supports, before setting anything that it might refuse. */
#pragma once

#include "runtime/launch_plan.h"

/*
 * The program named `name`, or `name` and a version, that the command is likeliest to run: the
 * command itself, its script's interpreter, or the first on PATH. The caller frees it.
 */
char *probe_find(const struct launch_plan *plan, const char *name);

/*
 * Runs a program as the command would be run, for a few seconds at most. Succeeds if it exits with
 * 0. `output` gets its stdout and stderr.
 */
bool probe_run(const struct launch_plan *plan, const char *const *arguments, char *output,
	       size_t size);
