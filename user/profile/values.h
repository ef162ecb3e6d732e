/*
 * The typed values of a profile's stacks: samples, nanoseconds of CPU or of wall time, or bytes.
 *
 * A stack keeps one count, of the profile's quantity. Its other values follow from that, since all
 * its samples are of one length and one state.
 */
#pragma once

#include "profile/profile.h"

#define VALUE_CPU "cpu"
#define VALUE_WALL "wall"
#define VALUES_MAX 3

struct value_type {
	const char *name;
	const char *unit;
	uint64_t per_count;
	bool is_of_running; /* a waiting stack has none */
};

/* Returns how many there are. The first is the count, and any second is that of the period. */
size_t profile_value_types(const struct profile *profile, struct value_type types[VALUES_MAX]);

static inline uint64_t stack_value(const struct profile *profile, const struct stack *stack,
				   const struct value_type *type)
{
	return type->is_of_running && stack_is_waiting(profile, stack)
		       ? 0
		       : stack->samples * type->per_count;
}
