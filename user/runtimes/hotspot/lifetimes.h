/*
 * Whether what is at an address now is what was there when a sample was taken.
 *
 * A JVM frees code and classes, and puts others of the same shape in their place, so no check of
 * the bytes can tell. But freeing what was running takes a collection of the whole heap, an
 * unloading or several sweeps, and the JVM counts the first two. docs/internals/hotspot.md lists
 * the rules.
 */
#pragma once

#include "base/clock.h"
#include "runtimes/hotspot/jvm.h"

struct hotspot_counter {
	uint64_t addresses[2]; /* it is the sum of those that are not 0 */
	uint32_t value;
	uint64_t since; /* it has had that value from then on, at least */
	uint64_t previous_since;
};

/* Zero it, then set the first member. */
struct hotspot_lifetimes {
	struct hotspot_jvm *jvm;
	struct hotspot_counter collections;
	struct hotspot_counter unloadings;
	bool sought_counters;
	uint64_t sweeps_until; /* the sweeper counts as busy until then */
	uint64_t counted;      /* when the counters were last read */
	uint64_t sampled;      /* the time of the sample that is being resolved */
	uint32_t newest_code;  /* the highest compile id that is known to be older than that */
};

/* When one piece of code, or one method, was at its address. */
struct hotspot_lifetime {
	uint64_t first;
	uint64_t last; /* when it was read, at the earliest */
	uint64_t ran;  /* the latest sample that it is known to be in; or 0 */
};

void hotspot_read_counters(struct hotspot_lifetimes *lifetimes);

/* Call this when a thing has been read, with a zeroed lifetime if it is new. */
void hotspot_note_read(struct hotspot_lifetimes *lifetimes, struct hotspot_lifetime *lifetime);

/* Call this when code that was read has gone. */
void hotspot_note_freed_code(struct hotspot_lifetimes *lifetimes,
			     const struct hotspot_lifetime *lifetime);

/* Call this with the size that the code cache can grow to. */
void hotspot_note_code_room(struct hotspot_lifetimes *lifetimes, uint64_t bytes);

/* Whether the sample has waited long enough for a class to be unloaded and another loaded. */
bool hotspot_is_late(const struct hotspot_lifetimes *lifetimes);

/* Whether a class may have been unloaded between that time and the sample. */
bool hotspot_may_have_unloaded(const struct hotspot_lifetimes *lifetimes, uint64_t since);

/* Whether nothing can have been freed between the sample and now. This reads the counters. */
bool hotspot_is_undisturbed(struct hotspot_lifetimes *lifetimes);

/* Whether the thing lasted until the sample. If this fails, it must be read again. */
bool hotspot_has_lasted(const struct hotspot_lifetimes *lifetimes,
			const struct hotspot_lifetime *lifetime, bool is_code);

/* Whether the thing was there before the sample. `compile_id` is 0 for a method. */
bool hotspot_confirm(struct hotspot_lifetimes *lifetimes, struct hotspot_lifetime *lifetime,
		     uint32_t compile_id);
