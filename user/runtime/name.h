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

struct name {
	char *function;
	struct slice tier; /* empty if the runtime does not say */
};

void name_deinit(struct name *name);

/* Sets the function to "FUNCTION FILE", with only as much of the path as tells files apart. */
void name_set_with_path(struct name *name, struct slice function, struct slice path);

/* The caller frees the result. */
char *name_format(const struct name *name, enum name_style style);
