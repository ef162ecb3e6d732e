/*
 * The functions and scripts of one process that samples have touched.
 *
 * A function is known by its thread and by its identity: where its SharedFunctionInfo lay, and two
 * numbers that V8 gave it. The numbers tell it from a later function at that address; the address
 * and the thread tell it from a function of another isolate, which has numbers of its own. One that
 * the collector has moved is simply read again.
 *
 * What is read of a function counts only if the function is alive afterwards: see script_list.h.
 */
#pragma once

#include "runtimes/v8/positions.h"
#include "runtimes/v8/shared.h"
#include "runtimes/v8/source_maps.h"

struct v8_function {
	uint64_t serial; /* never reused within a process */
	struct v8_identity identity;
	uint32_t tid;
	const struct v8_script *script; /* NULL for a builtin, which has nothing below either */
	char *name;			/* "NAME PATH:LINE:COLUMN", as in a dump */
	struct v8_extent extent;
	bool is_mapped;
	uint32_t bytecode_size; /* 0 until the positions have been read */
	struct v8_positions positions;
};

/* What is known of the isolate that a thread runs. */
struct v8_thread {
	uint32_t tid;
	uint64_t root;
	uint64_t builtins; /* 0 if unknown */
	bool sought_builtins;
};

/* Zero it, then set the first two members. */
struct v8_functions {
	struct v8_heap *heap;
	struct v8_source_maps *maps; /* NULL to do without */
	bool omits_columns;
	struct v8_thread threads[32]; /* by hash */
	uint32_t script_list;	      /* from a thread's root; 0 until it is found */
	struct intern keys;
	ARRAY(struct v8_function *) all;
	struct v8_function
		*recent[2048]; /* by hash: a look here misses the CPU's cache less often */
	struct intern script_keys;
	ARRAY(struct v8_script *) scripts;
	uint64_t serials;
	size_t bytes;
};

/* Returns the thread's entry, which may be another thread's for now. */
static inline struct v8_thread *v8_thread_entry(struct v8_functions *functions, uint32_t tid)
{
	return &functions->threads[tid % ARRAY_SIZE(functions->threads)];
}

/* Frees every function and script. It can be used again afterwards. */
void v8_functions_clear(struct v8_functions *functions);

/* Reads the function if it is new. Returns NULL if it has by then moved or died. */
struct v8_function *v8_function_find(struct v8_functions *functions, uint32_t tid,
				     const struct v8_identity *identity);

/* The same for whichever function's SharedFunctionInfo is at `shared` now. */
struct v8_function *v8_function_at(struct v8_functions *functions, uint32_t tid, uint64_t shared);

/* Reads the function's SharedFunctionInfo again. Fails if that has moved or gone. */
bool v8_function_reread(struct v8_functions *functions, const struct v8_identity *identity,
			struct v8_object *shared);

/* Whether the function is where it was, and all that it points to is still its own. */
bool v8_function_is_alive(struct v8_functions *functions, uint32_t tid,
			  const struct v8_identity *identity);

/* Reads the positions of its bytecode, unless it has them. */
void v8_function_load_positions(struct v8_functions *functions, struct v8_function *function);

/* The place of an offset in the function's script. Its line is 0 if that is unknown. */
struct v8_place v8_function_locate(const struct v8_function *function, int32_t in_script);

/* Whether two identities from one thread are of one function, which may have moved. */
static inline bool v8_is_same_function(const struct v8_identity *a, const struct v8_identity *b)
{
	return a->script_id == b->script_id && a->literal == b->literal;
}

/* Whether they are of one function at one address. */
static inline bool v8_is_identical(const struct v8_identity *a, const struct v8_identity *b)
{
	return a->shared == b->shared && v8_is_same_function(a, b);
}

static inline uint32_t v8_identity_hash(const struct v8_identity *identity)
{
	return (uint32_t)(identity->shared * 0x9e3779b97f4a7c15 >> 32);
}
