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

/* Code that a runtime is to run, and none of the user's with it. */
struct probe_question {
	const char *option;
	const char *code;
	const char *without; /* the variable that could make it load more */
};

/* A runtime that has a VM reader. */
struct probe_subject {
	const char *program;
	const char *library;		     /* how its name starts, where the VM is in a library */
	struct probe_question path_question; /* optional: makes it print its own path */
};

/*
 * Whether the current runtime needs no flags, since its reader serves the command itself, or else a
 * program that the command mentions, or else the one that probe_find() gives.
 */
bool probe_is_readable(const struct launch_plan *plan, const struct probe_subject *subject);
