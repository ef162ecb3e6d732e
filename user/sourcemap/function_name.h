/*
 * The name that a function had before it was minified.
 *
 * A map names tokens, not functions, and the token nearest to a function is often a parameter or
 * a neighbour. So a name is taken only from the token that gave the function its generated name,
 * which is looked for in the generated text.
 */
#pragma once

#include "sourcemap/sourcemap.h"

/* How many characters before a function are worth reading. Fewer find fewer names. */
#define SOURCEMAP_NAME_CONTEXT 256

struct sourcemap_function {
	const char *name;		 /* V8's, whether declared or inferred */
	struct sourcemap_position start; /* V8's: at the parameters, or an arrow's `async` */
	const char *text_before;	 /* the script's text that ends at `start`, in UTF-8 */
};

/* Returns the original name, or NULL if the generated one is all that is known. */
const char *sourcemap_function_name(const struct sourcemap *map,
				    const struct sourcemap_function *function);
