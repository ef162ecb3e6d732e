/*
 * The compiled versions of JIT functions, with what an annotation needs.
 *
 * Each is a copy, made when it was first sampled, and so outlives the code that it describes.
 * Names are numbers in the profile that the versions belong to.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#define CALLEE_NONE UINT32_MAX

/* The samples at one instruction. A call's include those in its callees. */
struct version_hit {
	uint32_t offset; /* of some byte of the instruction */
	uint32_t callee; /* a name: 0 if there were several, or CALLEE_NONE */
	uint64_t self;
	uint64_t in_calls;
};

/* From `offset` up to the next one. `file` and `text` are names. */
struct version_line {
	uint32_t offset;
	uint32_t file;
	uint32_t line;
	uint32_t text;
	uint32_t proof; /* the annotator's number for what tells the right file from another */
};

/* The function that an instruction refers to. */
struct version_target {
	uint32_t offset;
	uint32_t name;
};

struct version {
	uint32_t function;
	uint32_t tier;
	uint64_t address;
	uint32_t size;
	bool is_by_line;    /* it has one offset for each line of source, and no instructions */
	uint8_t *bytes;	    /* or NULL */
	const char *caveat; /* about the bytes, or NULL */
	uint64_t self;
	uint64_t in_calls;
	ARRAY(struct version_hit) hits; /* these three are in order of offset */
	ARRAY(struct version_line) lines;
	ARRAY(struct version_target) targets;
	uint32_t reader; /* whose rights its source files are read with */

	uint32_t rank;	/* of its function; 0 for the one with most samples of its own */
	bool is_hot;	/* its function has a fair share of the samples as its own */
	bool is_chosen; /* by the user, or by default */
};

/* Once they are ranked: by function, then by samples. */
struct versions {
	ARRAY(struct version *) all;
};

void versions_destroy(struct versions *versions);
void version_destroy(struct version *version);

/* `callee` is CALLEE_NONE for a sample in the version's own code. */
void version_count(struct version *version, uint32_t offset, uint32_t callee, uint64_t weight);

/* `samples` is how many the whole profile has. */
void versions_rank(struct versions *versions, uint64_t samples);
