#include "runtimes/hotspot/places.h"

#include "base/cleanup.h"
#include "runtimes/hotspot/bytecodes.h"

#define DEEPEST 128
#define LARGEST_CODE MIB

/* The calls that some positions have in common, from the outermost. */
struct chain {
	size_t depth;
	uint32_t numbers[DEEPEST];
	struct hotspot_scope scopes[DEEPEST];
	uint32_t lowest, highest; /* of the positions' bytecodes in the innermost */
	bool is_cut;		  /* some position has more calls */
};

/* What is known at the method's entry or exit. */
static void chain_init_outermost(struct chain *chain, const struct hotspot_blob *blob,
				 uint32_t bytecode)
{
	chain->depth = 1;
	chain->numbers[0] = 0;
	chain->scopes[0] = (struct hotspot_scope){ .method = blob->method, .bytecode = bytecode };
	chain->lowest = chain->highest = bytecode;
	chain->is_cut = false;
}

static bool chain_init(struct chain *chain, const struct hotspot_jvm *jvm,
		       const struct hotspot_blob *blob, uint32_t number)
{
	size_t first = DEEPEST;

	for (; number; number = chain->scopes[first].caller) {
		if (!first-- ||
		    !hotspot_scopes_decode(&blob->scopes, jvm, number, &chain->scopes[first]))
			return false;
		chain->numbers[first] = number;
	}
	if (first == DEEPEST)
		return false;
	chain->depth = DEEPEST - first;
	memmove(chain->numbers, chain->numbers + first, chain->depth * sizeof(*chain->numbers));
	memmove(chain->scopes, chain->scopes + first, chain->depth * sizeof(*chain->scopes));
	chain->lowest = chain->highest = chain->scopes[chain->depth - 1].bytecode;
	chain->is_cut = false;
	return true;
}

/* Two calls of one method from different places have only that method's caller in common. */
static void chain_narrow(struct chain *chain, const struct chain *other)
{
	size_t last = 0;

	while (last + 1 < MIN(chain->depth, other->depth) &&
	       chain->scopes[last].bytecode == other->scopes[last].bytecode &&
	       chain->scopes[last + 1].method == other->scopes[last + 1].method)
		last++;
	if (last + 1 < chain->depth)
		chain->lowest = chain->highest = chain->scopes[last].bytecode;
	chain->is_cut |= last + 1 < MAX(chain->depth, other->depth);
	chain->depth = last + 1;
	chain->lowest = MIN(chain->lowest, other->scopes[last].bytecode);
	chain->highest = MAX(chain->highest, other->scopes[last].bytecode);
}

static void chain_add(struct chain *chain, const struct chain *other)
{
	if (chain->depth)
		chain_narrow(chain, other);
	else
		*chain = *other;
}

/* An operand may look like a call too, which only marks some code that need not have been. */
static bool may_call(const uint8_t *bytecodes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (hotspot_is_invoke(bytecodes[i]))
			return true;
	return false;
}

/* A poll is at the jump that closes its loop, and that may be on the line of the last statement. */
static uint32_t find_loop_start(const uint8_t *bytecodes, uint32_t size, uint32_t poll)
{
	if (poll >= size || size - poll < 3 || bytecodes[poll] < FIRST_BRANCH ||
	    bytecodes[poll] > LAST_BRANCH)
		return poll;
	return poll + (uint32_t)MIN((int16_t)(bytecodes[poll + 1] << 8 | bytecodes[poll + 2]), 0);
}

enum repetition {
	IN_NO_LOOP,
	IN_LOOP_OF_POLL, /* whose position the chain is */
	IN_OTHER_LOOP,	 /* so the same position is on both sides, but says nothing of the line */
};

static struct hotspot_place place_of(struct hotspot_lifetimes *lifetimes, const struct chain *chain,
				     enum repetition repetition)
{
	struct hotspot_place place = { .scope = chain->numbers[chain->depth - 1],
				       .bytecode = chain->lowest,
				       .hides_inlined = true };
	struct hotspot_method *method =
		hotspot_method_find(lifetimes, chain->scopes[chain->depth - 1].method);

	if (!method)
		return place;

	bool needs_bytecodes = !chain->is_cut || repetition == IN_LOOP_OF_POLL;
	const uint8_t *bytecodes =
		needs_bytecodes ? hotspot_method_bytecodes(lifetimes->jvm, method) : NULL;

	place.is_settled = true;
	place.hides_inlined =
		chain->is_cut || !bytecodes || may_call(bytecodes, method->function.code.size);
	place.has_line = repetition != IN_OTHER_LOOP &&
			 vm_lines_find(&method->function.lines, chain->lowest) ==
				 vm_lines_find(&method->function.lines, chain->highest);
	if (bytecodes && repetition == IN_LOOP_OF_POLL)
		place.bytecode =
			find_loop_start(bytecodes, method->function.code.size, chain->lowest);
	return place;
}

