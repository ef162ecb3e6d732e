/*
 * Counting samples by instruction, in each compiled version of a function.
 *
 * A version is copied at its first sample, while the dump and the timeline still say what its code
 * was and what it called. If the copies outgrow their room, the coldest are dropped.
 */
#pragma once

#include <regex.h>

#include "annotate/sources.h"
#include "symbolize/naming.h"
#include "symbolize/wait_table.h"
#include "target/tracker.h"

struct annotator {
	struct sample_sink sink;
	struct tracker_observer observer;
	struct profile *profile;
	struct naming *naming; /* the resolver's, for the functions that code calls */
	const regex_t *symbol; /* chooses functions; NULL for the hottest */
	struct intern keys;    /* numbered as the profile's versions are */
	struct sources sources;
	struct wait_table waits; /* a note is a list of hits */
	ARRAY(struct code_hit) hits;
	size_t bytes;
	bool warned_full;
};

/* Gives the profile its `versions`. */
void annotator_init(struct annotator *annotator, struct profile *profile, struct naming *naming,
		    const regex_t *symbol);
void annotator_deinit(struct annotator *annotator);

/* Keeps the versions that are worth showing, and reads their source lines. */
void annotator_finish(struct annotator *annotator);
