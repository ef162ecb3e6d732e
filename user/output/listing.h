/* A compiled version as rows: its instructions, with their samples and their source lines. */
#pragma once

#include "profile/shown_names.h"

struct listing_row {
	bool is_source;
	uint32_t offset;
	uint64_t self; /* of a source row: summed over the instructions below it */
	uint64_t in_calls;
	const char *text;   /* valid during the call */
	const char *remark; /* a call's target, or a source row's "file:line" */
};

typedef void listing_visitor(const struct listing_row *row, void *context);

/* Which instructions are listed. One row stands for each stretch of the others. */
enum listing_extent {
	LISTING_WHOLE,
	LISTING_NEAR_SAMPLES,
	LISTING_SAMPLED,
};

void listing_visit(const struct shown_names *names, const struct version *version,
		   enum listing_extent extent, listing_visitor *visitor, void *context);

/* Such as "turbofan, 420 bytes at 0x7f...: 97.2% of all samples". */
void listing_describe(const struct profile *profile, const struct version *version, char *out,
		      size_t size);
