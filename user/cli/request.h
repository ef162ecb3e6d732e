/* What the arguments of `jitprof record` ask for. */
#pragma once

#include "cli/outputs.h"
#include "record/recording.h"

/* A zeroed one is empty. It must not move. */
struct request {
	struct recording_options options;
	struct window_writer_options delivery;
	struct outputs outputs;
	struct view view;
	char **command; /* or NULL */

	regex_t symbol;
	ARRAY(struct label_text) labels;
	const char *credentials_path;
	int enable; /* the last of --enable and --no-enable, if any */
	unsigned scopes;
};

/* Exits on wrong usage. */
void request_parse(struct request *request, int argc, char **argv);
void request_deinit(struct request *request);
