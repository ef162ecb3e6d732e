/*
 * One jitdump, followed into a timeline.
 *
 * Besides applying records, a dump keeps track of what it may be missing, so that an old name is
 * not given to an address whose newer record was lost or has not come.
 */
#pragma once

#include "base/idmap.h"
#include "jit/code.h"
#include "jit/reader.h"
#include "jit/timebase.h"

struct jit_dump {
	struct jit_reader reader;
	struct block_source bytes; /* what has been parsed, by stream offset */
	struct timeline *timeline;
	struct jit_writer *writer; /* NULL for a file on its own, whose times stay as written */
	struct timebase timebase;

	uint64_t base;		/* stream offset of the file's first byte; grows on truncation */
	uint64_t unwind_offset; /* of the last UNWINDING_INFO with rules; 0 if none applies */
	uint64_t anchor_offset; /* of the first LOAD after it */
	struct idmap lines; /* by address, the offsets of DEBUG_INFO records that await a LOAD */

	uint64_t polled;	 /* when the end of the file was last reached */
	uint64_t newest;	 /* time of the newest record */
	uint64_t complete_until; /* no record older than this is still to come */
	uint64_t gaps[32];	 /* the latest times just after which records may have been lost */
	unsigned gap_count;
	bool has_backlog;
	bool writes_late;   /* records have turned up well after their time */
	bool writes_blocks; /* it has held records back, and ended at a block ever since */
	bool failed;
	bool has_moves;
	bool has_foreign_code; /* code from it is in another process's timeline */

	/* For whoever keeps it. */
	uint64_t held_until; /* the last search at which its writer counts as having it open */
	bool is_ours;	     /* we had it switched on */
	bool has_code;	     /* as of jit_index_mark_dumps() */

	uint64_t records;
	uint64_t skipped_bytes;
	unsigned damage_reports;
	bool warned_clock;
	bool warned_full;
	bool warned_loss;
	bool warned_restart;
};

/* Takes over `fd`. */
struct jit_dump *jit_dump_create(int fd, const char *path, struct timeline *timeline,
				 struct jit_writer *writer);
void jit_dump_destroy(struct jit_dump *dump);

/* Lets go of the file and the buffers. Its code keeps its names. */
void jit_dump_close(struct jit_dump *dump);

static inline bool jit_dump_is_open(const struct jit_dump *dump)
{
	return dump->reader.tail.fd >= 0;
}

/*
 * Applies new records, leaving a backlog if there are very many. Fails, once, if the file turns
 * out not to be a jitdump.
 */
bool jit_dump_poll(struct jit_dump *dump, struct error *error);

/* Applies what was in the writer's buffer at `time`, when the file's size was `offset`. */
bool jit_dump_add_unflushed(struct jit_dump *dump, uint64_t offset, const uint8_t *data,
			    size_t size, uint64_t time, struct error *error);

/* Whether there is evidence that records from `time` or before have not been read. */
bool jit_dump_is_behind(const struct jit_dump *dump, uint64_t time);

/* Notes that records which follow the newest may have been lost. */
void jit_dump_add_gap(struct jit_dump *dump);

/* Whether records may have been lost between two times. */
bool jit_dump_has_gap(const struct jit_dump *dump, uint64_t from, uint64_t to);

/* Logs losses that have not been logged yet. */
void jit_dump_finish(const struct jit_dump *dump);
