/*
 * The machine code that V8 has generated in one process, as far as samples have touched it.
 *
 * Code is read after the sample, and may have been replaced in between. So a function's code is
 * believed only if the sample captured that very function and is recent, or the code was read
 * before the sample and has stayed.
 */
#pragma once

#include "base/clock.h"
#include "runtimes/v8/code_object.h"
#include "runtimes/v8/functions.h"

struct v8_inlining {
	const struct v8_function *function; /* NULL if it could not be read */
	struct v8_position call;
};

struct v8_code {
	uint64_t serial; /* counted with the functions' */
	uint64_t start;
	uint32_t size;
	uint32_t tid;
	enum v8_code_kind kind;
	const struct v8_function *function; /* NULL unless it is compiled JavaScript */
	uint64_t compilation;		    /* if it is optimised, its isolate's number for it */
	struct v8_positions positions;
	ARRAY(struct v8_inlining) inlinings;
	char *pattern;	   /* of a regular expression, once that is known */
	uint32_t checksum; /* of a regular expression's instructions */
	uint64_t first_read;
	uint64_t confirmed; /* it was seen in the process after every sample up to this time */
	bool is_displaced;
};

/* Zero it, then set the first two members. */
struct v8_codes {
	struct v8_functions *functions;
	const struct clock *clock;
	const struct v8_bytecode_sizes *sizes; /* NULL unless baseline code needs lines */
	ARRAY(struct v8_code_place) current;   /* by address */
	ARRAY(struct v8_code *) all;
	struct v8_return *returns; /* by hash */
	uint64_t newest_sample;	   /* that has left the ring */
	struct v8_foreign_region {
		uint64_t number;
		uint64_t until;
	} foreign[64]; /* by hash */
	size_t bytes;
};

struct v8_code_query {
	uint32_t tid;
	uint64_t address;
	uint64_t time;
	bool is_return;
	bool has_frame; /* a JavaScript one */
	/* The functions that the sample shows could have been running there. */
	const struct v8_identity *candidates[4];
	size_t count;
};

/* Frees all the code. It can be used again afterwards. */
void v8_codes_clear(struct v8_codes *codes);

/* Returns NULL if no code is there, or none of the candidates'. */
struct v8_code *v8_codes_find(struct v8_codes *codes, const struct v8_code_query *query);

/* A function, and where in its script it is running. */
struct v8_call {
	const struct v8_function *function;
	int32_t in_script;
	bool hides_inlined; /* it may be in a function that was inlined there */
};

/* The calls under way at an offset in a function's code, innermost first: always at least one. */
size_t v8_code_calls(const struct v8_code *code, uint32_t offset, struct v8_call *out, size_t room);
