#include "profile/tree.h"

#include "base/cleanup.h"
#include "base/macros.h"

static int compare_stacks(const void *left, const void *right, void *profile)
{
	const struct stack *a = left, *b = right;
	size_t shared = stack_shared_depth(profile, a, b);

	if (shared == a->depth || shared == b->depth)
		return COMPARE(a->depth, b->depth);

	uint32_t x = stack_box(profile, a, shared), y = stack_box(profile, b, shared);
	int order = strcmp(profile_box_label(profile, x), profile_box_label(profile, y));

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

		path.count = i ? stack_shared_depth(profile, stack - 1, stack) : 0;
		while (path.count < stack->depth) {
			uint32_t depth = (uint32_t)path.count;

			*array_add(&path) = tree->nodes.count;
			*array_add(&tree->nodes) =
				(struct tree_node){ stack_box(profile, stack, depth), depth,
						    before };
		}
		for (size_t depth = 0; depth < path.count; depth++) {
			struct tree_node *node = &tree->nodes.items[path.items[depth]];

			node->samples += stack->samples;
			node->base_samples += stack->base_samples;
			if (depth + 1 == path.count) {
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
}
