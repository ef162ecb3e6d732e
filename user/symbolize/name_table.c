#include "symbolize/name_table.h"

#include "base/macros.h"

#define MAX_BYTES (32 * MIB)

void name_table_init(struct name_table *table)
{
	*table = (struct name_table){ .generation = 1 };
	profile_init(&table->entries);
}

void name_table_deinit(struct name_table *table)
{
	profile_deinit(&table->entries);
}

bool name_table_trim(struct name_table *table, uint64_t now)
{
	const struct profile *entries = &table->entries;

	if (entries->names.bytes + entries->frames.bytes + entries->label_sets.bytes <= MAX_BYTES &&
	    !cache_age_is_stale(&table->age, intern_count(&entries->frames), now))
		return false;
	name_table_deinit(table);
	profile_init(&table->entries);
	table->age = (struct cache_age){ 0 };
	table->generation++;
	return true;
}

void name_copier_deinit(struct name_copier *copier)
{
	profile_copier_deinit(&copier->copier);
	copier->generation = 0;
}

struct profile_copier *name_copier_get(struct name_copier *copier, struct profile *to,
				       const struct name_table *from)
{
	if (copier->generation != from->generation) {
		profile_copier_deinit(&copier->copier);
		profile_copier_init(&copier->copier, to, &from->entries);
		copier->generation = from->generation;
	}
	return &copier->copier;
}
