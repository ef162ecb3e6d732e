/* A JIT function's name, taken apart so that all its compiled versions can share one box. */
#pragma once

#include <stddef.h>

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
	CODE_UNCOMPILED = 1 << 0,	/* its record does not stand for a compilation */
	CODE_STAND_IN = 1 << 1,		/* a trampoline, there only to put the name on the stack */
	CODE_V8_LINES = 1 << 2,		/* they need mending */
	CODE_FALSE_LINES = 1 << 3,	/* they are by bytecode offset */
	CODE_CALLS_FROM_FRAME = 1 << 4, /* while it calls, the frame pointer leads out of it */
};

struct name {
	char *function;
	struct slice tier; /* empty if the runtime does not say */
	unsigned traits;
};

void name_deinit(struct name *name);

/* Sets the function to "FUNCTION FILE", with only as much of the path as tells files apart. */
void name_set_with_path(struct name *name, struct slice function, struct slice path);
