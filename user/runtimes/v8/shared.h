/* What a SharedFunctionInfo, which all of a function's closures share, says of that function. */
#pragma once

#include "runtimes/v8/heap.h"
#include "sampler/sample.h"

/* Of a function's text in its script. */
struct v8_extent {
	int32_t start;
	int32_t end;
};

/* The same as BPF captures. If its script lies where that of `like` did, it gets that one's id. */
struct v8_identity v8_shared_identity(struct v8_heap *heap, const struct v8_object *shared,
				      const struct v8_identity *like);

/* Reads the function where it was captured, unless it has gone. Its script's id is trusted. */
bool v8_shared_read(struct v8_heap *heap, const struct v8_identity *identity,
		    struct v8_object *shared);

/* Whether two identities from one thread are of one function, which may have moved. */
static inline bool v8_is_same_function(const struct v8_identity *a, const struct v8_identity *b)
{
	return a->script_id == b->script_id && a->literal == b->literal;
}

/* Returns the declared or else the inferred name, or NULL on failure. The caller frees it. */
char *v8_shared_name(struct v8_heap *heap, const struct v8_object *shared,
		     struct v8_extent *extent);

bool v8_shared_bytecode(struct v8_heap *heap, const struct v8_object *shared,
			struct v8_object *bytecode);
