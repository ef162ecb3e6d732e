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

/* The caller frees it. */
char *slice_copy(struct slice text);

/* What the form of a name gives away about the record that it came in. */
enum code_trait {
	CODE_UNCOMPILED = 1 << 0,    /* its record does not stand for a compilation */
	CODE_STAND_IN = 1 << 1,	     /* a trampoline, there only to put the name on the stack */
	CODE_DAMAGED_LINES = 1 << 2, /* as jit_read_lines() can mend them */
	CODE_FALSE_LINES = 1 << 3,   /* they are by bytecode offset, or of another text */
	CODE_HOLDS_DATA = 1 << 4,    /* it spells out a pattern, which may be built from a secret */
};

/* It owns its strings, but for `with_pattern`. */
struct name {
	char *function;
	struct slice tier; /* empty if the runtime does not say */
	unsigned traits;
	enum role role; /* if this is left unknown, the path or the function decides */
	/* Where the function starts, as far as the runtime says: else NULL and zeros. */
	char *path;
	uint32_t line;
	uint32_t column;
	bool hides_path; /* the function says enough without it */
	/* A regular expression's, as a literal has it between its slashes; or empty. */
	struct slice pattern;
	const char *with_pattern; /* what to call the code if that may be shown */
	char *redacted; /* the runtime's name less its data, which `tier` may point into */
};

void name_deinit(struct name *name);

/* For a pattern that ends with the last `before_flags`. A name that was cut short has no flags. */
struct slice name_find_pattern(const char *start, const char *before_flags,
			       const char *after_flags);

/* The result points into `name`. */
static inline struct function_identity name_as_function(const struct name *name)
{
	return (struct function_identity){
		.name = name->function,
		.start = { .path = name->path, .line = name->line, .column = name->column },
	};
}
