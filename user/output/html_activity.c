#include "output/html_activity.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/nanoseconds.h"
#include "output/escape.h"

#define LANES 24
/* Or three for every two stacks, if that is more. */
#define SPANS 40000
/* Time is cut into at most this many parts, and the edges of spans are given to an eighth of one.
 */
#define GRAINS 1000
#define STEPS (8 * GRAINS)

/* A single window, or a stored recording, has every sample spread over the same time. */
static bool tells_times_apart(const struct activity *activity)
{
	for (size_t i = 1; activity && i < activity->spans.count; i++)
		if (activity->spans.items[i].start != activity->spans.items[0].start)
			return true;
	return false;
}

/* Its stacks are nodes of the tree. */
static struct activity *shrink(const struct profile *profile, const struct tree *tree)
{
	struct activity *small = activity_create();
	struct activity_span extent = activity_extent(profile->activity);

	activity_add_all(small, profile->activity, tree->leaves);
	activity_coarsen(small, LANES, MAX(SPANS, profile_stack_count(profile) / 2 * 3),
			 (extent.end - extent.start) / GRAINS);
	return small;
}

static void write_spans(FILE *out, const struct activity *activity, uint32_t lane, uint64_t start,
			uint64_t step)
{
	uint32_t node = 0;

	for (size_t i = 0, written = 0; i < activity->spans.count; i++) {
		const struct activity_span *span = &activity->spans.items[i];
		uint64_t first = (span->start - start) / step;

		if (span->lane != lane)
			continue;
		fprintf(out, "%s%" PRId64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64, written++ ? "," : "",
			(int64_t)span->stack - node, first,
			MAX((span->end - start) / step - first, 1), span->samples);
		node = span->stack;
	}
}

void html_write_activity(FILE *out, const struct profile *profile, const struct tree *tree)
{
	if (profile->base_samples || !tells_times_apart(profile->activity)) {
		fputs("null", out);
		return;
	}

	struct activity *small = shrink(profile, tree);
	struct activity_span extent = activity_extent(small);
	size_t count;
	AUTO_FREE uint32_t *lanes = activity_rank_lanes(small, &count);

	/* Idle time at either end is part of the picture. */
	if (small->is_recorded) {
		extent.start = MIN(extent.start, profile->started);
		extent.end = MAX(extent.end, profile->started + profile->duration);
	}

	uint64_t step = (extent.end - extent.start) / STEPS + 1;

	fprintf(out, "{\"start\":%" PRIu64 ",\"step\":%.6f,\"steps\":%d,\"lanes\":[",
		(uint64_t)(extent.start / MILLISECOND), (double)step / MILLISECOND, STEPS);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ",\n{\"name\":" : "\n{\"name\":", out);
		escape_json(out, activity_lane_name(small, lanes[i]));
		fputs(",\"spans\":[", out);
		write_spans(out, small, lanes[i], extent.start, step);
		fputs("]}", out);
	}
	fputs("]}", out);
	activity_destroy(small);
}
