/* A JIT function's name, taken apart so that all its compiled versions can share one box. */
#pragma once

#include <stddef.h>

#include "profile/function.h"

enum name_style {
	NAMES_TIDY,
	NAMES_WITH_TIERS,
	NAMES_RAW,
};

/* A part of a longer string. */
struct slice {
	const char *start;
	int length;
};

static inline struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){ start, (int)(end - start) };
}

struct slice slice_of(const char *text);

/* What the form of a name gives away about the record that it came in. */
enum code_trait {
	CODE_UNCOMPILED = 1 << 0,  /* its record does not stand for a compilation */
	CODE_STAND_IN = 1 << 1,	   /* a trampoline, there only to put the name on the stack */
	CODE_V8_LINES = 1 << 2,	   /* they need mending */
	CODE_FALSE_LINES = 1 << 3, /* they are by bytecode offset, or of another text */
	CODE_HOLDS_DATA = 1 << 4,  /* its instructions are not to be shown; see pattern.h */
};

struct name {
	char *function;
	struct slice tier; /* empty if the runtime does not say */
	unsigned traits;
	/* Where the function starts, as far as the runtime says: else NULL and zeros. */
	char *path;
	uint32_t line;
	uint32_t column;
	char *redacted; /* the runtime's name less its data, which `tier` may point into */
};

void name_deinit(struct name *name);

/*
 * Sets the path, and sets the function to "FUNCTION FILE" or "FUNCTION FILE:LINE", with only as
 * much of the path as usually tells files apart. Set the line first.
 */
void name_set_with_path(struct name *name, struct slice function, struct slice path);

/* The result points into `name`. */
static inline struct function_identity name_as_function(const struct name *name)
{
	return (struct function_identity){
		.name = name->function,
		.start = { .path = name->path, .line = name->line, .column = name->column },
	};
}
