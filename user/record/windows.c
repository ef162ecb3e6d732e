#include "record/windows.h"

#include "base/cleanup.h"
#include "profile/merge.h"

/* Waiting for late records leaves the window unwritten, so it must be short beside the window. */
#define PATIENCE_SHARE 4
#define LONGEST_PATIENCE SECOND
#define MAX_NAME_BYTES (32 * MIB)
/* Short of this, the wall clock has only been read at a slightly different moment. */
#define CLOCK_STEP (500 * MILLISECOND)

void windows_deinit(struct windows *windows)
{
	array_free(&windows->closed);
	unnamed_leaves_deinit(&windows->unnamed);
}

static void open_window(struct windows *windows, struct pipeline *pipeline, uint64_t start)
{
	uint64_t offset = clock_wall() - pipeline_now(pipeline);

	if (offset - windows->wall_offset + CLOCK_STEP > 2 * CLOCK_STEP)
		windows->wall_offset = offset;
	windows->start = start;
}

void windows_start(struct windows *windows, struct pipeline *pipeline, uint64_t now)
{
	open_window(windows, pipeline, now);
	pipeline->gate = now + windows->options.interval;
}

static struct profile copy_gains(struct windows *windows)
{
	const struct profile *total = windows->sink->profile;
	struct profile window;
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { &window, total };

	profile_init(&window);
	profile_merge_header(&window, total);
	for (uint32_t id = 0; id < profile_stack_count(total); id++) {
		struct stack stack = profile_stack(total, id);
		uint64_t *closed = array_at(&windows->closed, id);

		stack.samples -= *closed;
		*closed += stack.samples;
		if (stack.samples)
			profile_copy_stack(&copier, stack);
	}
	return window;
}

/* Names outlive windows, since the caches refer to them, until most of them are stale. */
static void drop_stacks(struct windows *windows, struct pipeline *pipeline, uint64_t now)
{
	const struct profile *total = windows->sink->profile;
	bool with_names = (total->names.arena.bytes + total->frames.arena.bytes > MAX_NAME_BYTES ||
			   cache_age_is_stale(&windows->age, intern_count(&total->frames), now)) &&
			  pipeline_forget_names(pipeline);

	profile_sink_drop_stacks(windows->sink, with_names);
	windows->closed.count = 0;
	if (with_names)
		windows->age = (struct cache_age){ 0 };
}

static void close_window(struct windows *windows, struct pipeline *pipeline, uint64_t end,
			 uint64_t dropped)
{
	struct profile window = copy_gains(windows);

	window.started = windows->start + windows->wall_offset;
	window.duration = end - windows->start;
	window.dropped = dropped;
	windows->sink->profile->dropped += dropped;
	unnamed_leaves_add(&windows->unnamed, &window);
	window_writer_add(windows->options.writer, window, pipeline->tracker.processes.count);
	if (!windows->options.keeps_stacks)
		drop_stacks(windows, pipeline, end);
	open_window(windows, pipeline, end);
}

void windows_advance(struct windows *windows, struct pipeline *pipeline, uint64_t time)
{
	/* If jitprof was stopped, the logs have had no chance to be read since the gate. */
	uint64_t deadline = pipeline_now(pipeline) +
			    MIN(windows->options.interval / PATIENCE_SHARE, LONGEST_PATIENCE);

	for (; pipeline->gate < time; pipeline->gate += windows->options.interval) {
		pipeline_empty_queue_and_sinks(pipeline, deadline);

		uint64_t before = windows->dropped_tasks;

		windows->dropped_tasks = task_sampler_dropped(&pipeline->tasks);
		close_window(windows, pipeline, pipeline->gate,
			     sampler_take_dropped(pipeline->sampler) + windows->dropped_tasks -
				     before);
	}
}

void windows_finish(struct windows *windows, struct pipeline *pipeline, uint64_t end)
{
	close_window(windows, pipeline, end,
		     pipeline_dropped(pipeline) - windows->sink->profile->dropped);
}
