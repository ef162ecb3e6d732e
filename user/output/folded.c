/* Folded stacks: "comm;root;...;leaf COUNT", one line for each stack, sorted. */
#include "base/cleanup.h"
#include "base/macros.h"
#include "output/format.h"
#include "profile/boxes.h"

/* A long name in a deep recursion makes a line of gigabytes. */
#define KEPT_TEXT (1 * MIB)

/* Different frames can have the same label, and their stacks must then share a line. */
struct labels {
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
	CLEANUP(boxes_deinit) struct boxes boxes;

	boxes_init(&boxes, profile);
	*labels = (struct labels){ .by_frame = alloc_zeroed(count, sizeof(uint32_t)) };
	for (uint32_t id = 0; id < count; id++) {
		const struct box *box = &boxes.all.items[boxes.by_frame[id]];
		AUTO_FREE char *label = alloc_printf("%s%s", box->label, suffix_for(box->kind));

		for (char *at = label; (at = strchr(at, ';'));)
			*at = ':';
		labels->by_frame[id] = intern_add_string(&labels->texts, label);
	}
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
	size_t depth = stacks_shared_depth(labels->by_frame, a, b);

	if (depth == a->depth || depth == b->depth)
		return COMPARE(a->depth, b->depth);

	const char *x = intern_data(&labels->texts, labels->by_frame[a->frames[depth]]);
	const char *y = intern_data(&labels->texts, labels->by_frame[b->frames[depth]]);

	for (; *x && *x == *y; y++)
		x++;
	return byte_after(x, depth + 1 == a->depth) - byte_after(y, depth + 1 == b->depth);
}

/* Most of a line is the same as the one before. */
struct line {
	ARRAY(char) text;
	ARRAY(size_t) starts; /* of each label */
	size_t depth;	      /* of the frames in the text */
};

static void write_frames(FILE *out, struct line *line, const struct labels *labels,
			 const struct stack *stack, size_t kept)
{
	size_t *starts = array_reserve(&line->starts, stack->depth + 1);
	size_t depth = MIN(kept, line->depth);

	starts[0] = 0;
	for (; depth < stack->depth && starts[depth] < KEPT_TEXT; depth++) {
		uint32_t label = labels->by_frame[stack->frames[depth]];
		size_t size = intern_size(&labels->texts, label);

		starts[depth + 1] = starts[depth] + size + 1;
		memcpy(array_reserve(&line->text, starts[depth + 1]) + starts[depth],
		       intern_data(&labels->texts, label), size);
		line->text.items[starts[depth] + size] = ';';
	}
	line->depth = depth;
	fwrite_unlocked(line->text.items, 1, starts[depth] - 1, out);
	for (; depth < stack->depth; depth++) {
		putc(';', out);
		fputs(intern_data(&labels->texts, labels->by_frame[stack->frames[depth]]), out);
	}
}

static void write_folded(FILE *out, const struct profile *profile)
{
	size_t count = profile_stack_count(profile);
	const struct stack *written = NULL;
	char number[QUANTITY_TEXT_SIZE];
	struct line line = { 0 };
	struct labels labels;

	make_labels(&labels, profile);

	AUTO_FREE struct stack *stacks = profile_sort_stacks(profile, compare_lines, &labels);

	for (size_t i = 0; i < count; i++) {
		const struct stack *stack = &stacks[i];

		if (i + 1 < count && !compare_lines(stack, stack + 1, &labels)) {
			stacks[i + 1].samples += stack->samples;
			continue;
		}
		write_frames(out, &line, &labels, stack,
			     written ? stacks_shared_depth(labels.by_frame, written, stack) : 0);
		fprintf(out, " %s\n", quantity_format(&profile->quantity, stack->samples, number));
		written = stack;
	}
	array_free(&line.text);
	array_free(&line.starts);
	intern_deinit(&labels.texts);
	free(labels.by_frame);
}

const struct format format_folded = {
	.name = "folded",
	.extensions = { ".folded", ".txt" },
	.write = write_folded,
};
