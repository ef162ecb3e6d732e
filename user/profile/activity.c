#include "profile/activity.h"

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/nanoseconds.h"

/* Threads are given up before time is cut into fewer parts than this. */
#define FEWEST_GRAINS 64
#define FINEST_GRAIN (10 * MILLISECOND)

struct activity *activity_create(void)
{
	struct activity *activity = alloc_one(struct activity);

	activity_add_lane(activity, "other threads");
	return activity;
}

void activity_destroy(struct activity *activity)
{
	if (!activity)
		return;
	array_free(&activity->spans);
	array_free(&activity->lanes);
	intern_deinit(&activity->lane_names);
	free(activity);
}

uint16_t activity_add_lane(struct activity *activity, const char *name)
{
	uint32_t lane = activity->lanes.count < ACTIVITY_LANES
				? intern_add_string(&activity->lane_names, name)
				: intern_find(&activity->lane_names, name, strlen(name));

	if (lane == activity->lanes.count)
		*array_add(&activity->lanes) = (struct activity_lane){ 0 };
	return lane == INTERN_NONE ? ACTIVITY_OTHERS : (uint16_t)lane;
}

/* Samples come a little early or late, so a gap of half of one breaks no run. */
static bool continues(const struct activity_span *last, const struct activity_span *span)
{
	uint64_t slack = (span->end - span->start) / span->samples / 2;

	return last->stack == span->stack && span->start + slack >= last->end &&
	       span->start <= last->end + slack;
}

void activity_add(struct activity *activity, struct activity_span span)
{
	if (!span.samples)
		return;
	if (activity->lanes.items[span.lane].is_merged)
		span.lane = ACTIVITY_OTHERS;

	struct activity_lane *lane = &activity->lanes.items[span.lane];

	*array_add(&activity->spans) = span;
	lane->samples += span.samples;
	lane->events += span.is_waiting ? 1 : span.samples;
	lane->last_span = activity->spans.count;
	activity->stacks = MAX(activity->stacks, span.stack + 1);

	size_t room = MAX(ACTIVITY_SPANS, 2 * (size_t)activity->stacks);

	if (activity->spans.count > room)
		activity_coarsen(activity, ACTIVITY_LANES, room / 4 * 3, 0);
}

void activity_extend(struct activity *activity, struct activity_span span)
{
	struct activity_lane *lane = &activity->lanes.items[span.lane];

	if (!lane->last_span || !continues(&activity->spans.items[lane->last_span - 1], &span)) {
		activity_add(activity, span);
		return;
	}
	activity->spans.items[lane->last_span - 1].end = span.end;
	activity->spans.items[lane->last_span - 1].samples += span.samples;
	lane->samples += span.samples;
	lane->events += span.is_waiting ? 0 : span.samples;
}

void activity_add_all(struct activity *to, const struct activity *from, const uint32_t *stacks)
{
	AUTO_FREE uint16_t *lanes = alloc_zeroed(from->lanes.count, sizeof(*lanes));

	for (uint32_t lane = 0; lane < from->lanes.count; lane++)
		if (from->lanes.items[lane].samples)
			lanes[lane] = activity_add_lane(to, activity_lane_name(from, lane));
	to->grain = MAX(to->grain, from->grain);
	to->is_recorded = from->is_recorded;
	for (size_t i = 0; i < from->spans.count; i++) {
		struct activity_span span = from->spans.items[i];

		span.lane = lanes[span.lane];
		span.stack = stacks[span.stack];
		if (span.stack != ACTIVITY_NO_STACK)
			activity_add(to, span);
	}
}

struct activity_span activity_extent(const struct activity *activity)
{
	struct activity_span extent = { .start = activity->spans.count ? UINT64_MAX : 0 };

	for (size_t i = 0; i < activity->spans.count; i++) {
		extent.start = MIN(extent.start, activity->spans.items[i].start);
		extent.end = MAX(extent.end, activity->spans.items[i].end);
		extent.samples += activity->spans.items[i].samples;
	}
	return extent;
}

