/*
 * The names, frames and label sets that resolved samples refer to.
 *
 * The table outlives windows. Everything in it can be worked out again, so it is simply emptied
 * once most of it is stale. Whoever keeps its numbers must watch `generation`.
 */
#pragma once

#include "base/cache_age.h"
#include "profile/merge.h"

struct name_table {
	struct profile entries; /* which never gets a stack */
	struct cache_age age;
	uint64_t generation; /* never 0 */
};

void name_table_init(struct name_table *table);
void name_table_deinit(struct name_table *table);

/* Empties the table if it is mostly stale, or too large. Returns whether it did. */
bool name_table_trim(struct name_table *table, uint64_t now);

/* Copies from a table to a profile, across the table's generations. A zeroed one is ready. */
struct name_copier {
	struct profile_copier copier;
	uint64_t generation;
};

/* Also for when the profile has been emptied: the copier can be used again afterwards. */
void name_copier_deinit(struct name_copier *copier);

/* The result is valid for one sample. */
struct profile_copier *name_copier_get(struct name_copier *copier, struct profile *to,
				       const struct name_table *from);
