#include "jit/timeline.h"

#include "base/macros.h"

/*
 * An AVL tree ordered by start address, then by age. Each node knows the highest end beneath it,
 * which lets a search skip whole subtrees. So does knowing that a subtree's ranges all have one
 * start, since they are then in order of time. Links are indexes, to keep nodes small.
 */
struct timeline_node {
	uint64_t start;
	uint64_t end;
	uint64_t since;
	struct timeline_item *item;
	uint64_t highest_end;
	uint32_t child[2];
	uint32_t order;
	uint8_t height;
	bool reused;
};

static struct timeline_node *node_at(const struct timeline *timeline, uint32_t index)
{
	return &timeline->nodes.items[index];
}

static struct timeline_range range_of(const struct timeline_node *node)
{
	return (struct timeline_range){
		.start = node->start,
		.end = node->end,
		.since = node->since,
		.item = node->item,
		.order = node->order,
		.reused = node->reused,
	};
}

static int compare_age(const struct timeline_range *a, const struct timeline_range *b)
{
	if (a->since != b->since)
		return COMPARE(a->since, b->since);
	return COMPARE((int32_t)(a->order - b->order), 0);
}

static int compare_keys(const struct timeline_range *range, const struct timeline_node *node)
{
	if (range->start != node->start)
		return COMPARE(range->start, node->start);
	if (range->since != node->since)
		return COMPARE(range->since, node->since);
	return COMPARE((int32_t)(range->order - node->order), 0);
}

static void summarise(struct timeline *timeline, struct timeline_node *node)
{
	const struct timeline_node *left = node_at(timeline, node->child[0]);
	const struct timeline_node *right = node_at(timeline, node->child[1]);

	node->height = 1 + MAX(left->height, right->height);
	node->highest_end = MAX(node->end, MAX(left->highest_end, right->highest_end));
}

/* Lifts the child on `side` above its parent. Returns the subtree's root, as later functions do. */
static uint32_t rotate(struct timeline *timeline, uint32_t index, bool side)
{
	struct timeline_node *node = node_at(timeline, index);
	uint32_t lifted = node->child[side];

	node->child[side] = node_at(timeline, lifted)->child[!side];
	node_at(timeline, lifted)->child[!side] = index;
	summarise(timeline, node);
	summarise(timeline, node_at(timeline, lifted));
	return lifted;
}

static int lean(const struct timeline *timeline, uint32_t index)
{
	const struct timeline_node *node = node_at(timeline, index);

	return node_at(timeline, node->child[1])->height -
	       node_at(timeline, node->child[0])->height;
}

static uint32_t rebalance(struct timeline *timeline, uint32_t index)
{
	struct timeline_node *node = node_at(timeline, index);
	int excess = lean(timeline, index);
	bool side = excess > 0;

	if (abs(excess) < 2) {
		summarise(timeline, node);
		return index;
	}
	if (lean(timeline, node->child[side]) * excess < 0)
		node->child[side] = rotate(timeline, node->child[side], !side);
	return rotate(timeline, index, side);
}

static uint32_t link_node(struct timeline *timeline, uint32_t index,
			  const struct timeline_range *range, uint32_t fresh)
{
	if (!index)
		return fresh;

	struct timeline_node *node = node_at(timeline, index);
	bool side = compare_keys(range, node) > 0;
	uint8_t height = node_at(timeline, node->child[side])->height;

	node->highest_end = MAX(node->highest_end, range->end);
	node->child[side] = link_node(timeline, node->child[side], range, fresh);
	/* Most of the path is unchanged, and looking at its other children would miss the cache. */
	return node_at(timeline, node->child[side])->height == height ? index
								      : rebalance(timeline, index);
}

static uint32_t unlink_first(struct timeline *timeline, uint32_t index, uint32_t *first)
{
	struct timeline_node *node = node_at(timeline, index);

	if (!node->child[0]) {
		*first = index;
		return node->child[1];
	}
	node->child[0] = unlink_first(timeline, node->child[0], first);
	return rebalance(timeline, index);
}

static uint32_t unlink_node(struct timeline *timeline, uint32_t index,
			    const struct timeline_range *range)
{
	struct timeline_node *node = node_at(timeline, index);
	uint32_t left = node->child[0], right = node->child[1], heir;
	int order = compare_keys(range, node);

	if (order) {
		node->child[order > 0] = unlink_node(timeline, node->child[order > 0], range);
		return rebalance(timeline, index);
	}
	*node = (struct timeline_node){ .child = { timeline->free_list } };
	timeline->free_list = index;
	if (!right)
		return left;
	right = unlink_first(timeline, right, &heir);
	node_at(timeline, heir)->child[0] = left;
	node_at(timeline, heir)->child[1] = right;
	return rebalance(timeline, heir);
}

