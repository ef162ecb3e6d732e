/* One recording, from attaching to a finished profile. */
#pragma once

#include "record/pipeline.h"

struct recording_options {
	struct sampler_options sampling;
	struct resolver_options resolving;
	ARRAY(pid_t) pids;
	const char *jitdump;
	uint64_t duration; /* 0 for no limit */
};

/* Fails only before the first sample. */
bool recording_run(const struct recording_options *options, struct profile *profile,
		   struct error *error);
