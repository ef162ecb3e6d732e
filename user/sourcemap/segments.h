/*
 * The segments of a source map: each starts a range of generated code, and says where it came from.
 *
 * They are decoded into a list, which is then packed into a table of a quarter of the size: each
 * segment as its differences from the one before, in blocks that a binary search can enter.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/macros.h"
#include "sourcemap/position.h"

#define SEGMENTS_MAX 8000000
#define SEGMENT_NONE UINT32_MAX

struct segment {
	struct sourcemap_position generated;
	struct sourcemap_position original;
	uint32_t source; /* or SEGMENT_NONE */
	uint32_t name;	 /* or SEGMENT_NONE */
};

/* A zeroed one is empty. */
struct segment_list {
	ARRAY(struct segment) segments;
};

/* Where one "mappings" string belongs in the whole map, which may have many. */
struct segment_section {
	struct sourcemap_position offset;
	uint32_t first_source, source_count;
	uint32_t first_name, name_count;
};

struct segment_table {
	struct segment_block *blocks;
	size_t block_count;
	uint8_t *bytes;
	size_t size;
};

/* Appends the segments of `mappings`. Sections must come in order, and not overlap. */
bool segment_list_decode(struct segment_list *list, const char *mappings, size_t size,
			 const struct segment_section *section, struct error *error);

void segment_table_init(struct segment_table *table, const struct segment_list *list);
void segment_table_deinit(struct segment_table *table);
size_t segment_table_footprint(const struct segment_table *table);

/* Finds the last segment that starts at or before `position`, on whichever line. */
bool segment_table_find(const struct segment_table *table, struct sourcemap_position position,
			struct segment *found);

static inline int segment_compare_positions(struct sourcemap_position a,
					    struct sourcemap_position b)
{
	return a.line != b.line ? COMPARE(a.line, b.line) : COMPARE(a.column, b.column);
}