static int compare_lanes(const void *left, const void *right, void *context)
{
	const struct activity_lane *lanes = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	if (lanes[a].events != lanes[b].events)
		return COMPARE(lanes[b].events, lanes[a].events);
	return lanes[a].samples != lanes[b].samples ? COMPARE(lanes[b].samples, lanes[a].samples)
						    : COMPARE(a, b);
}

uint32_t *activity_rank_lanes(const struct activity *activity, size_t *count)
{
	uint32_t *order = alloc_zeroed(activity->lanes.count, sizeof(*order));

	*count = 0;
	for (uint32_t lane = ACTIVITY_OTHERS + 1; lane < activity->lanes.count; lane++)
		if (activity->lanes.items[lane].samples)
			order[(*count)++] = lane;
	qsort_r(order, *count, sizeof(*order), compare_lanes, activity->lanes.items);
	if (activity->lanes.items[ACTIVITY_OTHERS].samples)
		order[(*count)++] = ACTIVITY_OTHERS;
	return order;
}

/* Leaves at most `most` lanes, ACTIVITY_OTHERS among them. Returns how many there were. */
static size_t merge_lanes(struct activity *activity, size_t most)
{
	size_t count;
	AUTO_FREE uint32_t *order = activity_rank_lanes(activity, &count);
	struct activity_lane *lanes = activity->lanes.items;

	for (size_t i = most - 1; count > most && i < count && order[i] != ACTIVITY_OTHERS; i++) {
		lanes[ACTIVITY_OTHERS].samples += lanes[order[i]].samples;
		lanes[order[i]] = (struct activity_lane){ .is_merged = true };
	}
	for (size_t i = 0; i < activity->spans.count; i++)
		if (lanes[activity->spans.items[i].lane].is_merged)
			activity->spans.items[i].lane = ACTIVITY_OTHERS;
	return count;
}

struct grid {
	uint64_t origin;
	uint64_t grain;
};

/* Spans are equal if they can be merged. */
static int compare_spans(const void *left, const void *right, void *context)
{
	const struct activity_span *a = left, *b = right;
	const struct grid *grid = context;

	if (a->stack != b->stack)
		return COMPARE(a->stack, b->stack);
	if (a->lane != b->lane)
		return COMPARE(a->lane, b->lane);

	int order = COMPARE((a->start - grid->origin) / grid->grain,
			    (b->start - grid->origin) / grid->grain);

	return order ? order
		     : COMPARE((a->end - a->start) / grid->grain,
			       (b->end - b->start) / grid->grain);
}

static void merge_spans(struct activity *activity, struct grid grid)
{
	struct activity_span *spans = activity->spans.items, *last = NULL, key;
	size_t kept = 0;

	qsort_r(spans, activity->spans.count, sizeof(*spans), compare_spans, &grid);
	for (size_t i = 0; i < activity->spans.count; i++) {
		struct activity_span span = spans[i];

		if (!last || compare_spans(&key, &span, &grid)) {
			key = span;
			*(last = &spans[kept++]) = span;
			continue;
		}
		last->start = MIN(last->start, span.start);
		last->end = MAX(last->end, span.end);
		last->samples += span.samples;
	}
	activity->spans.count = kept;
	activity->grain = grid.grain;
	for (size_t lane = 0; lane < activity->lanes.count; lane++)
		activity->lanes.items[lane].last_span = 0;
}

void activity_coarsen(struct activity *activity, size_t lanes, size_t spans, uint64_t grain)
{
	struct activity_span extent = activity_extent(activity);
	uint64_t length = extent.end - extent.start;
	struct grid grid = { .origin = extent.start, .grain = MAX(grain, activity->grain) };

	if (!activity->spans.count)
		return;
	lanes = MIN(lanes, merge_lanes(activity, lanes));
	if (grid.grain)
		merge_spans(activity, grid);
	while (activity->spans.count > spans && (lanes > 1 || grid.grain <= length)) {
		if (grid.grain >= length / FEWEST_GRAINS && grid.grain && lanes > 1)
			merge_lanes(activity, lanes = MAX(lanes / 4, 1));
		else
			grid.grain = MAX(2 * grid.grain, MAX(FINEST_GRAIN, length / 8192));
		merge_spans(activity, grid);
	}
}
