/* Filling in a profile's history: the samples in each tier of a function, and its compilations. */
#pragma once

#include "symbolize/resolved_sample.h"

struct tier_counter {
	struct sample_sink sink;
	struct code_listener listener; /* for the tracker */
	uint64_t since;		       /* compilations count from then on; never, until it is set */
	struct profile *profile;
	enum name_style style;
};

/* Gives the profile a history. */
void tier_counter_init(struct tier_counter *counter, struct profile *profile,
		       enum name_style style);
