#include "runtimes/hotspot/lifetimes.h"

#include "base/cleanup.h"

/* No JVM frees what was running, and fills its place, as fast as this. */
#define INSTANT MILLISECOND
/* How soon a class can be unloaded twice: while the JVM is busy at that, and otherwise. */
#define BUSY_LATE (10 * MILLISECOND)
#define CALM_LATE (100 * MILLISECOND)
/* The sweeper and the redefinition of classes move no counter, but take longer than these. */
#define SWEPT_TRUST (100 * MILLISECOND)
#define TRUST SECOND
/* A sweeper that is short of room is far quicker. JDK 20 left its work to the collector. */
#define BUSY_SWEEPER_TRUST (3 * MILLISECOND)
#define QUICK_SWEEP (3 * SWEPT_TRUST)
/* A JVM that has freed things counts as busy at that for this long. */
#define BUSY_SPELL (5 * SECOND)
/* Whatever the rules say, a thing is read again after this long. */
#define LONGEST_UNREAD (2 * SECOND)
#define LONGEST_SWEPT_UNREAD (500 * MILLISECOND)
/* The sweeper sets out whenever a fixed share of the cache has changed. */
#define SMALL_CODE_CACHE (16 * MIB)
#define LAST_WITH_SWEEPER 19
#define LARGEST_COUNTERS (2 * MIB)

static uint64_t now_of(const struct hotspot_lifetimes *lifetimes)
{
	return clock_now(lifetimes->jvm->vm->context->clock);
}

static void hurry_until(struct hotspot_lifetimes *lifetimes, uint64_t time)
{
	lifetimes->jvm->vm->restless_until = MAX(lifetimes->jvm->vm->restless_until, time);
}

/* In hsperfdata, a name follows a header of 20 bytes. The last 4 lead from there to the value. */
static uint64_t find_counter(uint64_t start, const char *all, size_t size, const char *name)
{
	const size_t header_size = 20;
	const char *found = all ? memmem(all, size, name, strlen(name) + 1) : NULL;
	uint32_t to_value;

	if (!found || (size_t)(found - all) < header_size)
		return 0;
	memcpy(&to_value, found - sizeof(to_value), sizeof(to_value));
	return start + (size_t)(found - all) - header_size + to_value;
}

static void find_counters(struct hotspot_lifetimes *lifetimes)
{
	struct hotspot_jvm *jvm = lifetimes->jvm;
	/* The interpreter is made after the heap and its counters. */
	bool is_started = vm_read_word(jvm->memory, jvm->layout.interpreter);
	uint64_t heap = vm_read_word(jvm->memory, jvm->layout.java_heap);
	uint64_t start = vm_read_word(jvm->memory, jvm->layout.counters_start);
	size_t size = vm_read_word(jvm->memory, jvm->layout.counters_top) - start;
	AUTO_FREE char *all =
		size <= LARGEST_COUNTERS ? vm_read_copy(jvm->memory, start, size) : NULL;
	uint64_t *collections = lifetimes->collections.addresses;

	lifetimes->unloadings.addresses[0] =
		find_counter(start, all, size, "java.cls.unloadedClasses");
	/* Collector 0 is that of the young generation, which frees no code. */
	collections[0] = find_counter(start, all, size, "sun.gc.collector.1.invocations");
	collections[1] = find_counter(start, all, size, "sun.gc.collector.2.invocations");
	lifetimes->sought_counters = is_started;
	if (heap && !collections[0] && !collections[1])
		collections[0] = heap + jvm->layout.heap_collections;
}

static bool read_counter(struct hotspot_lifetimes *lifetimes, struct hotspot_counter *counter)
{
	uint32_t sum = 0, value;

	for (size_t i = 0; i < ARRAY_SIZE(counter->addresses); i++) {
		if (counter->addresses[i] &&
		    !vm_read(lifetimes->jvm->memory, counter->addresses[i], &value, sizeof(value)))
			return false;
		sum += counter->addresses[i] ? value : 0;
	}
	if (sum != counter->value) {
		counter->previous_since = counter->since;
		counter->since = now_of(lifetimes);
		if (lifetimes->counted)
			hurry_until(lifetimes, counter->since + BUSY_SPELL);
	}
	counter->value = sum;
	return counter->addresses[0] || counter->addresses[1];
}

void hotspot_read_counters(struct hotspot_lifetimes *lifetimes)
{
	uint64_t now = now_of(lifetimes);

	if (!lifetimes->sought_counters)
		find_counters(lifetimes);
	read_counter(lifetimes, &lifetimes->unloadings);
	if (read_counter(lifetimes, &lifetimes->collections))
		lifetimes->counted = now;
}

