/* A profile as a call tree: stacks with a common beginning share nodes. */
#pragma once

#include "profile/boxes.h"

struct tree_node {
	uint32_t box;
	uint32_t depth; /* 0 for a process */
	uint32_t descendants;
	uint64_t before;  /* samples in the stacks that sort before it */
	uint64_t samples; /* its own and its descendants' */
	uint64_t base_samples;
	uint64_t self;
	uint64_t base_self;
};

/* Each node is followed by its descendants. Siblings are in order of name. */
struct tree {
	ARRAY(struct tree_node) nodes;
	uint32_t *leaves; /* for each of the profile's stacks, the node where it ends */
};

void tree_init(struct tree *tree, const struct profile *profile, const struct boxes *boxes);
void tree_deinit(struct tree *tree);

/* Whether the nodes would take no more memory than that. */
bool tree_fits(const struct profile *profile, uint64_t bytes);
