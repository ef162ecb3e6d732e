#include "profile/tree.h"

#include "base/cleanup.h"
#include "base/macros.h"

static int compare_stacks(const void *left, const void *right, void *profile)
{
	const struct stack *a = left, *b = right;
	size_t shared = stack_shared_depth(a, b);

	if (shared == a->depth || shared == b->depth)
		return COMPARE(a->depth, b->depth);

	uint32_t x = a->frames[shared], y = b->frames[shared];
	int order = strcmp(profile_frame_name(profile, x), profile_frame_name(profile, y));

	return order ? order : COMPARE(x, y);
}

void tree_init(struct tree *tree, const struct profile *profile)
{
	AUTO_FREE struct stack *stacks =
		profile_sort_stacks(profile, compare_stacks, (void *)profile);
	ARRAY(size_t) path = { 0 }; /* the node at each depth of the current stack */
	uint64_t before = 0;

	*tree = (struct tree){ 0 };
	array_reserve(&path, 1);
	array_reserve(&tree->nodes, 1);
	for (size_t i = 0; i < profile_stack_count(profile); i++) {
		const struct stack *stack = &stacks[i];

		path.count = i ? stack_shared_depth(stack - 1, stack) : 0;
		while (path.count < stack->depth) {
			uint32_t depth = (uint32_t)path.count;

			*array_add(&path) = tree->nodes.count;
			*array_add(&tree->nodes) =
				(struct tree_node){ stack->frames[depth], depth, before, 0 };
		}
		for (size_t depth = 0; depth < path.count; depth++)
			tree->nodes.items[path.items[depth]].samples += stack->samples;
		before += stack->samples;
	}
	array_free(&path);
}

void tree_deinit(struct tree *tree)
{
	array_free(&tree->nodes);
}
