/*
 * Counting samples by instruction, in each compiled version of a function.
 *
 * A version is copied at its first sample, while the dump and the timeline still say what its code
 * was and what it called. If the copies outgrow their room, the coldest are dropped.
 */
#pragma once

#include <regex.h>

#include "symbolize/site.h"
#include "symbolize/sources.h"

/* Zero it, then set the first two members. The profile must have `versions`. */
struct annotator {
	struct profile *profile;
	const regex_t *symbol; /* chooses functions; NULL for the hottest */
	struct intern keys;    /* numbered as the profile's versions are */
	struct sources sources;
	size_t bytes;
	bool said_full;
};

void annotator_deinit(struct annotator *annotator);

/* The site must be in JIT code. `callee` is as for version_count(). */
void annotator_add(struct annotator *annotator, const struct site *site, uint32_t callee);

/* Keeps the versions that are worth showing, and reads their source lines. */
void annotator_finish(struct annotator *annotator);
