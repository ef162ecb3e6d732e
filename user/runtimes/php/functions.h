/* The functions that samples of one build have named. Each is known by its name and its place. */
#pragma once

#include "runtimes/php_abi.h"
#include "vm/reader.h"

/* The texts are never NULL, and each is shorter than PHP_TEXT_BYTES. */
struct php_description {
	const char *name;
	const char *class_name;
	const char *file; /* empty for a function that is written in C */
	uint32_t first_line;
	uint32_t last_line;
};

/* The opcodes may be gone by now, so a function's code has an offset for each of its lines. */
struct vm_function *php_function_find(struct vm *vm, const struct php_description *description);
