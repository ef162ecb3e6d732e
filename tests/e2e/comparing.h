/* Sampling a process for a test that looks at more than jitprof shows. */
#pragma once

#include <poll.h>

#include "base/log.h"
#include "record/pipeline.h"

#define FREQUENCY 997

/* The one argument is the pid. */
static inline bool compare_until_input_ends(struct pipeline *pipeline, int argc, char **argv,
					    struct sample_sink *sink)
{
	const struct pipeline_options options = {
		.sampling = { .frequency = FREQUENCY,
			      .stack_bytes = SAMPLER_DEFAULT_STACK,
			      .max_depth = SAMPLER_DEFAULT_DEPTH },
		.resolving = { .max_depth = SAMPLER_DEFAULT_DEPTH, .name_style = NAMES_WITH_TIERS },
		.readable = runtimes,
		.reading.without_source_maps = true,
	};
	pid_t pid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
	struct profile profile;
	struct error error;

	profile_init(&profile);
	if (!pipeline_init(pipeline, &options, &profile, &error) ||
	    !tracker_attach(&pipeline->tracker, pid, &error) ||
	    !sampler_add_target(pipeline->sampler, pid, &error)) {
		log_line("%s", error.message);
		return false;
	}
	pipeline_add_sink(pipeline, sink);
	pipeline_read_logs(pipeline, 60 * SECOND);
	sampler_start(pipeline->sampler);
	log_line("sampling process %d", pid);
	while (!poll(&(struct pollfd){ .fd = 0, .events = POLLIN }, 1, 0))
		pipeline_turn(pipeline, 0, UINT64_MAX);
	pipeline_end(pipeline);
	pipeline_deinit(pipeline);
	profile_deinit(&profile);
	return true;
}
