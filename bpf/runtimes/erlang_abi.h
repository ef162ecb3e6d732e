/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What Erlang's capture and Erlang's reader tell each other. */
#pragma once

#include "abi.h"
#include "erlang_machine.h"

#define ERLANG_WORDS RUNTIME_TAG('e', 'r', 'w') /* struct erlang_word, by rising address */
#define ERLANG_STACK RUNTIME_TAG('e', 'r', 's') /* struct erlang_stack, then struct erlang_load */

#define ERLANG_RUNS 5
#define ERLANG_LOADS 64
#define ERLANG_CODE_INDEXES 3
/* How far before the first module the emulator's shared routines may start. */
#define ERLANG_ROUTINES_REACH (128 * 1024)
#define ERLANG_LOCATION_WORDS 32
/* A run that goes on for longer with no return address is not on a stack. */
#define ERLANG_LARGEST_FRAME (1026 * 8)

struct erlang_capture {
	__u32 tables;	    /* the address of its struct erlang_table for each code index */
	__u32 active_index; /* and that of the index that is in use */
	/* Offsets in a process. The end of its heap comes just before the first. */
	__u16 stack_top;
	__u16 stack_bottom;
	__u16 resume_address;
	__u16 current_function;
	__u16 checksum; /* the offset of the pointer to it, in a module's header */
	__u16 with_lines;
};

/* The emulator's table of loaded modules. */
struct erlang_table {
	__u64 ranges; /* struct erlang_range, in order. That of a purged module is empty */
	__u64 count;
	__u64 capacity;
	__u64 last_found;
};

struct erlang_range {
	__u64 start;
	__u64 end;
};

static inline int erlang_range_has(const struct erlang_range *range, __u64 address)
{
	return address - range->start < range->end - range->start;
}

#define ERLANG_HEADER_LINES 72

/* For each function, and one more, a pointer into the addresses follows. Those come next. */
struct erlang_line_table {
	__u64 files; /* they come just after the addresses */
	__u32 location_size;
	__u32 unused;
	__u64 locations;
};

/* One module, as it was loaded at the time of a sample. */
struct erlang_load {
	__u64 start;
	__u64 size;
	__u64 fingerprint; /* of its checksum, and of its last lines if those are wanted */
};

/* A word on a process's stack that points into generated code, or among it. */
struct erlang_word {
	__u64 address;
	__u64 value;
};

/* The words are all that lie in these runs, each of which starts where the stack's top may be. */
struct erlang_stack {
	__u64 native_base; /* where the thread's C stack starts while a process runs; 0 if unknown
			    */
	__u32 lacks_loads; /* an address may be in a module that the sample leaves out */
	__u32 is_dirty;	   /* the thread is a dirty scheduler, which runs no generated code */
	__u64 heap_end;	   /* as last stored, so the stack's top is no lower */
	__u64 top;	   /* as last stored */
	__u64 bottom;	   /* no higher than this; 0 if there is no process */
	__u64 nif;	   /* an address in the function whose NIF is running; or 0 */
	__u64 resume_address; /* of a process that is dirty for another reason; or 0 */
	struct erlang_range runs[ERLANG_RUNS];
};

static inline __u64 erlang_line_addresses(__u64 table, __u64 functions)
{
	return table + sizeof(struct erlang_line_table) + (functions + 1) * 8;
}

/* A module's checksum leaves its lines out. An edit that moves any of them moves the last ones. */
static inline __u64 erlang_last_locations(const struct erlang_line_table *table, __u64 addresses)
{
	return table->locations + (table->files - addresses) / 8 * table->location_size -
	       ERLANG_LOCATION_WORDS * 8;
}

static inline __u64 erlang_mix_locations(__u64 fingerprint, const __u64 *words)
{
	for (int i = 0; i < ERLANG_LOCATION_WORDS; i++)
		fingerprint = (fingerprint ^ fingerprint >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
	return fingerprint;
}
