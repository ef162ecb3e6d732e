/*
 * The processes that the targets had started before we came.
 *
 * The kernel makes a target of whatever a target forks. So children are looked for only once their
 * parent is a target: each is then either there to be found, or followed from its birth.
 *
 * jitprof itself, which may be the child of a target, is left out with its helpers.
 */
#pragma once

#include "record/pipeline.h"

/* Makes targets of them, and returns how many. Says so if some cannot be sampled. */
size_t descendants_attach(struct pipeline *pipeline);

/* How many children of targets are not targets themselves. */
size_t descendants_count_unsampled(const struct pipeline *pipeline);
