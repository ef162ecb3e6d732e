/* One recording, from attaching or launching to a finished profile. */
#pragma once

#include "record/launch.h"
#include "record/windows.h"

struct recording_options {
	struct sampler_options sampling;
	struct resolver_options resolving;
	ARRAY(pid_t) pids;
	struct launch *launch; /* in place of pids; with a scope there are neither */
	const char *jitdump;
	uint64_t duration; /* 0 for no limit */
	bool may_enable;

	uint64_t interval; /* 0 for no windows */
	struct courier *courier;
	bool keeps_stacks; /* of all the windows, in the profile */
};

/* Starts sampling. Nothing can fail after this. */
struct recording *recording_create(const struct recording_options *options, struct profile *profile,
				   struct error *error);

/* Samples until the duration is up, a signal comes or the targets exit; completes the profile. */
void recording_run(struct recording *recording);

/* First waits for a launched command that is still running, so as to tidy up after it. */
void recording_destroy(struct recording *recording);
