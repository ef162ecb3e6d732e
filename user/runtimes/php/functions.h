/* The functions that one process's samples have named. Each is known by its name and its place. */
#pragma once

#include "base/intern.h"
#include "runtimes/php_abi.h"

/* The texts are never NULL, and each is shorter than PHP_TEXT_BYTES. */
struct php_description {
	const char *name;
	const char *class_name;
	const char *file; /* empty for a function that is written in C */
	uint32_t first_line;
	uint32_t last_line;
};

struct php_function {
	uint64_t id;
	const char *file;
	uint32_t first_line;
	uint32_t line_count;
	char *name; /* in the form that runtimes/php/runtime.c tidies */
};

/* A zeroed one is empty. */
struct php_functions {
	struct intern keys;
	ARRAY(struct php_function *) all;
	uint64_t last_id;
	size_t bytes;
};

/* What it returns lasts until the next php_functions_clear(). */
const struct php_function *php_function_find(struct php_functions *functions,
					     const struct php_description *description);

/* Ids are not used again. */
void php_functions_clear(struct php_functions *functions);