static void set_weight(struct timeline *timeline, size_t weight)
{
	if (timeline->total)
		timeline->total->weight += weight - timeline->weight;
	timeline->weight = weight;
}

static void insert(struct timeline *timeline, const struct timeline_range *range)
{
	uint32_t index = timeline->free_list;

	if (index) {
		timeline->free_list = node_at(timeline, index)->child[0];
	} else {
		index = (uint32_t)timeline->nodes.count;
		(void)array_add(&timeline->nodes);
	}
	*node_at(timeline, index) = (struct timeline_node){
		.start = range->start,
		.end = range->end,
		.since = range->since,
		.item = range->item,
		.order = range->order,
		.reused = range->reused,
	};
	summarise(timeline, node_at(timeline, index));
	if (range->item)
		range->item->references++;
	if (timeline->weigh)
		set_weight(timeline, timeline->weight + timeline->weigh(range->item));
	timeline->root = link_node(timeline, timeline->root, range, index);
	timeline->count++;
}

static void release(struct timeline *timeline, struct timeline_item *item)
{
	if (item && --item->references == 0)
		timeline->destroy(item);
}

void timeline_init(struct timeline *timeline, void (*destroy)(struct timeline_item *item))
{
	*timeline = (struct timeline){ .destroy = destroy };
	*array_add(&timeline->nodes) = (struct timeline_node){ 0 };
}

void timeline_deinit(struct timeline *timeline)
{
	set_weight(timeline, 0);
	for (EACH(node, &timeline->nodes))
		release(timeline, node->item);
	array_free(&timeline->nodes);
	array_free(&timeline->unsettled);
	array_free(&timeline->pins);
}

static void draw_on_reserve(const struct timeline *timeline, uint64_t start, uint64_t end)
{
	if (timeline->reserve)
		timeline->reserve->release(timeline->reserve, start, end);
}

/* Whether every range to the right of the node began after `time`. None starts above `high`. */
static bool rest_is_later(const struct timeline_node *node, uint64_t high, uint64_t time)
{
	return node->since > time && node->start == high;
}

static void descend(struct timeline_walk *walk, uint32_t index, uint64_t high)
{
	while (index) {
		const struct timeline_node *node = node_at(walk->timeline, index);

		if (node->highest_end <= walk->start)
			return;
		if (node->start < walk->end && !rest_is_later(node, high, walk->time)) {
			walk->pending[walk->depth].index = index;
			walk->pending[walk->depth++].high = high;
		}
		high = node->start;
		index = node->child[0];
	}
}

struct timeline_walk *timeline_start_walk(struct timeline_walk *walk,
					  const struct timeline *timeline, uint64_t start,
					  uint64_t end, uint64_t time)
{
	/* Field by field: `pending` is large, and is written before it is read. */
	walk->timeline = timeline;
	walk->start = start;
	walk->end = end;
	walk->time = time;
	walk->depth = 0;
	draw_on_reserve(timeline, start, end);
	descend(walk, timeline->root, UINT64_MAX);
	return walk;
}

bool timeline_next(struct timeline_walk *walk)
{
	while (walk->depth) {
		const struct timeline_node *node =
			node_at(walk->timeline, walk->pending[--walk->depth].index);

		descend(walk, node->child[1], walk->pending[walk->depth].high);
		if (node->end > walk->start && node->since <= walk->time) {
			walk->range = range_of(node);
			return true;
		}
	}
	return false;
}

struct past_search {
	uint64_t address;
	uint64_t time;
	uint64_t matched_start;
	struct timeline_range best;
};

/*
 * Goes from the right, so that at each start the newest match comes first and the older ones can be
 * skipped. The ranges under `index` start from `low` to `high`.
 */
static void search_past(const struct timeline *timeline, uint32_t index, uint64_t low,
			uint64_t high, struct past_search *search)
{
	while (index && search->matched_start != low) {
		const struct timeline_node *node = node_at(timeline, index);

		if (node->highest_end <= search->address)
			return;
		if (node->start <= search->address && !rest_is_later(node, high, search->time)) {
			search_past(timeline, node->child[1], node->start, high, search);
			if (node->end > search->address && node->since <= search->time) {
				struct timeline_range range = range_of(node);

				if (!search->best.end || compare_age(&range, &search->best) > 0)
					search->best = range;
				search->matched_start = node->start;
			}
		}
		high = node->start;
		index = node->child[0];
	}
}

struct timeline_range timeline_find_past(const struct timeline *timeline, uint64_t address,
					 uint64_t time)
{
	struct past_search search = {
		.address = address,
		.time = time,
		.matched_start = UINT64_MAX,
	};

	draw_on_reserve(timeline, address, address + 1);
	search_past(timeline, timeline->root, 0, UINT64_MAX, &search);
	return search.best;
}

