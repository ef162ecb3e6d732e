#include "record/windows.h"

#include "base/cleanup.h"
#include "profile/merge.h"

/* Waiting for late records leaves the window unwritten, so it must be short beside the window. */
#define PATIENCE_SHARE 4
#define LONGEST_PATIENCE SECOND
/* Short of this, the wall clock has only been read at a slightly different moment. */
#define CLOCK_STEP (500 * MILLISECOND)

static void open_window(struct windows *windows, struct pipeline *pipeline, uint64_t start)
{
	uint64_t offset = clock_wall() - pipeline_now(pipeline);

	if (offset - windows->wall_offset + CLOCK_STEP > 2 * CLOCK_STEP)
		windows->wall_offset = offset;
	windows->start = start;
	windows->open.subject = profile_add_name(
		&windows->open, profile_name(windows->total, windows->total->subject));
	windows->open.period = windows->total->period;
	windows->open.started = start + windows->wall_offset;
}

void windows_start(struct windows *windows, struct pipeline *pipeline, uint64_t now)
{
	open_window(windows, pipeline, now);
	pipeline->gate = now + windows->interval;
}

static void add_to_total(struct windows *windows)
{
	CLEANUP(profile_copier_deinit) struct profile_copier copier;

	profile_copier_init(&copier, windows->total, &windows->open);
	windows->total->dropped += windows->open.dropped;
	if (!windows->keeps_stacks)
		profile_merge_totals(windows->total, &windows->open);
	for (uint32_t id = 0; windows->keeps_stacks && id < profile_stack_count(&windows->open);
	     id++)
		profile_copy_stack(&copier, profile_stack(&windows->open, id));
}

void windows_close(struct windows *windows, struct pipeline *pipeline, uint64_t end)
{
	windows->open.duration = end - windows->start;
	windows->open.dropped = sampler_losses(pipeline->sampler).dropped - windows->total->dropped;
	add_to_total(windows);
	courier_add(windows->courier, windows->open, pipeline->tracker.processes.count);
	profile_init(&windows->open);
	resolver_restart(&pipeline->resolver);
	open_window(windows, pipeline, end);
}

void windows_advance(struct windows *windows, struct pipeline *pipeline, uint64_t time)
{
	for (; pipeline->gate < time; pipeline->gate += windows->interval) {
		pipeline_drain(pipeline, pipeline->gate + MIN(windows->interval / PATIENCE_SHARE,
							      LONGEST_PATIENCE));
		windows_close(windows, pipeline, pipeline->gate);
	}
}
