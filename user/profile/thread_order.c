#include "profile/thread_order.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "base/nanoseconds.h"

/* A span ends when its sample was taken. Its start is a guess, if the sample came late. */
static int compare_spans(const void *left, const void *right, void *context)
{
	const struct activity_span *a = left, *b = right;
	const size_t *ranks = context;

	if (a->lane != b->lane)
		return COMPARE(ranks[a->lane], ranks[b->lane]);
	return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->stack, b->stack);
}

static struct ordered_thread list_stacks(const struct profile *profile)
{
	uint32_t count = profile_stack_count(profile);
	struct activity_span *spans = alloc_zeroed(count, sizeof(*spans));

	for (uint32_t id = 0; id < count; id++)
		spans[id] = (struct activity_span){ .stack = id,
						    .samples = profile_stack(profile, id).samples };
	return (struct ordered_thread){
		.name = profile->subject ? profile_name(profile, profile->subject) : "jitprof",
		.spans = spans,
		.count = count,
	};
}

void thread_order_init(struct thread_order *order, const struct profile *profile)
{
	const struct activity *activity = profile->activity;

	*order = (struct thread_order){ .all = list_stacks(profile) };
	if (!activity || !activity->is_recorded || !activity->spans.count)
		return;
	if (activity->grain)
		log_line("there were over %d changes of stack, so their order is kept only to %.2f "
			 "s; for all of it, take a shorter time or a lower -F",
			 ACTIVITY_SPANS, (double)activity->grain / SECOND);

	size_t count = activity->spans.count, lane_count;
	AUTO_FREE uint32_t *lanes = activity_rank_lanes(activity, &lane_count);
	AUTO_FREE size_t *ranks = alloc_zeroed(activity->lanes.count, sizeof(*ranks));

	for (size_t rank = 0; rank < lane_count; rank++)
		ranks[lanes[rank]] = rank;
	order->spans = alloc_copy(activity->spans.items, count * sizeof(*order->spans));
	qsort_r(order->spans, count, sizeof(*order->spans), compare_spans, ranks);
	for (size_t first = 0, end = 0; first < count; first = end) {
		uint32_t lane = order->spans[first].lane;

		while (end < count && order->spans[end].lane == lane)
			end++;
		*array_add(&order->threads) = (struct ordered_thread){
			.name = activity_lane_name(activity, lane),
			.spans = order->spans + first,
			.count = end - first,
		};
	}
}

void thread_order_deinit(struct thread_order *order)
{
	array_free(&order->threads);
	free(order->spans);
	free((void *)order->all.spans);
}
