/* One recording, from attaching or launching to a finished profile. */
#pragma once

#include <regex.h>

#include "base/console.h"
#include "control/launch.h"
#include "record/windows.h"

struct recording_options {
	struct pipeline_options pipeline;
	struct windows_options windows;
	const struct console *console;
	ARRAY(pid_t) pids;
	bool with_children;    /* that those have already, and theirs */
	struct launch *launch; /* in place of pids; with a scope there are neither */
	const char *jitdump;
	uint64_t duration; /* 0 for no limit */
	bool may_enable;
	bool with_native_lines;

	/* What the profile gets besides stacks. Windows get none of it. */
	bool with_activity;
	bool with_history;
	bool with_versions;
	const regex_t *symbol; /* the functions whose versions are wanted; or NULL */
};

/* Starts sampling. Nothing can fail after this. */
struct recording *recording_create(const struct recording_options *options, struct profile *profile,
				   struct error *error);

/* Samples until the duration is up, a signal comes or the targets exit; completes the profile. */
void recording_run(struct recording *recording);

/* As unnamed_leaves_describe(), for all that has been run. */
char *recording_describe_unnamed(const struct recording *recording);

/* First waits for a launched command that is still running, so as to tidy up after it. */
void recording_destroy(struct recording *recording);
