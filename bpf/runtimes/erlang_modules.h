/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Noting the modules that a sample's addresses are in. Part of erlang.h.
 *
 * A purged module's addresses are soon another's. So the sample also says which module each return
 * address is in, and the reader names it from that module or not at all.
 */
#pragma once

#include "capture.h"
#include "erlang_abi.h"
#include "first_seen.h"

#define ERLANG_CHUNK_WORDS 64
#define ERLANG_CHUNK_BYTES (ERLANG_CHUNK_WORDS * 8)
#define ERLANG_SEARCH_STEPS 20

/* The start of what the emulator keeps for each scheduler. */
struct erlang_scheduler {
	__u64 registers; /* they are on its C stack, unless it is dirty */
	__u64 unused_timers[3];
	__u64 thread;
	__u64 unused_progress[16];
	__u64 process;
	__u32 kind; /* 0 unless it is dirty */
	__u32 unused_numbers[7];
	__u64 nif_environment;
};

struct erlang_walk {
	struct erlang_capture layout;
	struct erlang_table table;
	struct erlang_range code; /* it spans all that has been generated */
	struct erlang_scheduler scheduler;
	struct erlang_stack stack;
	__u64 tops[ERLANG_RUNS]; /* where the stack's top may be */
	__u64 at;
	__u64 run_start;
	__u64 last_found; /* the address of the run's last word, or where its scan began */
	__u32 run_words;
	__u32 words_start; /* of their section's bytes, in the sample's data */
	__u64 urgency;
	__u64 load_count;
	struct erlang_load loads[ERLANG_LOADS];
	struct erlang_range range;
	struct erlang_line_table lines;
	__u64 header[ERLANG_LOCATION_WORDS];
	__u64 chunk[ERLANG_CHUNK_WORDS];
};

_Static_assert(sizeof(struct erlang_walk) <= CAPTURE_WORKSPACE_BYTES, "a walk fits the workspace");

static __always_inline bool erlang_read_word(__u64 *word, __u64 address)
{
	return !read_target(word, sizeof(*word), (void *)address);
}

/* Leaves the module's range in the walk. */
__noinline int erlang_search_table(struct erlang_walk *walk, __u64 address)
{
	if (!walk)
		return false;

	struct erlang_range *range = &walk->range;
	__u64 first = 0, count = walk->table.count;
	long failures = 0;

	/* With no branch on what is read, the verifier has one path to follow. */
	for (int i = 0; i < ERLANG_SEARCH_STEPS && count > 1; i++) {
		__u64 half = count / 2;

		failures |= read_target(
			range, 8, (void *)(walk->table.ranges + (first + half) * sizeof(*range)));
		first += half & (__u64)((__s64)(range->start - address - 1) >> 63);
		count -= half;
	}
	failures |= read_target(range, sizeof(*range),
				(void *)(walk->table.ranges + first * sizeof(*range)));
	if (failures)
		walk->stack.lacks_loads = true;
	return !failures && erlang_range_has(range, address);
}

/* Adds the module whose range is in the walk. */
__noinline int erlang_add_load(struct erlang_walk *walk)
{
	struct sample *sample = current_sample();

	if (!sample || !walk)
		return false;

	__u64 fingerprint, *header = walk->header;

	if (read_target(header, sizeof(walk->header), (void *)walk->range.start) ||
	    !erlang_read_word(&fingerprint,
			      header[walk->layout.checksum / 8 % ERLANG_LOCATION_WORDS]))
		return false;

	__u64 lines = walk->layout.with_lines ? header[ERLANG_HEADER_LINES / 8] : 0;

	if (lines && !read_target(&walk->lines, sizeof(walk->lines), (void *)lines)) {
		lines = erlang_last_locations(&walk->lines,
					      erlang_line_addresses(lines, header[0]));
		read_target(header, sizeof(walk->header), (void *)lines);
		fingerprint = erlang_mix_locations(fingerprint, header);
	}
	walk->loads[walk->load_count++ % ERLANG_LOADS] =
		(struct erlang_load){ walk->range.start, walk->range.end - walk->range.start,
				      fingerprint };
	if (is_first_seen(sample->pid, walk->range.start ^ fingerprint))
		walk->urgency = READ_AT_ONCE;
	return true;
}

/* Returns whether the address is in a module, which is then among the loads. */
__noinline int erlang_note_module(struct erlang_walk *walk, __u64 address)
{
	if (!walk || !erlang_range_has(&walk->code, address))
		return false;
	for (__u64 i = 0; i < ERLANG_LOADS && i < walk->load_count; i++)
		if (address - walk->loads[i].start < walk->loads[i].size)
			return true;
	if (!erlang_search_table(walk, address))
		return false;
	if (walk->load_count < ERLANG_LOADS && erlang_add_load(walk))
		return true;
	walk->stack.lacks_loads = true;
	return false;
}

static __always_inline bool erlang_read_table(struct erlang_walk *walk, __u64 bias)
{
	struct erlang_table *table = &walk->table;
	__u32 index;

	if (read_target(&index, sizeof(index), (void *)(bias + walk->layout.active_index)) ||
	    read_target(table, sizeof(*table),
			(void *)(bias + walk->layout.tables + index * sizeof(*table))) ||
	    !erlang_read_word(&walk->code.start, table->ranges) ||
	    !erlang_read_word(&walk->code.end,
			      table->ranges + table->count * sizeof(struct erlang_range) - 8))
		return false;
	walk->code.start -= ERLANG_ROUTINES_REACH;
	return true;
}
