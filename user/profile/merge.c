#include "profile/merge.h"

void profile_copier_deinit(struct profile_copier *copier)
{
	array_free(&copier->frames);
	array_free(&copier->label_sets);
	array_free(&copier->stack);
}

static uint32_t copy_name(struct profile *to, const struct profile *from, uint32_t name)
{
	struct function_identity function = profile_function(from, name);

	return profile_add_function(to, &function);
}

static uint32_t copy_frame(struct profile_copier *copier, uint32_t frame)
{
	uint32_t *copy = array_at(&copier->frames, frame);

	if (!*copy) {
		struct frame_source source = profile_frame_source(copier->from, frame);

		*copy = profile_add_frame(copier->to, &source) + 1;
	}
	return *copy - 1;
}

static uint32_t copy_labels(struct profile_copier *copier, uint32_t set)
{
	uint32_t *copy = array_at(&copier->label_sets, set);

	if (!*copy) {
		struct label copies[LABELS_MAX];
		size_t count;
		const struct label *labels = profile_labels(copier->from, set, &count);

		for (size_t i = 0; i < count; i++) {
			copies[i].key = copy_name(copier->to, copier->from, labels[i].key);
			copies[i].value = copy_name(copier->to, copier->from, labels[i].value);
		}
		*copy = profile_add_labels(copier->to, copies, count) + 1;
	}
	return *copy - 1;
}

uint32_t profile_copy_stack(struct profile_copier *copier, struct stack stack)
{
	uint32_t *frames = array_reserve(&copier->stack, stack.depth);

	for (size_t i = 0; i < stack.depth; i++)
		frames[i] = copy_frame(copier, stack.frames[i]);
	stack.frames = frames;
	stack.labels = copy_labels(copier, stack.labels);
	return profile_add_stack(copier->to, stack);
}

bool profile_match_counts(struct profile *to, struct profile *from, const char *path,
			  struct error *error)
{
	const struct quantity *ours = &to->quantity, *theirs = &from->quantity;
	char our_text[QUANTITY_TEXT_SIZE], their_text[QUANTITY_TEXT_SIZE];

	if (!to->samples && !to->base_samples)
		to->quantity = from->quantity;
	if (!from->samples)
		return true;
	if (strcmp(quantity_describe(ours, our_text), quantity_describe(theirs, their_text)) != 0)
		return error_fail(error,
				  "%s counts %s, and the files before it %s; choose a --value that "
				  "all have, or report them apart",
				  path, their_text, our_text);

	long double total = quantity_value(ours, to->samples + to->base_samples) +
			    quantity_value(theirs, from->samples);
	unsigned decimals = MAX(ours->decimals, theirs->decimals);

	if (total > PROFILE_SAMPLES_MAX)
		return error_fail(error, "%s makes too many %s in all; merge fewer files", path,
				  our_text);
	/* Half of the limit leaves room for rounding. */
	decimals = MIN(decimals, quantity_most_decimals(total, PROFILE_SAMPLES_MAX / 2));
	profile_set_decimals(to, decimals);
	profile_set_decimals(from, decimals);
	return true;
}

void profile_merge_header(struct profile *to, const struct profile *from)
{
	if (!to->subject)
		to->subject = copy_name(to, from, from->subject);
	if (from->started && (!to->started || from->started < to->started))
		to->started = from->started;
	to->duration += from->duration;
	to->dropped += from->dropped;
	to->is_wall |= from->is_wall;
	/* Samples of different lengths add up to no length of time. */
	if (!to->samples)
		to->period = from->period;
	else if (from->samples && from->period != to->period)
		to->period = 0;
}

void profile_merge_base_header(struct profile *to, const struct profile *from)
{
	to->base_duration += from->duration;
	if (!to->base_samples)
		to->base_period = from->period;
	else if (from->samples && from->period != to->base_period)
		to->base_period = 0;
}

void profile_merge_totals(struct profile *to, const struct profile *from)
{
	to->samples += from->samples;
	to->truncated_samples += from->truncated_samples;
	to->waiting_samples += from->waiting_samples;
	to->code_frames += from->code_frames;
	to->unnamed_frames += from->unnamed_frames;
}
