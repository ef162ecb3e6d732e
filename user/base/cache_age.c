#include "base/cache_age.h"

#include "base/clock.h"

#define LEARNING_TIME (10 * SECOND)
#define LONGEST_LIFE (600 * SECOND)
#define GROWTH 3
/* A cache smaller than this is not worth emptying. */
#define FEWEST_ENTRIES 4096

bool cache_age_is_stale(struct cache_age *age, size_t entries, uint64_t now)
{
	if (!age->started)
		age->started = now;
	if (now < age->started + LEARNING_TIME)
		age->working_set = entries;
	return entries >= FEWEST_ENTRIES &&
	       (entries > GROWTH * age->working_set || now > age->started + LONGEST_LIFE);
}
