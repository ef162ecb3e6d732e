/* What the targets for files that a process is writing share. */
#pragma once

#include "fuzz.h"
#include "jit/index.h"
#include "runtime/runtime.h"

enum {
	IS_LIVE = 1 << 0,
	TRUNCATES = 1 << 1,
	WITHHOLDS = 1 << 2,
	FORGETS = 1 << 3,
	IS_CRAMPED = 1 << 4,
};

/* The input is these two bytes, and then the file. */
struct habits {
	uint8_t flags;
	uint8_t piece; /* how much is written at a time */
};

static inline void tidy_name(const struct jit_code *code, unsigned runtime)
{
	CLEANUP(name_deinit)
	struct name name = runtime_parse_name(1u << runtime % 16, code->name, NAMES_WITH_TIERS);

	CHECK(name.function);
}

/* At its own address and time, a range or a newer one must be found. */
static inline void check_range(const struct timeline *timeline, const struct timeline_range *range)
{
	struct timeline_range found = timeline_find_past(timeline, range->start, range->since);

	CHECK(found.end && found.since >= range->since);
}
