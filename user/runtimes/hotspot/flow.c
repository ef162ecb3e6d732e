#include "runtimes/hotspot/flow.h"

#include "arch/instruction.h"
#include "arch/path.h"
#include "base/cleanup.h"
#include "runtimes/hotspot/frame_shapes.h"

/* An instruction that ends a block. */
struct ending {
	uint32_t end;
	uint32_t scope;
	uint64_t target;
	enum path_flow flow;
	bool is_poll;
};

struct decoder {
	const uint8_t *code;
	uint32_t size;
	const struct hotspot_scopes *scopes;
	size_t position; /* the first that no instruction has taken */
	struct path path;
	ARRAY(struct ending) endings;
	bool *starts_block; /* by offset */
};

static uint32_t next_position(const struct decoder *decoder)
{
	return decoder->position < decoder->scopes->positions.count
		       ? MIN(decoder->scopes->positions.items[decoder->position].offset,
			     decoder->size)
		       : decoder->size;
}

static uint32_t take_position(struct decoder *decoder, uint32_t offset)
{
	const struct hotspot_scopes *scopes = decoder->scopes;
	uint32_t scope = 0;

	while (decoder->position < scopes->positions.count &&
	       scopes->positions.items[decoder->position].offset <= offset)
		scope = scopes->positions.items[decoder->position++].scope;
	return scope;
}

/* A call's position is at its end. That of a poll, or of a load that may fault, is at its start. */
static struct ending decode_one(struct decoder *decoder, uint32_t offset)
{
	struct ending ending = { .scope = take_position(decoder, offset) };
	/* No instruction spans a position, so data among the code cannot mislead for long. */
	struct cursor code = cursor_over(decoder->code + offset, next_position(decoder) - offset);
	struct path_step step;

	decoder->path.at = offset;
	if (!path_step(&decoder->path, code, &step)) {
		step = (struct path_step){ .flow = PATH_STOPS };
		decoder->path.at += arch_instruction_length(code);
	}
	ending.end = (uint32_t)decoder->path.at;
	ending.flow = step.flow;
	ending.target = step.target;
	ending.is_poll = ending.scope && hotspot_is_poll(code);
	if (step.flow == PATH_CALLS)
		ending.scope = take_position(decoder, ending.end) ?: ending.scope;
	return ending;
}

static bool has_target(const struct ending *ending)
{
	return ending->flow == PATH_BRANCHES || ending->flow == PATH_JUMPS;
}

static void decode(struct decoder *decoder)
{
	path_init(&decoder->path, 0);
	decoder->starts_block[0] = true;
	for (uint32_t offset = 0; offset < decoder->size;) {
		struct ending ending = decode_one(decoder, offset);

		offset = ending.end;
		if (!ending.scope && ending.flow < PATH_BRANCHES)
			continue;
		*array_add(&decoder->endings) = ending;
		decoder->starts_block[offset] = true;
		if (has_target(&ending) && ending.target < decoder->size)
			decoder->starts_block[ending.target] = true;
	}
}

static void end_block(struct hotspot_flow *flow, const struct ending *ending, uint32_t size)
{
	struct hotspot_block *block = &flow->blocks.items[hotspot_flow_find(flow, ending->end - 1)];

	block->scope = ending->scope;
	block->is_poll = ending->is_poll;
	if (ending->flow > PATH_BRANCHES)
		block->to[0] = HOTSPOT_NO_BLOCK;
	if (has_target(ending) && ending->target < size)
		block->to[1] = hotspot_flow_find(flow, (uint32_t)ending->target);
	else
		block->leaves = ending->flow >= PATH_BRANCHES && ending->flow != PATH_STOPS;
}

static void link_edges_in(struct hotspot_flow *flow)
{
	struct hotspot_block *blocks = flow->blocks.items;

	for (uint32_t edge = 0; edge < 2 * flow->blocks.count; edge++) {
		uint32_t to = blocks[edge / 2].to[edge % 2];

		if (to == HOTSPOT_NO_BLOCK)
			continue;
		blocks[edge / 2].next_edge_in[edge % 2] = blocks[to].first_edge_in;
		blocks[to].first_edge_in = edge;
	}
}

