/*
 * Finding and following the dumps and the perf map of a live process.
 *
 * A dump is found by the mapping that its writer makes as a marker, by an open descriptor, or by
 * a path from the user. Any of these can appear, or be replaced, at any time.
 */
#pragma once

#include "proc/maps.h"
#include "target/dump_set.h"
#include "target/own_logs.h"

struct jit_files {
	struct jit_index index;
	struct dump_set dumps;
	struct own_logs own;
	struct unflushed map_unflushed;
	struct jit_writer writer;
	struct proc *proc;
	const struct timeline *space;	   /* the process's mappings */
	const struct jit_files *inherited; /* whose dumps are not to be opened again */
	const char *named_dump;		   /* from the user */
	bool takes_any_dump;		   /* even one named for another pid */

	uint64_t search_interval;
	uint64_t next_search;
	int map_fd; /* the process's, just seen, for a map that may be deleted or not in /tmp */
	uint64_t map_absent_at;
	int64_t wall_offset;	    /* clock_wall_offset(), from as near to its start as we know */
	struct tail_mark stale_map; /* the end of what an earlier process or program left */
	bool warned_map;
	bool warned_dump;
};

/* The caller then fills in `writer` and `search_interval`. It must not move afterwards. */
void jit_files_init(struct jit_files *files, struct proc *proc, const struct timeline *space);
void jit_files_deinit(struct jit_files *files);

/* Follows the mapped file, if it is a dump. */
void jit_files_offer_mapping(struct jit_files *files, const struct proc_mapping *mapping);

/* Follows a dump that we had switched on, if `fd` is not -1. Takes it over. */
void jit_files_adopt(struct jit_files *files, int fd, const char *name);

/* The oldest time on a file that this program can have written, whatever steps the clock took. */
uint64_t jit_files_earliest_write(const struct jit_files *files);

/* Follows whatever is at `path`, now and later. Fails if that is no jitdump. */
bool jit_files_name_dump(struct jit_files *files, const char *path, struct error *error);

/* Looks for new files, at a pace that keeps it cheap, or at once if `search` is set. */
void jit_files_poll(struct jit_files *files, bool search);

/* Polls only the map, if it has one and that costs little. */
void jit_files_poll_map(struct jit_files *files);

/* Stops the map that `old` read from describing the program that exec() has just started. */
void jit_files_supersede(struct jit_files *files, const struct jit_files *old);

static inline bool jit_files_any(const struct jit_files *files)
{
	return files->index.dumps.count || files->index.map;
}

/* How far the files can be trusted to describe the code that ran at `time`. */
enum jit_readiness {
	JIT_LAGGING,   /* records are known to be missing, or tend to come late */
	JIT_UNCERTAIN, /* nothing shows that any are missing, nor that none is */
	JIT_READY,
};

enum jit_readiness jit_files_readiness(const struct jit_files *files, uint64_t time);

/* How many bytes that may describe `time` are in the files, but have yet to be read. */
uint64_t jit_files_backlog(const struct jit_files *files, uint64_t time);

static inline bool jit_files_have_backlog(const struct jit_files *files)
{
	return jit_files_backlog(files, UINT64_MAX) > 0;
}

/* Warns of each dump that is still behind `time`, though we have waited for it. */
void jit_files_give_up(struct jit_files *files, uint64_t time);
