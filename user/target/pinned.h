/*
 * The modules that a process cannot unload: its program, its runtimes, and the libraries that those
 * need, directly or not. Any other may have come from dlopen(), and can go and come back.
 */
#pragma once

#include "target/process.h"

/* Adds to `pinned`, by their serials, those among the modules that the process is known to map. */
void pinned_find(struct idmap *pinned, const struct process *process);