void hotspot_note_read(struct hotspot_lifetimes *lifetimes, struct hotspot_lifetime *lifetime)
{
	/* We may have been preempted, so one time is from before the read and one from after. */
	lifetime->last = lifetimes->counted;
	lifetime->first = lifetime->first ?: now_of(lifetimes);
}

bool hotspot_is_late(const struct hotspot_lifetimes *lifetimes)
{
	uint64_t now = now_of(lifetimes);

	return now >
	       lifetimes->sampled + (now < lifetimes->unloadings.previous_since + BUSY_SPELL ||
						     !lifetimes->unloadings.addresses[0]
					     ? BUSY_LATE
					     : CALM_LATE);
}

bool hotspot_may_have_unloaded(const struct hotspot_lifetimes *lifetimes, uint64_t since)
{
	const struct hotspot_counter *counter = lifetimes->unloadings.addresses[0]
							? &lifetimes->unloadings
							: &lifetimes->collections;

	return counter->since > since || lifetimes->counted < lifetimes->sampled;
}

static void note_busy_sweeper(struct hotspot_lifetimes *lifetimes, uint64_t until)
{
	if (lifetimes->jvm->layout.release > LAST_WITH_SWEEPER)
		return;
	lifetimes->sweeps_until = MAX(lifetimes->sweeps_until, until);
	hurry_until(lifetimes, until);
}

void hotspot_note_freed_code(struct hotspot_lifetimes *lifetimes,
			     const struct hotspot_lifetime *lifetime)
{
	if (lifetimes->sampled < lifetime->ran + QUICK_SWEEP)
		note_busy_sweeper(lifetimes, lifetimes->counted + BUSY_SPELL);
}

void hotspot_note_code_room(struct hotspot_lifetimes *lifetimes, uint64_t bytes)
{
	if (bytes < SMALL_CODE_CACHE)
		note_busy_sweeper(lifetimes, UINT64_MAX);
}

static bool is_swept(const struct hotspot_lifetimes *lifetimes, bool is_code)
{
	return is_code && lifetimes->jvm->layout.release <= LAST_WITH_SWEEPER;
}

/* Whether all that was running at `from` was still there at `to`. */
static bool must_last(const struct hotspot_lifetimes *lifetimes, uint64_t from, uint64_t to,
		      bool is_code)
{
	/* Under -XX:-UsePerfData, any collection may have unloaded a class. */
	bool minds_collections = is_code || !lifetimes->unloadings.addresses[0];

	if (to <= from + INSTANT)
		return true;
	if (is_code && from < lifetimes->sweeps_until && to > from + BUSY_SWEEPER_TRUST)
		return false;
	return to <= from + (is_swept(lifetimes, is_code) ? SWEPT_TRUST : TRUST) &&
	       to <= lifetimes->counted + INSTANT && lifetimes->unloadings.since <= from &&
	       (!minds_collections || lifetimes->collections.since <= from);
}

bool hotspot_is_undisturbed(struct hotspot_lifetimes *lifetimes)
{
	uint64_t now = now_of(lifetimes);

	hotspot_read_counters(lifetimes);
	return lifetimes->counted >= now && must_last(lifetimes, lifetimes->sampled, now, true);
}

bool hotspot_has_lasted(const struct hotspot_lifetimes *lifetimes,
			const struct hotspot_lifetime *lifetime, bool is_code)
{
	uint64_t longest = is_swept(lifetimes, is_code) ? LONGEST_SWEPT_UNREAD : LONGEST_UNREAD;

	return lifetime->last >= lifetimes->sampled ||
	       (lifetime->ran && lifetimes->sampled < lifetime->last + longest &&
		must_last(lifetimes, lifetime->ran, lifetimes->sampled, is_code));
}

bool hotspot_confirm(struct hotspot_lifetimes *lifetimes, struct hotspot_lifetime *lifetime,
		     uint32_t compile_id)
{
	uint64_t sampled = lifetimes->sampled;

	if (lifetime->first > sampled && !(compile_id && compile_id <= lifetimes->newest_code)) {
		/* Only counters that are read after the thing can speak for it. */
		if (lifetime->first > MAX(lifetimes->counted, sampled + INSTANT))
			hotspot_read_counters(lifetimes);
		if (!must_last(lifetimes, sampled, lifetime->first, compile_id))
			return false;
	}
	lifetime->first = MIN(lifetime->first, sampled);
	lifetime->ran = MAX(lifetime->ran, sampled);
	lifetimes->newest_code = MAX(lifetimes->newest_code, compile_id);
	return true;
}
