/*
 * The regular expressions that are written in source files, and so are text and not data.
 *
 * Nothing in a runtime says how a pattern was made. So the files that a process runs are searched,
 * each once, and only while a sampled pattern has not been found. Whatever stands between two
 * slashes counts: if that is no literal, it is still text that a file has.
 */
#pragma once

#include "symbolize/naming.h"
#include "symbolize/resolved_sample.h"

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

/* Names by its pattern each regular expression among a sample's functions that is a literal. */
void literals_name(struct literals *literals, const struct naming *naming,
		   const struct process *process, struct active_function *functions, size_t count);
