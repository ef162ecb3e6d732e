/*
 * Everything that one process has said about its JIT code: its dumps and its perf map.
 *
 * The dumps answer first, since they have true times. The map fills in where they have nothing,
 * and overrules them where they are evidently out of date.
 */
#pragma once

#include "jit/dump.h"
#include "jit/map.h"
#include "jit/packed_code.h"

struct jit_index {
	struct timeline dumped;
	struct packed_code packed; /* its reserve */
	struct timeline mapped;
	ARRAY(struct jit_dump *) dumps;
	struct jit_map *map;
};

struct jit_match {
	const struct jit_code *code; /* NULL if nothing is known */
	uint64_t since;
	bool may_have_come; /* though `since` is later: it appeared between two looks, around now */
	bool reused;	    /* other code has been at its addresses */
	bool may_be_wrong;  /* JIT code is there, but not necessarily this */
};

/* The index must not move afterwards. */
void jit_index_init(struct jit_index *index);
void jit_index_deinit(struct jit_index *index);

/* Both functions take over `fd`. A new map replaces the old one, whose lines are kept. */
struct jit_dump *jit_index_add_dump(struct jit_index *index, int fd, const char *path,
				    struct jit_writer *writer);
void jit_index_set_map(struct jit_index *index, int fd, const char *path,
		       struct jit_writer *writer);

/* Reads a whole jitdump or perf map that belongs to no live process. */
bool jit_index_load(struct jit_index *index, const char *path, struct error *error);

struct jit_match jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time);

/* Whether no answer for `time` can have `may_be_wrong` set. */
bool jit_index_is_sure(const struct jit_index *index, uint64_t time);

/* Sets `has_code` in each dump that any code may still refer to, and clears it in the others. */
void jit_index_mark_dumps(struct jit_index *index);

void jit_index_advance(struct jit_index *index, uint64_t horizon);
void jit_index_pin(struct jit_index *index, uint64_t time);
void jit_index_unpin(struct jit_index *index, uint64_t time);

/* Logs losses that have not been logged yet. */
void jit_index_finish(const struct jit_index *index);
