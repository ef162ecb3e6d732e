#include "record/windows.h"

#include "base/cleanup.h"
#include "profile/merge.h"

/* Waiting for late records leaves the window unwritten, so it must be short beside the window. */
#define PATIENCE_SHARE 4
#define LONGEST_PATIENCE SECOND
/* Short of this, the wall clock has only been read at a slightly different moment. */
#define CLOCK_STEP (500 * MILLISECOND)

void windows_init(struct windows *windows, const struct windows_options *options,
		  struct profile *total)
{
	*windows = (struct windows){ .options = *options, .total = total };
	profile_init(&windows->open);
	profile_sink_init(&windows->sink, &windows->open);
}

void windows_deinit(struct windows *windows)
{
	activity_destroy(windows->sink.activity);
	profile_sink_deinit(&windows->sink);
	profile_deinit(&windows->open);
	unnamed_leaves_deinit(&windows->unnamed);
}

static void open_window(struct windows *windows, struct pipeline *pipeline, uint64_t start)
{
	uint64_t offset = clock_wall() - pipeline_now(pipeline);

	if (offset - windows->wall_offset + CLOCK_STEP > 2 * CLOCK_STEP)
		windows->wall_offset = offset;
	windows->start = start;
	windows->open.subject = profile_add_name(
		&windows->open, profile_name(windows->total, windows->total->subject));
	windows->open.period = windows->total->period;
	windows->open.is_wall = windows->total->is_wall;
	windows->open.started = start + windows->wall_offset;
}

void windows_start(struct windows *windows, struct pipeline *pipeline, uint64_t now)
{
	open_window(windows, pipeline, now);
	pipeline->gate = now + windows->options.interval;
}

static void add_to_total(struct windows *windows)
{
	CLEANUP(profile_copier_deinit) struct profile_copier copier;

	profile_copier_init(&copier, windows->total, &windows->open);
	windows->total->dropped += windows->open.dropped;
	if (!windows->options.keeps_stacks) {
		profile_merge_totals(windows->total, &windows->open);
		return;
	}

	AUTO_FREE uint32_t *ids = alloc_zeroed(profile_stack_count(&windows->open), sizeof(*ids));

	for (uint32_t id = 0; id < profile_stack_count(&windows->open); id++)
		ids[id] = profile_copy_stack(&copier, profile_stack(&windows->open, id));
	if (windows->sink.activity) {
		activity_add_all(windows->total->activity, windows->sink.activity, ids);
		activity_remove_spans(windows->sink.activity);
	}
}

static void close_window(struct windows *windows, struct pipeline *pipeline, uint64_t end,
			 uint64_t dropped)
{
	windows->open.duration = end - windows->start;
	windows->open.dropped = dropped;
	add_to_total(windows);
	unnamed_leaves_add(&windows->unnamed, &windows->open);
	profile_sink_end_window(&windows->sink);
	window_writer_add(windows->options.writer, windows->open,
			  pipeline->tracker.processes.count);
	profile_init(&windows->open);
	open_window(windows, pipeline, end);
}

void windows_advance(struct windows *windows, struct pipeline *pipeline, uint64_t time)
{
	/* If jitprof was stopped, the logs have had no chance to be read since the gate. */
	uint64_t deadline = pipeline_now(pipeline) +
			    MIN(windows->options.interval / PATIENCE_SHARE, LONGEST_PATIENCE);

	for (; pipeline->gate < time; pipeline->gate += windows->options.interval) {
		pipeline_drain(pipeline, deadline);
		close_window(windows, pipeline, pipeline->gate,
			     sampler_take_dropped(pipeline->sampler));
	}
}

void windows_finish(struct windows *windows, struct pipeline *pipeline, uint64_t end)
{
	close_window(windows, pipeline, end,
		     sampler_losses(pipeline->sampler).dropped - windows->total->dropped);
}
