/* Folded stacks: "comm;root;...;leaf COUNT", one line for each stack, sorted. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "output/format.h"

/* Different frames can have the same label, and their stacks must then share a line. */
struct labels {
	const struct profile *profile;
	struct intern texts;
	uint32_t *by_frame;
};

static const char *suffix_for(enum frame_kind kind)
{
	if (kind == FRAME_JIT)
		return "_[j]";
	return kind == FRAME_KERNEL ? "_[k]" : "";
}

static void make_labels(struct labels *labels, const struct profile *profile)
{
	uint32_t count = intern_count(&profile->frames);

	*labels = (struct labels){ profile, .by_frame = alloc_zeroed(count, sizeof(uint32_t)) };
	for (uint32_t id = 0; id < count; id++) {
		const struct frame *frame = profile_frame(profile, id);
		AUTO_FREE char *label = alloc_printf("%s%s", profile_box_label(profile, frame->box),
						     suffix_for(frame->kind));

		for (char *at = label; (at = strchr(at, ';'));)
			*at = ':';
		labels->by_frame[id] = intern_add_string(&labels->texts, label);
	}
}

static const char *label_at(const struct labels *labels, const struct stack *stack, size_t depth)
{
	return intern_data(&labels->texts, labels->by_frame[stack->frames[depth]]);
}

static int byte_after(const char *at, bool is_leaf)
{
	if (*at)
		return (unsigned char)*at;
	return is_leaf ? '\0' : ';';
}

/* Orders two stacks as strcmp() would order their lines, without building the lines. */
static int compare_lines(const void *left, const void *right, void *context)
{
	const struct labels *labels = context;
	const struct stack *a = left, *b = right;

	for (size_t i = stack_shared_depth(labels->profile, a, b); i < a->depth && i < b->depth;
	     i++) {
		const char *x = label_at(labels, a, i), *y = label_at(labels, b, i);

		if (x == y)
			continue;
		for (; *x && *x == *y; y++)
			x++;
		return byte_after(x, i + 1 == a->depth) - byte_after(y, i + 1 == b->depth);
	}
	return (a->depth > b->depth) - (a->depth < b->depth);
}

static void write_folded(FILE *out, const struct profile *profile)
{
	size_t count = profile_stack_count(profile);
	struct labels labels;

	make_labels(&labels, profile);

	AUTO_FREE struct stack *stacks = profile_sort_stacks(profile, compare_lines, &labels);

	for (size_t i = 0; i < count; i++) {
		const struct stack *stack = &stacks[i];

		if (i + 1 < count && !compare_lines(stack, stack + 1, &labels)) {
			stacks[i + 1].samples += stack->samples;
			continue;
		}
		for (size_t depth = 0; depth < stack->depth; depth++) {
			fputs_unlocked(label_at(&labels, stack, depth), out);
			putc_unlocked(depth + 1 < stack->depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", stack->samples);
	}
	intern_deinit(&labels.texts);
	free(labels.by_frame);
}

const struct format format_folded = { "folded", { ".folded", ".txt" }, write_folded };