void hotspot_flow_init(struct hotspot_flow *flow, struct cursor code,
		       const struct hotspot_scopes *scopes)
{
	uint32_t size = (uint32_t)cursor_left(&code);
	AUTO_FREE bool *starts_block = alloc_zeroed(size + 1, sizeof(bool));
	struct decoder decoder = {
		.code = code.at, .size = size, .scopes = scopes, .starts_block = starts_block
	};

	*flow = (struct hotspot_flow){ 0 };
	decode(&decoder);
	for (uint32_t offset = 0, next = 1; offset < size; offset++)
		if (starts_block[offset])
			*array_add(&flow->blocks) =
				(struct hotspot_block){ .start = offset,
							.to = { next++, HOTSPOT_NO_BLOCK },
							.first_edge_in = HOTSPOT_NO_BLOCK };
	if (flow->blocks.count)
		flow->blocks.items[flow->blocks.count - 1].to[0] = HOTSPOT_NO_BLOCK;
	for (size_t i = 0; i < decoder.endings.count; i++)
		end_block(flow, &decoder.endings.items[i], size);
	link_edges_in(flow);
	array_free(&decoder.endings);
}

uint32_t hotspot_flow_find(const struct hotspot_flow *flow, uint32_t offset)
{
	return (uint32_t)COUNT_LEADING(flow->blocks.count - 1, i,
				       flow->blocks.items[i + 1].start <= offset);
}

struct search {
	struct hotspot_flow *flow;
	enum hotspot_side side;
	ARRAY(uint32_t) pending;
	struct hotspot_neighbours found;
	unsigned closed_sides; /* on which some position was found */
};

/* The search has come to the end of a block. */
static void reach(struct search *search, uint32_t index)
{
	if (index == HOTSPOT_NO_BLOCK)
		return;

	struct hotspot_block *block = &search->flow->blocks.items[index];

	if (block->search != search->flow->searches)
		block->sides = 0;
	block->search = search->flow->searches;
	if (block->sides & search->side)
		return;
	if (!block->scope)
		*array_add(&search->pending) = index;
	else if (!block->sides)
		*array_add(&search->found.blocks) = index;
	block->sides |= search->side;
	search->closed_sides |= block->scope ? search->side : 0;
}

static void go_back(struct search *search, uint32_t index)
{
	const struct hotspot_block *blocks = search->flow->blocks.items;

	if (!index)
		search->found.open_sides |= SIDE_BEFORE;
	for (uint32_t edge = blocks[index].first_edge_in; edge != HOTSPOT_NO_BLOCK;
	     edge = blocks[edge / 2].next_edge_in[edge % 2])
		reach(search, edge / 2);
}

static void go_on(struct search *search, uint32_t index)
{
	const struct hotspot_block *block = &search->flow->blocks.items[index];

	if (block->leaves)
		search->found.open_sides |= SIDE_AFTER;
	reach(search, block->to[0]);
	reach(search, block->to[1]);
}

struct hotspot_neighbours hotspot_flow_neighbours(struct hotspot_flow *flow, uint32_t block)
{
	struct search search = { .flow = flow, .side = SIDE_BEFORE };

	flow->searches++;
	go_back(&search, block);
	while (search.pending.count)
		go_back(&search, search.pending.items[--search.pending.count]);
	search.side = SIDE_AFTER;
	reach(&search, block);
	while (search.pending.count)
		go_on(&search, search.pending.items[--search.pending.count]);
	array_free(&search.pending);
	/* No jump that is seen leads to a handler, a case of a switch, or the entry of a loop. */
	search.found.open_sides |= SIDE_BOTH & ~search.closed_sides;
	return search.found;
}

bool hotspot_flow_shares_loop(const struct hotspot_flow *flow, uint32_t poll, uint32_t block)
{
	const struct hotspot_block *blocks = flow->blocks.items;
	uint32_t shortest = UINT32_MAX;
	bool shares = false;

	for (uint32_t last = poll; last < flow->blocks.count && last - poll < shortest; last++) {
		uint32_t first = blocks[last].to[1];

		if (first <= poll && last - first < shortest) {
			shortest = last - first;
			shares = block >= first && block <= last;
		}
	}
	return shares;
}
