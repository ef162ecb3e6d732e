/* Copying samples from one profile to another. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Zero it, then set the first two members. `from` may grow while it is being copied. */
struct profile_copier {
	struct profile *to;
	const struct profile *from;
	/* For each of `from`, its number in `to` plus one, once it is there. */
	ARRAY(uint32_t) frames;
	ARRAY(uint32_t) label_sets;
	ARRAY(uint32_t) stack;
};

void profile_copier_deinit(struct profile_copier *copier);

/* `stack` has frames and labels of `from`. Returns its number in `to`. */
uint32_t profile_copy_stack(struct profile_copier *copier, struct stack stack);

/* Makes the counts of the two fit to be added or compared, or fails. `path` is that of `from`. */
bool profile_match_counts(struct profile *to, struct profile *from, const char *path,
			  struct error *error);

/* Adds what `from` says of itself: subject, times, rate and losses. Call it before any copying. */
void profile_merge_header(struct profile *to, const struct profile *from);

/* The same for a base, of which only the length and the rate are kept. */
void profile_merge_base_header(struct profile *to, const struct profile *from);

/* Adds the counts of samples and frames, as if the stacks had been copied. */
void profile_merge_totals(struct profile *to, const struct profile *from);
