/* A window's stacks, less what Pyroscope would drop, cut badly or make endless series of. */
#pragma once

#include "profile/profile.h"

#define PYROSCOPE_MAX_DEPTH 1000

/*
 * Takes out the pids and the numbers in the names of threads, and cuts deep stacks at the root.
 * `comm` and `thread` move into the label set, which then stands for the series.
 */
void pyroscope_stacks_reduce(struct profile *window);
