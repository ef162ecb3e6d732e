/* What a SharedFunctionInfo, which all of a function's closures share, says of that function. */
#pragma once

#include "runtimes/v8/heap.h"
#include "sampler/sample.h"

/* Of a function's text in its script. */
struct v8_extent {
	int32_t start;
	int32_t end;
};

/* The same as BPF captures. */
struct v8_identity v8_shared_identity(struct v8_heap *heap, const struct v8_object *shared);

/* Fails for a builtin, and for a dead function whose script's memory has been reused. */
bool v8_shared_script(struct v8_heap *heap, const struct v8_object *shared,
		      struct v8_object *script);

/* Returns the declared or else the inferred name, or NULL on failure. The caller frees it. */
char *v8_shared_name(struct v8_heap *heap, const struct v8_object *shared,
		     struct v8_extent *extent);

bool v8_shared_bytecode(struct v8_heap *heap, const struct v8_object *shared,
			struct v8_object *bytecode);
