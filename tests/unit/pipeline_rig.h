/* A pipeline on made-up samples and a fake clock, with a sink that notes what arrives. */
#pragma once

#include <stdio.h>

#include "base/cleanup.h"
#include "record/pipeline.h"
#include "replay.h"

#define MAX_DEPTH 8

/* What the sink saw of one sample. */
struct arrival {
	struct resolved_sample sample; /* whose pointers are stale */
	uint64_t waited;
	char stack[128];
	struct physical_frame physical[MAX_DEPTH];
};

struct rig {
	struct profile profile;
	struct pipeline pipeline;
	struct sample_sink sink;
	ARRAY(struct arrival) arrivals;
	struct process *processes[2];
	pid_t pids[2];
	uint64_t start;
};

static inline void note_arrival(struct sample_sink *sink, const struct resolved_sample *sample)
{
	struct rig *rig = CONTAINER_OF(sink, struct rig, sink);
	struct arrival *arrival = array_add(&rig->arrivals);
	const struct profile *names = &rig->profile;
	char *end = arrival->stack;

	*arrival = (struct arrival){ .sample = *sample, .waited = replay_now() - sample->time };
	for (size_t i = 0; i < sample->depth; i++)
		end += sprintf(
			end, "%s%s", i ? ";" : "",
			profile_name(names, profile_frame(names, sample->frames[i])->function));
	for (size_t i = 0; i < MIN(sample->function_count, MAX_DEPTH); i++)
		arrival->physical[i] = *sample->functions[i].physical;
}

static inline void rig_init(struct rig *rig, const struct runtime *const *readable)
{
	const struct pipeline_options options = { .resolving.max_depth = MAX_DEPTH,
						  .readable = readable };
	struct error error;

	*rig = (struct rig){ .sink.add = note_arrival,
			     .pids = { replay_add_child(), replay_add_child() } };
	rig->start = replay_stop_clocks();
	profile_init(&rig->profile);
	assert_true(pipeline_init(&rig->pipeline, &options, &rig->profile, &error));
	pipeline_add_sink(&rig->pipeline, &rig->sink);
	for (size_t i = 0; i < ARRAY_SIZE(rig->pids); i++) {
		struct proc proc;

		assert_true(proc_open(&proc, rig->pids[i], &error));
		rig->processes[i] = tracker_add(&rig->pipeline.tracker, &proc, 0);
	}
}

static inline void rig_deinit(struct rig *rig)
{
	pipeline_deinit(&rig->pipeline);
	profile_deinit(&rig->profile);
	array_free(&rig->arrivals);
}

#define RIG(name, readable)                  \
	CLEANUP(rig_deinit) struct rig name; \
	rig_init(&name, readable)

static inline uint64_t at(const struct rig *rig, uint64_t milliseconds)
{
	return rig->start + milliseconds * MILLISECOND;
}

static inline void run_until(struct rig *rig, uint64_t milliseconds)
{
	while (replay_now() < at(rig, milliseconds))
		pipeline_turn(&rig->pipeline, -1, at(rig, milliseconds));
}

/* Gives the first process a dump in which functions 0 to 2 are named. Returns its descriptor. */
static inline int add_dump(struct rig *rig, struct builder *out)
{
	int fd = scratch_file();

	replay_map(rig->pids[0], rig->start, CODE, "");
	add_header(out, 0);
	replay_log(out, rig->start, 0, "leaf");
	replay_log(out, rig->start, 1, "middle");
	replay_log(out, rig->start, 2, "root");
	flush_to(fd, out);
	jit_files_adopt(&rig->processes[0]->jit, fd, "dump");
	return fd;
}
