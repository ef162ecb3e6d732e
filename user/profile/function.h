/*
 * What a function is: its name, the full path of its file, and its position there.
 *
 * Its key is those as one string of bytes, which a profile keeps among its names. A key starts with
 * the name and a NUL, so it also reads as the name. Where only the name is known, it is the key.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whose a function in generated or interpreted code is. Stored profiles hold these numbers. */
enum role {
	ROLE_UNKNOWN, /* only its name is known */
	ROLE_APPLICATION,
	ROLE_LIBRARY,
	ROLE_RUNTIME, /* a routine of the runtime's own, and no function of its language */
	ROLE_COUNT,
};

/* Where a function starts. Zeros and NULL stand for unknown. */
struct source_position {
	const char *path;
	uint32_t line;
	uint32_t column;
};

struct function_identity {
	/* As it is shown if no other has it, with any short form of its path: "list views.js:3". */
	const char *name;
	struct source_position start;
};

static inline bool function_is_located(const struct function_identity *function)
{
	return (function->start.path && *function->start.path) || function->start.line;
}

/* The function's texts may be any bytes: they are cleaned. The caller frees the key. */
char *function_to_key(const struct function_identity *function, size_t *size);

/* `key` has a NUL after it. The function's texts point into it, and neither is NULL. */
struct function_identity function_from_key(const char *key, size_t size);

/* A located function as text, for a file: "NAME<tab>PATH:LINE:COLUMN". The caller frees it. */
char *function_to_text(const struct function_identity *function);

/* Fails, and changes nothing, if `text` has another form. Otherwise `*function` points into it. */
bool function_from_text(char *text, struct function_identity *function);
