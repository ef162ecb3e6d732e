#include "profile/tree.h"

#include "base/cleanup.h"
#include "base/macros.h"

static int compare_stacks(const void *left, const void *right, void *context)
{
	const struct boxes *boxes = context;
	const struct stack *a = left, *b = right;
	size_t shared = stacks_shared_depth(boxes->by_frame, a, b);

	if (shared == a->depth || shared == b->depth)
		return COMPARE(a->depth, b->depth);

	uint32_t x = stack_box(boxes, a, shared), y = stack_box(boxes, b, shared);
	int order = strcmp(boxes->all.items[x].label, boxes->all.items[y].label);

	return order ? order : COMPARE(x, y);
}

void tree_init(struct tree *tree, const struct profile *profile, const struct boxes *boxes)
{
	AUTO_FREE struct stack *stacks =
		profile_sort_stacks(profile, compare_stacks, (void *)boxes);
	ARRAY(size_t) path = { 0 }; /* the node at each depth of the current stack */
	uint64_t before = 0;

	*tree = (struct tree){ .leaves = alloc_zeroed(profile_stack_count(profile),
						      sizeof(uint32_t)) };
	array_reserve(&path, 1);
	array_reserve(&tree->nodes, 1);
	for (size_t i = 0; i < profile_stack_count(profile); i++) {
		const struct stack *stack = &stacks[i];

		path.count = i ? stacks_shared_depth(boxes->by_frame, stack - 1, stack) : 0;
		while (path.count < stack->depth) {
			uint32_t depth = (uint32_t)path.count;

			*array_add(&path) = tree->nodes.count;
			*array_add(&tree->nodes) =
				(struct tree_node){ .box = stack_box(boxes, stack, depth),
						    .depth = depth,
						    .before = before };
		}
		for (size_t depth = 0; depth < path.count; depth++) {
			struct tree_node *node = &tree->nodes.items[path.items[depth]];

			node->descendants = (uint32_t)(tree->nodes.count - 1 - path.items[depth]);
			node->samples += stack->samples;
			node->base_samples += stack->base_samples;
			if (depth + 1 == path.count) {
				tree->leaves[stack->id] = (uint32_t)path.items[depth];
				node->self += stack->samples;
				node->base_self += stack->base_samples;
			}
		}
		before += stack->samples;
	}
	array_free(&path);
}

void tree_deinit(struct tree *tree)
{
	array_free(&tree->nodes);
	free(tree->leaves);
}

bool tree_fits(const struct profile *profile, uint64_t bytes)
{
	uint64_t most = bytes / sizeof(struct tree_node), nodes = 0;

	/* Few profiles have so many frames that they need be sorted. */
	if (profile->chains.arena.bytes / sizeof(uint32_t) <= most)
		return true;

	CLEANUP(boxes_deinit) struct boxes boxes;

	boxes_init(&boxes, profile);

	AUTO_FREE struct stack *stacks = profile_sort_stacks(profile, compare_stacks, &boxes);

	for (size_t i = 0; i < profile_stack_count(profile) && nodes <= most; i++)
		nodes += stacks[i].depth -
			 (i ? stacks_shared_depth(boxes.by_frame, &stacks[i - 1], &stacks[i]) : 0);
	return nodes <= most;
}
