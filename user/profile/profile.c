#include "profile/profile.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/history.h"
#include "profile/versions.h"

struct stack_counts {
	uint64_t samples;
	uint64_t base_samples;
	uint32_t code_frames;
	uint32_t unnamed_frames;
	bool is_truncated;
};

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[] = {
		[FRAME_PROCESS] = "process",
		[FRAME_THREAD] = "thread",
		[FRAME_TRUNCATED] = "truncated",
		[FRAME_NATIVE] = "native",
		[FRAME_JIT] = "jit",
		[FRAME_KERNEL] = "kernel",
	};

	return names[kind];
}

void profile_init(struct profile *profile)
{
	*profile = (struct profile){ 0 };
	profile_add_name(profile, "");
	profile_add_labels(profile, &(struct label){ 0 }, 0);
}

void profile_deinit(struct profile *profile)
{
	intern_deinit(&profile->names);
	intern_deinit(&profile->frames);
	intern_deinit(&profile->boxes);
	intern_deinit(&profile->label_sets);
	intern_deinit(&profile->stacks);
	array_free(&profile->counts);
	history_destroy(profile->history);
	versions_destroy(profile->versions);
}

uint32_t profile_add_name(struct profile *profile, const char *text)
{
	if (!text)
		return 0;

	AUTO_FREE char *clean = text_is_plain(text) ? NULL : text_clean(text);

	return intern_add_string(&profile->names, clean ? clean : text);
}

uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count)
{
	return intern_add(&profile->label_sets, labels, count * sizeof(*labels));
}

const char *profile_label(const struct profile *profile, const struct frame *frame, const char *key)
{
	size_t count;
	const struct label *labels = profile_labels(profile, frame->labels, &count);

	if (frame->kind == FRAME_PROCESS && !strcmp(key, LABEL_COMM))
		return profile_name(profile, frame->function);
	for (size_t i = 0; i < count; i++)
		if (!strcmp(profile_name(profile, labels[i].key), key))
			return profile_name(profile, labels[i].value);
	return NULL;
}

static uint32_t add_box(struct profile *profile, const struct frame *frame)
{
	struct box box = { frame->function, frame->function, frame->kind };

	if (frame->number && frame_kind_is_code(frame->kind)) {
		AUTO_FREE char *label = alloc_printf(
			"%s (%s:%u)", profile_name(profile, frame->function),
			text_basename(profile_name(profile, frame->file)), frame->number);

		box.label = profile_add_name(profile, label);
	}
	return intern_add(&profile->boxes, &box, sizeof(box));
}

uint32_t profile_add_frame(struct profile *profile, const struct frame_source *source)
{
	struct frame frame = {
		.function = profile_add_name(profile, source->function),
		.file = profile_add_name(profile, source->file),
		.number = source->number,
		.module = profile_add_name(profile, source->module),
		.build_id = profile_add_name(profile, source->build_id),
		.labels = source->labels,
		.kind = source->kind,
		.is_unnamed = source->is_unnamed,
	};
	const char *function = profile_name(profile, frame.function);

	if (!function[strspn(function, " ")]) {
		frame.function = profile_add_name(profile, "[unknown]");
		frame.is_unnamed = true;
	}
	frame.box = add_box(profile, &frame);
	return intern_add(&profile->frames, &frame, sizeof(frame));
}

static struct stack_counts survey(const struct profile *profile, const struct stack *stack)
{
	struct stack_counts counts = { 0 };

	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = profile_frame(profile, stack->frames[i]);

		counts.is_truncated |= frame->kind == FRAME_TRUNCATED;
		counts.code_frames += frame_kind_is_code(frame->kind);
		counts.unnamed_frames += frame_kind_is_code(frame->kind) && frame->is_unnamed;
	}
	return counts;
}

void profile_add_stack(struct profile *profile, struct stack stack)
{
	uint32_t id = intern_add(&profile->stacks, stack.frames, stack.depth * sizeof(uint32_t));

	if (id == profile->counts.count)
		*array_add(&profile->counts) = survey(profile, &stack);

	struct stack_counts *counts = &profile->counts.items[id];

	counts->samples += stack.samples;
	counts->base_samples += stack.base_samples;
	profile->samples += stack.samples;
	profile->base_samples += stack.base_samples;
	profile->code_frames += stack.samples * counts->code_frames;
	profile->unnamed_frames += stack.samples * counts->unnamed_frames;
	profile->truncated_samples += stack.samples * counts->is_truncated;
}

struct stack profile_stack(const struct profile *profile, uint32_t id)
{
	const struct stack_counts *counts = &profile->counts.items[id];

	return (struct stack){ intern_data(&profile->stacks, id),
			       intern_size(&profile->stacks, id) / sizeof(uint32_t),
			       counts->samples, counts->base_samples };
}

size_t stack_shared_depth(const struct profile *profile, const struct stack *a,
			  const struct stack *b)
{
	size_t depth = 0;

	while (depth < a->depth && depth < b->depth &&
	       (a->frames[depth] == b->frames[depth] ||
		stack_box(profile, a, depth) == stack_box(profile, b, depth)))
		depth++;
	return depth;
}

void stack_reverse(uint32_t *frames, size_t depth)
{
	for (size_t low = 0; low < depth / 2; low++) {
		uint32_t swapped = frames[low];

		frames[low] = frames[depth - 1 - low];
		frames[depth - 1 - low] = swapped;
	}
}

struct stack *profile_sort_stacks(const struct profile *profile,
				  int (*compare)(const void *, const void *, void *), void *context)
{
	uint32_t count = profile_stack_count(profile);
	struct stack *stacks = alloc_zeroed(count, sizeof(*stacks));

	for (uint32_t id = 0; id < count; id++)
		stacks[id] = profile_stack(profile, id);
	qsort_r(stacks, count, sizeof(*stacks), compare, context);
	return stacks;
}

void profile_describe(const struct profile *profile, char *out, size_t size)
{
	char duration[48] = "", rate[64] = "", base[48] = "";

	if (profile->duration)
		snprintf(duration, sizeof(duration), " in %.1f s",
			 (double)profile->duration / SECOND);
	/* What does not give its rate, as folded stacks do not, does not give its losses either. */
	if (profile->period || profile->dropped)
		snprintf(rate, sizeof(rate), ", %" PRIu64 " dropped", profile->dropped);
	if (profile->period)
		snprintf(rate, sizeof(rate), " at %.0f Hz, %" PRIu64 " dropped",
			 (double)SECOND / (double)profile->period, profile->dropped);
	if (profile->base_samples)
		snprintf(base, sizeof(base), "; the base has %" PRIu64, profile->base_samples);
	snprintf(out, size,
		 "%" PRIu64 " samples%s%s, %.1f%% of frames unnamed, %.1f%% of stacks whole%s",
		 profile->samples, duration, rate,
		 percent(profile->unnamed_frames, profile->code_frames),
		 percent(profile->samples - profile->truncated_samples, profile->samples), base);
}
