#include "profile/merge.h"

void profile_copier_init(struct profile_copier *copier, struct profile *to,
			 const struct profile *from)
{
	*copier = (struct profile_copier){
		to, from, alloc_zeroed(intern_count(&from->frames), sizeof(uint32_t))
	};
}

void profile_copier_deinit(struct profile_copier *copier)
{
	free(copier->frames);
	array_free(&copier->stack);
}

static uint32_t copy_name(struct profile *to, const struct profile *from, uint32_t name)
{
	return profile_add_name(to, profile_name(from, name));
}

static uint32_t copy_frame(struct profile *to, const struct profile *from,
			   const struct frame *frame)
{
	struct label copies[LABELS_MAX];
	size_t count;
	const struct label *labels = profile_labels(from, frame->labels, &count);

	for (size_t i = 0; i < count; i++)
		copies[i] = (struct label){ copy_name(to, from, labels[i].key),
					    copy_name(to, from, labels[i].value) };

	struct frame_source source = {
		.kind = frame->kind,
		.function = profile_name(from, frame->function),
		.is_unnamed = frame->is_unnamed,
		.file = profile_name(from, frame->file),
		.number = frame->number,
		.module = profile_name(from, frame->module),
		.build_id = profile_name(from, frame->build_id),
		.labels = profile_add_labels(to, copies, count),
	};

	return profile_add_frame(to, &source);
}

void profile_copy_stack(struct profile_copier *copier, struct stack stack)
{
	uint32_t *frames = array_reserve(&copier->stack, stack.depth);

	for (size_t i = 0; i < stack.depth; i++) {
		uint32_t *copy = &copier->frames[stack.frames[i]];

		if (!*copy)
			*copy = copy_frame(copier->to, copier->from,
					   profile_frame(copier->from, stack.frames[i])) +
				1;
		frames[i] = *copy - 1;
	}
	stack.frames = frames;
	profile_add_stack(copier->to, stack);
}

void profile_merge_header(struct profile *to, const struct profile *from)
{
	if (!to->subject)
		to->subject = copy_name(to, from, from->subject);
	if (from->started && (!to->started || from->started < to->started))
		to->started = from->started;
	to->duration += from->duration;
	to->dropped += from->dropped;
	/* Samples of different lengths add up to no length of time. */
	if (!to->samples)
		to->period = from->period;
	else if (from->samples && from->period != to->period)
		to->period = 0;
}

void profile_merge_totals(struct profile *to, const struct profile *from)
{
	to->samples += from->samples;
	to->truncated_samples += from->truncated_samples;
	to->code_frames += from->code_frames;
	to->unnamed_frames += from->unnamed_frames;
}
