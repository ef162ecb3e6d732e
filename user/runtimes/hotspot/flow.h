/*
 * The ways through a compiled method, and so which positions can come just before and just after
 * an instruction. Its neighbours by address will not do, since compilers move cold code away.
 */
#pragma once

#include "runtimes/hotspot/scopes.h"

#define HOTSPOT_NO_BLOCK UINT32_MAX

/* Instructions that run one after another. Only the last can have a position. */
struct hotspot_block {
	uint32_t start;
	uint32_t scope; /* of that position; or 0 */
	bool is_poll;
	bool leaves;   /* the method, or goes somewhere unknown */
	uint8_t sides; /* from which the current search has reached it */
	uint32_t search;
	/* An edge is twice the index of the block that it leaves, plus its index in `to`. */
	uint32_t to[2];
	uint32_t first_edge_in;
	uint32_t next_edge_in[2];
};

/* A zeroed one is empty. */
struct hotspot_flow {
	ARRAY(struct hotspot_block) blocks; /* by offset */
	uint32_t searches;
};

/* `code` is all of the method's, without its stubs. */
void hotspot_flow_init(struct hotspot_flow *flow, struct cursor code,
		       const struct hotspot_scopes *scopes);

/* The index of the block that holds an offset. The flow must not be empty. */
uint32_t hotspot_flow_find(const struct hotspot_flow *flow, uint32_t offset);

enum hotspot_side {
	SIDE_BEFORE = 1 << 0,
	SIDE_AFTER = 1 << 1,
	SIDE_BOTH = SIDE_BEFORE | SIDE_AFTER,
};

struct hotspot_neighbours {
	ARRAY(uint32_t) blocks; /* that end in a position */
	unsigned open_sides;	/* on which the method's entry or exit can come before any */
};

/* Each neighbour's `sides` hold until the next search. The caller frees the array. */
struct hotspot_neighbours hotspot_flow_neighbours(struct hotspot_flow *flow, uint32_t block);

/* Whether `block` is in the shortest loop around `poll`. */
bool hotspot_flow_shares_loop(const struct hotspot_flow *flow, uint32_t poll, uint32_t block);
