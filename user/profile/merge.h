/* Copying samples from one profile to another. */
#pragma once

#include "profile/profile.h"

struct profile_copier {
	struct profile *to;
	const struct profile *from;
	uint32_t *frames; /* for each of `from`, its number in `to` plus one, once it is there */
	ARRAY(uint32_t) stack;
};

void profile_copier_init(struct profile_copier *copier, struct profile *to,
			 const struct profile *from);
void profile_copier_deinit(struct profile_copier *copier);

/* `stack` has frames of `from`. */
void profile_copy_stack(struct profile_copier *copier, struct stack stack);

/* Adds what `from` says of itself: subject, times, rate and losses. Call it before any copying. */
void profile_merge_header(struct profile *to, const struct profile *from);

/* Adds the counts of samples and frames, as if the stacks had been copied. */
void profile_merge_totals(struct profile *to, const struct profile *from);
