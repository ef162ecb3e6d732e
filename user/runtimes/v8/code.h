/*
 * The machine code that V8 has generated in one process, as far as samples have touched it.
 *
 * Code is read after the sample, and may have been replaced in between. So a function's code is
 * believed only if the sample captured that very function and is recent, or the code was read
 * before the sample and has stayed.
 */
#pragma once

#include "runtimes/v8/code_object.h"
#include "runtimes/v8/functions.h"

struct v8_inlining {
	struct v8_function *function; /* NULL if it could not be read */
	struct v8_position call;
};

/* What each sample looks at comes first. */
struct v8_code {
	struct vm_code code; /* its kind is an enum v8_code_kind */
	uint32_t tid;
	uint32_t script_id, script_place, literal; /* of its function */
	uint64_t sure_from;	      /* an earlier sample may be of other code that was there */
	struct v8_function *function; /* NULL unless it is compiled JavaScript */
	uint64_t confirmed; /* it was seen in the process after every sample up to this time */
	uint32_t header;    /* as it was then */
	uint64_t first_read;
	uint64_t compilation; /* if it is optimised, its isolate's number for it */
	struct v8_positions positions;
	ARRAY(struct v8_inlining) inlinings;
	struct vm_function *pattern; /* of a regular expression, once that is known */
	uint32_t checksum;	     /* of a regular expression's instructions */
};

/* Zero it, then set the first member. */
struct v8_codes {
	struct v8_scripts *scripts;
	const struct v8_bytecode_sizes *sizes; /* NULL unless baseline code needs lines */
	uint64_t began;			       /* on the sample that is being expanded */
	struct v8_foreign_region {
		uint64_t number;
		uint64_t until;
	} foreign[64]; /* by hash */
};

struct v8_code_query {
	const struct cached_pc *where;
	uint32_t tid;
	uint64_t time;
	bool has_frame; /* a JavaScript one */
	/* The functions that the sample shows could have been running there. */
	const struct v8_identity *candidates[4];
	size_t count;
};

static inline bool v8_code_is_of(const struct v8_code *code, const struct v8_identity *identity)
{
	return code->script_id == identity->script_id && code->literal == identity->literal;
}

/* Returns NULL if no code is there, or none of the candidates'. */
struct v8_code *v8_codes_find(struct v8_codes *codes, const struct v8_code_query *query);

/* A function, and where in its script it is running. */
struct v8_call {
	struct v8_function *function;
	int32_t in_script;
	bool hides_inlined; /* it may be in a function that was inlined there */
};

/* The calls under way at an offset in a function's code, innermost first: always at least one. */
size_t v8_code_calls(const struct v8_code *code, uint32_t offset, struct v8_call *out, size_t room);
