/* A function as a reader finds it, and one call of it. */
#pragma once

#include "profile/call.h"
#include "vm/cache.h"
#include "vm/code.h"

/* It holds from its offset up to the next one. */
struct vm_line_start {
	uint32_t offset;
	uint32_t number; /* 0 for none */
};

/* A zeroed one is empty. */
struct vm_lines {
	ARRAY(struct vm_line_start) sorted;
	const char *file;
};

/* Gives 0 for none. */
uint32_t vm_lines_find(const struct vm_lines *lines, uint32_t offset);

/* A reader embeds this in what it knows of a function, and leaves the first few as zeros. */
struct vm_function {
	/* What naming made of it, and for which tier and file. */
	struct named_function named;
	uint32_t named_generation;
	uint32_t file_name;
	const char *named_tier;
	const char *named_file;

	const char *name;
	struct source_position start;
	bool hides_path;	  /* its name says enough without it */
	enum role role;		  /* if this is left unknown, its path or its name decides */
	const char *pattern;	  /* of a regular expression; or NULL */
	const char *with_pattern; /* its name, if that may be shown */
	struct vm_code code;	  /* what the interpreter runs; empty if unknown or not asked for */
	struct vm_lines lines;	  /* of that. With VM_SOURCE_LINES, only their file is set */
};

struct vm_frame {
	struct vm_function *function; /* NULL if there is a call, but of what is unknown */
	const char *tier;	      /* a constant; or NULL */
	const char *file;	      /* NULL if unknown or not asked for */
	uint32_t line;
	uint32_t offset;      /* in `code` */
	struct vm_code *code; /* NULL if it is unknown, or is that of a caller which inlined this */
	bool owns_frame;      /* the physical frame's machine code is this function's own */
	bool hides_inlined;   /* it may be in an unknown call that was inlined there */
};

/* A call that the interpreter runs, at an offset in its function's `code`. */
struct vm_frame vm_frame_in(struct vm_function *function, uint32_t offset, bool with_line);

static inline void vm_frame_set_machine_code(struct vm_frame *frame, struct vm_code *code,
					     uint32_t offset)
{
	frame->code = code;
	frame->offset = offset;
	frame->owns_frame = true;
}

/* A piece of the runtime that is known by its name alone. */
struct vm_function *vm_routine(struct vm_cache *cache, const char *name);
