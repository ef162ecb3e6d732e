/*
 * Looking through a wrapper, such as `env` or a shell script, for the runtime that it starts.
 *
 * What is found may be only an argument's data, so it may be read, and never run.
 */
#pragma once

#include "runtime/launch_plan.h"

/* The path of the program that a word stands for, if that is one of the current runtime's. */
char *launch_mention_resolve(const struct launch_plan *plan, const char *word);

/*
 * Such a program that the command's arguments or its script mention, or NULL. One with a path comes
 * before one that PATH finds. The caller frees what either function returns.
 */
char *launch_mention_find(const struct launch_plan *plan);
