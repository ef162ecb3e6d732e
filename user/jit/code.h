/*
 * One piece of JIT code, as held in a timeline.
 *
 * Only the name is copied. Machine code and unwind data stay in the dump, known by offset.
 */
#pragma once

#include "base/macros.h"
#include "jit/timeline.h"

/* The memory for one process's code: some four million functions with names of usual length. */
#define JIT_BYTES_MAX (640 * MIB)

struct jit_code {
	struct timeline_item item;
	uint32_t size;
	uint64_t address;      /* where it is now; a MOVE makes a new jit_code */
	struct jit_dump *dump; /* NULL for a line of a perf map */
	uint64_t offset;       /* of its LOAD or its line's end, in all that the file has held */
	uint64_t seen;	       /* if nothing dates it: when it was first known to be there; or 0 */
	uint32_t index;	       /* low bits of code_index */
	uint32_t unwind_back;  /* bytes back to its UNWINDING_INFO; 0 if it has none */
	uint32_t anchor_back;  /* bytes back to the first LOAD after that record */
	uint32_t lines_back;   /* bytes back to its DEBUG_INFO; 0 if it has none */
	bool has_bytes;
	char name[]; /* empty if unknown */
};

/* Returns code that no range refers to yet, zeroed but for the arguments. */
struct jit_code *jit_code_create(uint64_t address, uint32_t size, const char *name);

void jit_code_timeline_init(struct timeline *timeline);

static inline struct jit_code *jit_code_of(struct timeline_range range)
{
	return range.item ? CONTAINER_OF(range.item, struct jit_code, item) : NULL;
}

void jit_code_add(struct timeline *timeline, struct jit_code *code, uint64_t since);

/*
 * Adds code that appeared at some unknown moment between two looks at a file. Where it replaces
 * other code, either could have been running in between, so that span gets no name. Elsewhere its
 * range begins with the span, since a child forked in between may have it. Returns whether it
 * replaced anything.
 */
bool jit_code_add_between(struct timeline *timeline, struct jit_code *code, uint64_t absent_at,
			  uint64_t present_at);

/*
 * Whether the timeline is too full for more code. If so, code that was to come at these addresses
 * still ends the name of what was there.
 */
bool jit_code_refuse(struct timeline *timeline, size_t max_bytes, uint64_t address, uint32_t size,
		     uint64_t since);

/* Says which limit made jit_code_refuse() refuse the code in `path`, unless `*warned` is set. */
void jit_code_log_refusal(const struct timeline *timeline, size_t max_bytes, const char *path,
			  bool *warned);

/* Whether two descriptions are of the same code. */
bool jit_code_equal(const struct jit_code *a, const struct jit_code *b);
