/*
 * Getting at the records that a runtime has written, but that its C library still holds.
 *
 * V8 and CPython never flush their dumps, nor Mono its map. The last few kilobytes, which describe
 * the hottest code, would otherwise stay out of reach for as long as the process lives.
 */
#pragma once

#include "jit/dump.h"
#include "jit/map.h"
#include "proc/stdio_buffer.h"

/* A zeroed one is ready. */
struct unflushed {
	struct stdio_buffer buffer;
	uint64_t list;	   /* the address of glibc's list of streams; 0 until found */
	uint64_t next_try; /* at finding the stream */
	unsigned tries;
	const char *reason; /* why there is none */
	bool has_held;	    /* the stream has been seen holding bytes */
	bool warned;
};

void unflushed_deinit(struct unflushed *unflushed);

/* Applies to `dump` what its writer has not flushed. `space` holds the process's mappings. */
void unflushed_poll_dump(struct unflushed *unflushed, struct jit_dump *dump, struct proc *proc,
			 const struct timeline *space);

/* Polls the file as well: a line is dated by the last look at both. */
void unflushed_poll_map(struct unflushed *unflushed, struct jit_map *map, struct proc *proc,
			const struct timeline *space);

/* Says, once, that `dump` lacks records that we cannot get, and what stands in for them. */
void unflushed_warn(struct unflushed *unflushed, const struct jit_dump *dump,
		    const struct jit_map *map);
