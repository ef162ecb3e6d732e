/* How a stack waits, as the tables put it: by its reason, where it has one. */
#pragma once

#include "profile/profile.h"

/* These go on from enum wait_reason. */
enum {
	WAIT_AWAITING = REASON_COUNT,
	WAIT_UNEXPLAINED, /* as in folded stacks, which have no labels */
	WAIT_KINDS,
};

/* The stack must be waiting. */
unsigned wait_kind_of(const struct profile *profile, const struct stack *stack);
const char *wait_kind_name(unsigned kind);

static inline bool wait_kind_has_holder(unsigned kind)
{
	return kind == REASON_LOCK || kind == REASON_GIL;
}
