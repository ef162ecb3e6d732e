/*
 * A pprof file's tables, held in memory, and its samples, one after another.
 *
 * Its fields can come in any order and refer to one another by id, so the file is read twice. The
 * limits on the tables are beyond what a full profile writes, and samples have none.
 *
 * The first fault sticks, and ends every loop over fields, so a caller can check once.
 */
#pragma once

#include "base/arena.h"
#include "base/idmap.h"
#include "input/stream.h"
#include "profile/protobuf.h"

/* A mapping, a location or a function. */
struct pprof_part {
	struct cursor bytes;
	/* Of a location, once the caller has resolved it: its frames, the innermost first. */
	uint32_t *frames;
	size_t depth;
};

struct pprof_file {
	struct stream *stream;
	struct error *error;
	bool has_failed;
	/* Steps that may yet be taken. A few bytes can name many frames, again and again. */
	int64_t allowance;
	uint64_t memory; /* that the tables take, roughly */

	struct proto_buffer tables; /* every field but the samples */
	uint64_t scalars[PROFILE_DEFAULT_TYPE + 1];
	struct arena arena; /* holds the strings, and the frames of locations */
	ARRAY(char *) strings;
	ARRAY(struct pprof_part) parts;
	struct idmap by_id[PROFILE_FUNCTION + 1];
};

/* Reads the tables. A fault, now or later, is described in `error`. */
void pprof_file_init(struct pprof_file *file, struct stream *stream, struct error *error);
void pprof_file_deinit(struct pprof_file *file);

void pprof_file_fail(struct pprof_file *file, const char *fault);

/* Fails if the file is too small to account for its tables, and that much more. */
void pprof_file_check_memory(struct pprof_file *file, uint64_t more);

/* The sample's bytes last until the next call. */
bool pprof_file_next_sample(struct pprof_file *file, struct cursor *sample);

bool pprof_file_next_field(struct pprof_file *file, struct cursor *message,
			   struct proto_field *field);

/* Declares the array `name`, with the message's numbers by field, up to field `last`. */
#define PPROF_NUMBERS(file, message, name, last) \
	uint64_t name[(last) + 1];               \
	pprof_file_read_numbers(file, message, name, (last) + 1)

void pprof_file_read_numbers(struct pprof_file *file, struct cursor message, uint64_t *values,
			     size_t count);

/* For what the file lacks, these two fail, and return "" or NULL. */
const char *pprof_file_string(struct pprof_file *file, uint64_t index);
struct pprof_part *pprof_file_part(struct pprof_file *file, unsigned field, uint64_t id);