struct timeline_range timeline_find(const struct timeline *timeline, uint64_t address,
				    uint64_t time)
{
	struct timeline_range past = timeline_find_past(timeline, address, time);
	struct timeline_range later = { 0 };

	/* Behind the horizon, the true answer may have been dropped. */
	if (past.item || time < timeline->horizon)
		return past;
	for (EACH_RANGE(walk, timeline, address, address + 1, UINT64_MAX))
		if (walk.range.item && walk.range.since > time &&
		    (!later.item || compare_age(&walk.range, &later) < 0))
			later = walk.range;
	return later;
}

bool timeline_is_occupied(const struct timeline *timeline, uint64_t start, uint64_t end)
{
	draw_on_reserve(timeline, start, end);
	for (uint32_t index = timeline->root; index;) {
		const struct timeline_node *node = node_at(timeline, index);

		if (node->highest_end <= start)
			return false;
		if (node->start < end && node->end > start)
			return true;
		index = node->child[node_at(timeline, node->child[0])->highest_end <= start];
	}
	return false;
}

static bool is_pinned(const struct timeline *timeline, uint64_t from, uint64_t to)
{
	for (EACH_VALUE(pin, &timeline->pins))
		if (from <= pin && pin < to)
			return true;
	return false;
}

/* Cuts the addresses of `winner` out of every older range. */
static void settle(struct timeline *timeline, const struct timeline_range *winner)
{
	ARRAY(struct timeline_range) losers = { 0 };

	for (EACH_RANGE(walk, timeline, winner->start, winner->end, winner->since))
		if (compare_age(&walk.range, winner) < 0 &&
		    !is_pinned(timeline, walk.range.since, winner->since))
			*array_add(&losers) = walk.range;
	for (EACH(loser, &losers)) {
		struct timeline_range below = *loser, above = *loser;

		timeline->root = unlink_node(timeline, timeline->root, loser);
		timeline->count--;
		below.end = winner->start;
		above.start = winner->end;
		if (below.start < below.end)
			insert(timeline, &below);
		if (above.start < above.end)
			insert(timeline, &above);
		if (timeline->weigh)
			set_weight(timeline, timeline->weight - timeline->weigh(loser->item));
		release(timeline, loser->item);
	}
	array_free(&losers);
}

void timeline_add(struct timeline *timeline, uint64_t start, uint64_t end, uint64_t since,
		  struct timeline_item *item)
{
	/* What this takes from the reserve must come earlier in the order. */
	bool reused = timeline_is_occupied(timeline, start, end);
	struct timeline_range range = {
		.start = start,
		.end = end,
		.since = since,
		.item = item,
		.order = timeline->next_order++,
		.reused = reused,
	};

	insert(timeline, &range);
	if (timeline->changes)
		changes_note(timeline->changes, start, end, since);
	if (range.reused && since <= timeline->horizon)
		settle(timeline, &range);
	else if (range.reused)
		*array_add(&timeline->unsettled) = range;
}

bool timeline_hold(struct timeline *timeline, uint64_t start, uint64_t end, uint64_t since)
{
	if (timeline_is_occupied(timeline, start, end))
		return false;
	if (timeline->changes)
		changes_note(timeline->changes, start, end, since);
	return true;
}

void timeline_restore(struct timeline *timeline, uint64_t start, uint64_t end, uint64_t since,
		      struct timeline_item *item)
{
	insert(timeline, &(struct timeline_range){ .start = start,
						   .end = end,
						   .since = since,
						   .item = item,
						   .order = timeline->next_order++ });
}

void timeline_charge(struct timeline *timeline, int64_t weight)
{
	set_weight(timeline, timeline->weight + (size_t)weight);
}

void timeline_copy(struct timeline *timeline, const struct timeline *source, uint64_t time)
{
	for (EACH_RANGE(walk, source, 0, UINT64_MAX, time))
		insert(timeline, &walk.range);
	timeline->next_order = source->next_order;
}

void timeline_advance(struct timeline *timeline, uint64_t horizon)
{
	struct timeline_range *queue = timeline->unsettled.items;
	size_t count = timeline->unsettled.count;

	timeline->horizon = MAX(timeline->horizon, horizon);
	while (timeline->settled < count && queue[timeline->settled].since <= timeline->horizon)
		settle(timeline, &queue[timeline->settled++]);
	if (timeline->settled * 2 > count) {
		array_remove(&timeline->unsettled, 0, timeline->settled);
		timeline->settled = 0;
	}
}

void timeline_pin(struct timeline *timeline, uint64_t time)
{
	*array_add(&timeline->pins) = time;
}

void timeline_unpin(struct timeline *timeline, uint64_t time)
{
	for (EACH(pin, &timeline->pins)) {
		if (*pin == time) {
			*pin = timeline->pins.items[--timeline->pins.count];
			return;
		}
	}
}
