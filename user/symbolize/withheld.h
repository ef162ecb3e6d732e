/*
 * Getting at the records that a runtime has written, but that its C library still holds.
 *
 * V8 and CPython never flush their dumps. The last few kilobytes, which describe the hottest
 * code, would otherwise stay out of reach for as long as the process lives.
 */
#pragma once

#include "jit/dump.h"
#include "jit/map.h"
#include "proc/stdio_buffer.h"

/* A zeroed one is ready. */
struct withheld {
	struct stdio_buffer buffer;
	uint64_t list;	   /* the address of glibc's list of streams; 0 until found */
	uint64_t next_try; /* at finding the stream */
	unsigned tries;
	const char *reason; /* why there is none */
	bool has_held;	    /* the stream has been seen holding bytes */
	bool said;
};

void withheld_deinit(struct withheld *withheld);

/* Applies to `dump` whatever is withheld from it. `space` holds the process's mappings. */
void withheld_poll(struct withheld *withheld, struct jit_dump *dump, struct proc *proc,
		   const struct timeline *space);

/* Says, once, that `dump` lacks records that we cannot get, and what stands in for them. */
void withheld_warn(struct withheld *withheld, const struct jit_dump *dump,
		   const struct jit_map *map);