static struct hotspot_place place_between(struct hotspot_lifetimes *lifetimes,
					  struct hotspot_blob *blob, uint32_t block)
{
	struct hotspot_neighbours neighbours = hotspot_flow_neighbours(&blob->flow, block);
	enum repetition repetition = IN_NO_LOOP;
	struct chain common, loop, next;

	common.depth = loop.depth = 0;
	for (size_t i = 0; i < neighbours.blocks.count; i++) {
		uint32_t index = neighbours.blocks.items[i];
		const struct hotspot_block *neighbour = &blob->flow.blocks.items[index];

		if (!chain_init(&next, lifetimes->jvm, blob, neighbour->scope)) {
			neighbours.open_sides = SIDE_BOTH;
			continue;
		}
		chain_add(&common, &next);
		if (neighbour->sides != SIDE_BOTH)
			continue;
		repetition = IN_OTHER_LOOP;
		if (neighbour->is_poll && next.depth > loop.depth &&
		    hotspot_flow_shares_loop(&blob->flow, index, block))
			loop = next;
	}
	for (unsigned side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
		chain_init_outermost(&next, blob, side == SIDE_BEFORE ? 0 : UINT32_MAX);
		if (neighbours.open_sides & side || !common.depth)
			chain_add(&common, &next);
	}
	array_free(&neighbours.blocks);
	/* A loop is all in one method, though the ways in and out lie in its callers. */
	if (loop.depth && loop.depth >= common.depth)
		return place_of(lifetimes, &loop, IN_LOOP_OF_POLL);
	return place_of(lifetimes, &common, repetition);
}

/* Fails if the code cannot be read. */
static bool load_flow(struct hotspot_jvm *jvm, struct hotspot_blob *blob)
{
	size_t size = MIN(blob->stubs - blob->code.start, blob->code.size);

	if (blob->flow.blocks.count || size > LARGEST_CODE)
		return blob->flow.blocks.count;

	AUTO_FREE uint8_t *code = vm_read_copy(jvm->memory, blob->code.start, size);

	if (!code || !hotspot_blob_is_still_there(jvm, blob))
		return false;
	hotspot_flow_init(&blob->flow, cursor_over(code, size), &blob->scopes);
	vm_cache_keep(&jvm->vm->cache, &blob->flow.blocks);
	size = blob->flow.blocks.count * sizeof(*blob->places);
	blob->places = memset(arena_take(&jvm->vm->cache.arena, size), 0, size);
	return blob->flow.blocks.count;
}

static struct hotspot_place place_at_position(const struct hotspot_jvm *jvm,
					      const struct hotspot_scopes *scopes, size_t index)
{
	struct hotspot_scope scope = { 0 };
	uint32_t number =
		index < scopes->positions.count ? scopes->positions.items[index].scope : 0;
	bool has_line = number && hotspot_scopes_decode(scopes, jvm, number, &scope);

	return (struct hotspot_place){ .scope = number,
				       .bytecode = scope.bytecode,
				       .has_line = has_line };
}

struct hotspot_place hotspot_place_find(struct hotspot_lifetimes *lifetimes,
					struct hotspot_blob *blob, uint32_t offset, bool is_return)
{
	struct hotspot_jvm *jvm = lifetimes->jvm;

	if (!blob->level)
		return (struct hotspot_place){ 0 };
	if (blob->scopes.is_detailed ||
	    (is_return && hotspot_scopes_has_position(&blob->scopes, offset)))
		return place_at_position(jvm, &blob->scopes,
					 hotspot_scopes_search(&blob->scopes, offset));
	if (blob->code.start + offset - is_return >= blob->stubs || !load_flow(jvm, blob))
		return (struct hotspot_place){ .hides_inlined = true };

	uint32_t block = hotspot_flow_find(&blob->flow, offset - is_return);

	if (!blob->places[block].is_settled)
		blob->places[block] = place_between(lifetimes, blob, block);
	return blob->places[block];
}

struct hotspot_place hotspot_place_from(struct hotspot_lifetimes *lifetimes,
					struct hotspot_blob *blob, uint32_t offset, uint32_t *end)
{
	struct hotspot_place place = hotspot_place_find(lifetimes, blob, offset + 1, true);
	size_t next = hotspot_scopes_search(&blob->scopes, offset + 1);

	*end = next < blob->scopes.positions.count ? blob->scopes.positions.items[next].offset
						   : blob->code.size;
	if (blob->flow.blocks.count) {
		next = hotspot_flow_find(&blob->flow, offset) + 1;
		if (next < blob->flow.blocks.count)
			*end = MIN(*end, blob->flow.blocks.items[next].start);
	}
	return place;
}
