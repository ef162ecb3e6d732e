/*
 * The regular expressions that are written in source files, and so are text and not data.
 *
 * Nothing in a runtime says how a pattern was made. So the files that a process runs are searched,
 * each once, and only while a sampled pattern has not been found. Whatever stands between two
 * slashes counts: if that is no literal, it is still text that a file has.
 */
#pragma once

#include "symbolize/naming.h"

/* A zeroed one is empty. */
struct literals {
	struct intern patterns;
	struct intern files; /* that have been searched */
	size_t bytes;	     /* in those */
};

/* They can be used again afterwards. */
void literals_deinit(struct literals *literals);

/* `text` has a NUL after it. */
void literals_add_text(struct literals *literals, const char *text, size_t size);
bool literals_have(const struct literals *literals, struct slice pattern);

/* A sample that is being resolved. */
struct literal_search {
	const struct naming *naming;
	const struct process *process;
	struct vm *vm; /* or NULL */
	struct active_function *functions;
	size_t count;
	uint32_t *frames;
	size_t first_frame; /* from which there is one for each function */
};

/* Names by its pattern each regular expression in the sample that proves to be a literal. */
void literals_name(struct literals *literals, const struct literal_search *search);
