#include "export/pyroscope_stacks.h"

#include "base/cleanup.h"

struct reducer {
	struct profile *window;
	uint32_t frames[PYROSCOPE_MAX_DEPTH];
};

/* A thread is NAME/TID, and one of the kernel's is such as kworker/3:1. */
static struct label label_of(struct profile *window, const struct stack *stack,
			     const struct frame *frame)
{
	const char *runtime = profile_label(window, stack, LABEL_RUNTIME);
	AUTO_FREE char *name = alloc_string(profile_name(window, frame->function));
	char *slash = NULL;

	if (runtime && !strcmp(runtime, "kernel"))
		slash = strchr(name, '/');
	else if (frame->kind == FRAME_THREAD)
		slash = strrchr(name, '/');
	if (slash)
		*slash = '\0';
	return (struct label){
		.key = profile_add_name(window,
					frame->kind == FRAME_THREAD ? LABEL_THREAD : LABEL_COMM),
		.value = profile_add_name(window, name),
	};
}

static void move_roots_to_labels(struct profile *window, struct stack *stack)
{
	struct label labels[LABELS_MAX];
	struct stack moved = *stack;
	size_t count;
	const struct label *own = profile_labels(window, stack->labels, &count);

	memcpy(labels, own, count * sizeof(*own));
	for (; moved.depth; moved.frames++, moved.depth--) {
		const struct frame *root = profile_frame(window, *moved.frames);

		if (root->kind != FRAME_PROCESS && root->kind != FRAME_THREAD)
			break;
		if (count < LABELS_MAX)
			labels[count++] = label_of(window, stack, root);
	}
	moved.labels = profile_add_labels(window, labels, count);
	*stack = moved;
}

/* Pyroscope would keep the root, and so charge the time to a function that did not spend it. */
static void keep_leaves(struct reducer *reducer, struct stack *stack)
{
	size_t kept = MIN(stack->depth, PYROSCOPE_MAX_DEPTH - 1);

	reducer->frames[0] = profile_add_frame(
		reducer->window,
		&(struct frame_source){ .kind = FRAME_TRUNCATED, .function = TRUNCATED_NAME });
	memcpy(reducer->frames + 1, stack->frames + stack->depth - kept, kept * sizeof(uint32_t));
	stack->frames = reducer->frames;
	stack->depth = kept + 1;
}

static bool reduce_stack(struct stack *stack, void *context)
{
	struct reducer *reducer = context;

	stack->pid = 0;
	move_roots_to_labels(reducer->window, stack);
	/* A stack needs a frame, even if it had only its process. */
	if (!stack->depth || stack->depth > PYROSCOPE_MAX_DEPTH)
		keep_leaves(reducer, stack);
	return true;
}

void pyroscope_stacks_reduce(struct profile *window)
{
	profile_change_stacks(window, reduce_stack, &(struct reducer){ .window = window });
}
