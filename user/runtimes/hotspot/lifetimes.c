#include "runtimes/hotspot/lifetimes.h"

#include "base/cleanup.h"

/* No JVM frees what was running, and fills its place, as fast as this. */
#define INSTANT MILLISECOND
#define LATE (10 * MILLISECOND)
/* The sweeper and the redefinition of classes move no counter, but take longer than these. */
#define CODE_TRUST (100 * MILLISECOND)
#define METHOD_TRUST SECOND
/* A sweeper that is short of room is far quicker. JDK 20 left its work to the collector. */
#define BUSY_SWEEPER_TRUST (3 * MILLISECOND)
#define BUSY_SWEEPER_SPELL (5 * SECOND)
/* The sweeper sets out whenever a fixed share of the cache has changed. */
#define SMALL_CODE_CACHE (16 * MIB)
#define LAST_WITH_SWEEPER 19
#define LARGEST_COUNTERS (2 * MIB)

/* In hsperfdata, a name follows a header of 20 bytes. The last 4 lead from there to the value. */
static uint64_t find_counter(struct hotspot_jvm *jvm, const char *name)
{
	const size_t header_size = 20;
	uint64_t start = vm_read_word(&jvm->memory, jvm->layout.counters_start);
	size_t size = vm_read_word(&jvm->memory, jvm->layout.counters_top) - start;
	AUTO_FREE char *all =
		size <= LARGEST_COUNTERS ? vm_read_copy(&jvm->memory, start, size) : NULL;
	const char *found = all ? memmem(all, size, name, strlen(name) + 1) : NULL;
	uint32_t to_value;

	if (!found || (size_t)(found - all) < header_size)
		return 0;
	memcpy(&to_value, found - sizeof(to_value), sizeof(to_value));
	return start + (size_t)(found - all) - header_size + to_value;
}

static bool read_counter(struct hotspot_lifetimes *lifetimes, struct hotspot_counter *counter)
{
	uint32_t value;

	if (!counter->address ||
	    !vm_read(&lifetimes->jvm->memory, counter->address, &value, sizeof(value)))
		return false;
	if (value != counter->value)
		counter->since = clock_now(lifetimes->clock);
	counter->value = value;
	return true;
}

void hotspot_read_counters(struct hotspot_lifetimes *lifetimes)
{
	struct hotspot_jvm *jvm = lifetimes->jvm;
	uint64_t now = clock_now(lifetimes->clock);

	if (!lifetimes->collections.address) {
		uint64_t heap = vm_read_word(&jvm->memory, jvm->layout.java_heap);

		lifetimes->collections.address = heap ? heap + jvm->layout.heap_collections : 0;
	}
	if (!lifetimes->sought_unloadings)
		lifetimes->unloadings.address = find_counter(jvm, "java.cls.unloadedClasses");
	lifetimes->sought_unloadings = true;
	read_counter(lifetimes, &lifetimes->unloadings);
	if (read_counter(lifetimes, &lifetimes->collections))
		lifetimes->counted = now;
}

void hotspot_note_sighting(struct hotspot_lifetimes *lifetimes, struct hotspot_sighting *sighting)
{
	/* We may have been preempted, so one time is from before the read and one from after. */
	sighting->last = lifetimes->counted;
	if (sighting->first)
		return;
	sighting->first = clock_now(lifetimes->clock);
	/* Only counters that are read after the thing can speak for it. */
	hotspot_read_counters(lifetimes);
}

bool hotspot_is_late(const struct hotspot_lifetimes *lifetimes)
{
	return clock_now(lifetimes->clock) > lifetimes->sampled + LATE;
}

bool hotspot_may_have_unloaded(const struct hotspot_lifetimes *lifetimes, uint64_t since)
{
	const struct hotspot_counter *counter =
		lifetimes->unloadings.address ? &lifetimes->unloadings : &lifetimes->collections;

	return counter->since > since || lifetimes->counted < lifetimes->sampled;
}

void hotspot_note_freed_code(struct hotspot_lifetimes *lifetimes)
{
	if (lifetimes->jvm->layout.release <= LAST_WITH_SWEEPER)
		lifetimes->sweeps_until =
			MAX(lifetimes->sweeps_until, lifetimes->counted + BUSY_SWEEPER_SPELL);
}

void hotspot_note_code_room(struct hotspot_lifetimes *lifetimes, uint64_t bytes)
{
	if (lifetimes->jvm->layout.release <= LAST_WITH_SWEEPER && bytes < SMALL_CODE_CACHE)
		lifetimes->sweeps_until = UINT64_MAX;
}

/* Whether all that was running at `from` was still there at `to`. */
static bool must_last(const struct hotspot_lifetimes *lifetimes, uint64_t from, uint64_t to,
		      bool is_code)
{
	/* Under -XX:-UsePerfData, any collection may have unloaded a class. */
	bool minds_collections = is_code || !lifetimes->unloadings.address;

	if (to <= from + INSTANT)
		return true;
	if (is_code && from < lifetimes->sweeps_until && to > from + BUSY_SWEEPER_TRUST)
		return false;
	return to <= from + (minds_collections ? CODE_TRUST : METHOD_TRUST) &&
	       to <= lifetimes->counted + INSTANT && lifetimes->unloadings.since <= from &&
	       (!minds_collections || lifetimes->collections.since <= from);
}

bool hotspot_has_lasted(const struct hotspot_lifetimes *lifetimes,
			const struct hotspot_sighting *sighting, bool is_code)
{
	return sighting->last >= lifetimes->sampled ||
	       (sighting->ran && must_last(lifetimes, sighting->ran, lifetimes->sampled, is_code));
}

bool hotspot_confirm(struct hotspot_lifetimes *lifetimes, struct hotspot_sighting *sighting,
		     uint32_t compile_id)
{
	uint64_t sampled = lifetimes->sampled;

	if (sighting->first > sampled && !(compile_id && compile_id <= lifetimes->newest_code) &&
	    !must_last(lifetimes, sampled, sighting->first, compile_id))
		return false;
	sighting->first = MIN(sighting->first, sampled);
	if (sighting->last >= sampled)
		sighting->ran = MAX(sighting->ran, sampled);
	lifetimes->newest_code = MAX(lifetimes->newest_code, compile_id);
	return true;
}
