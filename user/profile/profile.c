#include "profile/profile.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/nanoseconds.h"
#include "base/text.h"

struct stack_key {
	uint32_t chain;
	uint32_t pid;
	uint32_t labels;
};

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[] = {
		[FRAME_PROCESS] = "process",	 [FRAME_THREAD] = "thread",
		[FRAME_GROUP] = "group",	 [FRAME_STATE] = "waiting",
		[FRAME_TRUNCATED] = "truncated", [FRAME_INLINED] = "inlined",
		[FRAME_NATIVE] = "native",	 [FRAME_JIT] = "jit",
		[FRAME_KERNEL] = "kernel",
	};

	return names[kind];
}

void profile_init(struct profile *profile)
{
	*profile = (struct profile){ .max_bytes = PROFILE_MAX_BYTES };
	profile_add_name(profile, "");
	intern_add(&profile->label_sets, "", 0);
}

void profile_deinit(struct profile *profile)
{
	intern_deinit(&profile->names);
	intern_deinit(&profile->frames);
	intern_deinit(&profile->label_sets);
	intern_deinit(&profile->chains);
	intern_deinit(&profile->stacks);
	array_free(&profile->counts);
	activity_destroy(profile->activity);
	history_destroy(profile->history);
	versions_destroy(profile->versions);
}

static size_t set_footprint(const struct intern *set)
{
	return set->arena.bytes + set->entries.count * sizeof(struct intern_entry) +
	       set->slot_count * sizeof(*set->slots);
}

size_t profile_footprint(const struct profile *profile)
{
	return set_footprint(&profile->names) + set_footprint(&profile->frames) +
	       set_footprint(&profile->label_sets) + set_footprint(&profile->chains) +
	       set_footprint(&profile->stacks) +
	       profile->counts.count * sizeof(struct stack_counts);
}

static bool has_outgrown_limits(const struct profile *profile)
{
	return profile_footprint(profile) > profile->max_bytes ||
	       profile->names.arena.bytes > profile->max_bytes / 8 ||
	       intern_count(&profile->names) + intern_count(&profile->frames) >
		       profile->max_bytes / 512;
}

/* Adds to one of the profile's sets. Returns INTERN_NONE for what is new once it is full. */
static uint32_t add_to_set(struct profile *profile, struct intern *set, const void *data,
			   size_t size)
{
	if (profile->is_full)
		return intern_find(set, data, size);

	uint32_t count = intern_count(set), id = intern_add(set, data, size);

	profile->is_full = id == count && has_outgrown_limits(profile);
	return id;
}

static uint32_t or_empty(uint32_t id)
{
	return id == INTERN_NONE ? 0 : id;
}

uint32_t profile_add_name(struct profile *profile, const char *text)
{
	if (!text)
		return 0;

	AUTO_FREE char *clean = text_is_plain(text) ? NULL : text_clean(text);

	text = clean ? clean : text;
	return or_empty(add_to_set(profile, &profile->names, text, strlen(text)));
}

uint32_t profile_add_function(struct profile *profile, const struct function_identity *function)
{
	if (!function->name || !function_is_located(function))
		return profile_add_name(profile, function->name);

	size_t size;
	AUTO_FREE char *key = function_to_key(function, &size);

	return or_empty(add_to_set(profile, &profile->names, key, size));
}

uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count)
{
	if (profile->ignores_labels)
		return 0;
	return or_empty(add_to_set(profile, &profile->label_sets, labels, count * sizeof(*labels)));
}

const char *profile_label(const struct profile *profile, const struct stack *stack, const char *key)
{
	size_t count;
	const struct label *labels = profile_labels(profile, stack->labels, &count);

	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame *root = profile_frame(profile, stack->frames[i]);

		if (root->kind > FRAME_GROUP)
			break;
		if (root->kind != FRAME_GROUP &&
		    !strcmp(key, root->kind == FRAME_PROCESS ? LABEL_COMM : LABEL_THREAD))
			return profile_name(profile, root->function);
	}
	for (size_t i = 0; i < count; i++)
		if (!strcmp(profile_name(profile, labels[i].key), key))
			return profile_name(profile, labels[i].value);
	return NULL;
}

const char *profile_label_text(const struct profile *profile, const struct stack *stack,
			       const char *key, char number[LABEL_NUMBER_SIZE])
{
	if (!stack->pid || strcmp(key, LABEL_PID) != 0)
		return profile_label(profile, stack, key);
	snprintf(number, LABEL_NUMBER_SIZE, "%u", stack->pid);
	return number;
}

/* The one frame that a full profile still takes. */
static uint32_t add_truncation(struct profile *profile)
{
	struct frame frame = { .function = intern_add_string(&profile->names, TRUNCATED_NAME),
			       .kind = FRAME_TRUNCATED };

	return intern_add(&profile->frames, &frame, sizeof(frame));
}

uint32_t profile_intern_frame(struct profile *profile, struct frame frame)
{
	const char *function = profile_name(profile, frame.function);

	if (!function[strspn(function, " ")]) {
		frame.function = profile_add_name(profile, "[unknown]");
		frame.is_unnamed = true;
	}

	uint32_t id = add_to_set(profile, &profile->frames, &frame, sizeof(frame));

	return id == INTERN_NONE ? add_truncation(profile) : id;
}

uint32_t profile_add_frame(struct profile *profile, const struct frame_source *source)
{
	struct frame frame = {
		.function = profile_add_function(
			profile, &(struct function_identity){ .name = source->function,
							      .start = source->start }),
		.file = profile_add_name(profile, source->file),
		.number = source->number,
		.module = profile_add_name(profile, source->module),
		.build_id = profile_add_name(profile, source->build_id),
		.kind = source->kind,
		.role = source->role,
		.is_unnamed = source->is_unnamed,
	};
	return profile_intern_frame(profile, frame);
}

struct frame_source profile_frame_source(const struct profile *profile, uint32_t id)
{
	const struct frame *frame = profile_frame(profile, id);
	struct function_identity function = profile_function(profile, frame->function);

	return (struct frame_source){
		.kind = frame->kind,
		.role = frame->role,
		.function = function.name,
		.start = function.start,
		.is_unnamed = frame->is_unnamed,
		.file = profile_name(profile, frame->file),
		.number = frame->number,
		.module = profile_name(profile, frame->module),
		.build_id = profile_name(profile, frame->build_id),
	};
}

static struct stack_counts survey(const struct profile *profile, struct stack stack)
{
	struct stack_counts counts = { .is_waiting = stack_is_waiting(profile, &stack) };

	for (size_t i = 0; i < stack.depth; i++) {
		const struct frame *frame = profile_frame(profile, stack.frames[i]);
		bool is_call = frame_kind_is_call(frame->kind);

		counts.is_truncated |= frame->kind == FRAME_TRUNCATED;
		counts.code_frames += is_call;
		counts.unnamed_frames += is_call && frame->is_unnamed;
	}
	return counts;
}

static uint32_t add_chain_and_key(struct profile *profile, const struct stack *stack)
{
	struct stack_key key = {
		.chain = add_to_set(profile, &profile->chains, stack->frames,
				    stack->depth * sizeof(uint32_t)),
		.pid = profile->ignores_labels ? 0 : stack->pid,
		.labels = stack->labels,
	};

	return add_to_set(profile, &profile->stacks, &key, sizeof(key));
}

/* The stack that stands for those that a full profile has no room for. */
static uint32_t add_overflow(struct profile *profile, uint32_t root)
{
	uint32_t frames[] = { root, add_truncation(profile) };
	size_t skipped = profile_frame(profile, root)->kind != FRAME_PROCESS;
	struct stack_key key = { .chain = intern_add(&profile->chains, frames + skipped,
						     sizeof(frames) - skipped * sizeof(*frames)) };

	return intern_add(&profile->stacks, &key, sizeof(key));
}

uint32_t profile_add_stack(struct profile *profile, struct stack stack)
{
	uint32_t id = add_chain_and_key(profile, &stack);

	if (id == INTERN_NONE) {
		log_once(&profile->warned_full,
			 "the profile is full, so new stacks count as " TRUNCATED_NAME
			 " from here on; take a shorter time, or fewer processes");
		id = add_overflow(profile, stack.frames[0]);
	}
	if (id == profile->counts.count) {
		*array_add(&profile->counts) = (struct stack_counts){ 0 };
		profile->counts.items[id] = survey(profile, profile_stack(profile, id));
	}
	profile_count_stack(profile, id, stack.samples, stack.base_samples);
	return id;
}

void profile_count_stack(struct profile *profile, uint32_t id, uint64_t samples,
			 uint64_t base_samples)
{
	struct stack_counts *counts = &profile->counts.items[id];

	counts->samples += samples;
	counts->base_samples += base_samples;
	profile->samples += samples;
	profile->base_samples += base_samples;
	profile->code_frames += samples * counts->code_frames;
	profile->unnamed_frames += samples * counts->unnamed_frames;
	profile->truncated_samples += samples * counts->is_truncated;
	profile->waiting_samples += samples * counts->is_waiting;
}

static void clear_totals(struct profile *profile)
{
	profile->samples = profile->base_samples = 0;
	profile->code_frames = profile->unnamed_frames = 0;
	profile->truncated_samples = profile->waiting_samples = 0;
}

void profile_set_decimals(struct profile *profile, unsigned decimals)
{
	const struct quantity old = profile->quantity, *new = &profile->quantity;

	if (decimals == old.decimals)
		return;
	profile->quantity.decimals = decimals;
	profile->period = profile->base_period = 0;
	clear_totals(profile);
	for (uint32_t id = 0; id < profile->counts.count; id++) {
		struct stack_counts *counts = &profile->counts.items[id];
		uint64_t samples = quantity_count(new, quantity_value(&old, counts->samples));
		uint64_t base = quantity_count(new, quantity_value(&old, counts->base_samples));

		counts->samples = counts->base_samples = 0;
		profile_count_stack(profile, id, samples, base);
	}
}

struct profile profile_take_stacks(struct profile *profile)
{
	struct profile taken = { .chains = profile->chains,
				 .stacks = profile->stacks,
				 .counts = profile->counts };

	profile->chains = profile->stacks = (struct intern){ 0 };
	profile->counts = (typeof(profile->counts)){ 0 };
	profile->is_full = false;
	return taken;
}

void profile_change_stacks(struct profile *profile, stack_changer *change, void *context)
{
	CLEANUP(profile_deinit) struct profile old = profile_take_stacks(profile);
	AUTO_FREE uint32_t *ids = alloc_zeroed(profile_stack_count(&old), sizeof(*ids));

	old.activity = profile->activity;
	clear_totals(profile);
	for (uint32_t id = 0; id < profile_stack_count(&old); id++) {
		struct stack stack = profile_stack(&old, id);

		ids[id] = change(&stack, context) ? profile_add_stack(profile, stack)
						  : ACTIVITY_NO_STACK;
	}
	if (old.activity)
		activity_add_all(profile->activity = activity_create(), old.activity, ids);
}

struct stack profile_stack(const struct profile *profile, uint32_t id)
{
	const struct stack_counts *counts = &profile->counts.items[id];
	const struct stack_key *key = intern_data(&profile->stacks, id);

	return (struct stack){
		.id = id,
		.frames = intern_data(&profile->chains, key->chain),
		.depth = intern_size(&profile->chains, key->chain) / sizeof(uint32_t),
		.pid = key->pid,
		.labels = key->labels,
		.samples = counts->samples,
		.base_samples = counts->base_samples,
	};
}

void stack_reverse(uint32_t *frames, size_t depth)
{
	for (size_t low = 0; low < depth / 2; low++) {
		uint32_t swapped = frames[low];

		frames[low] = frames[depth - 1 - low];
		frames[depth - 1 - low] = swapped;
	}
}

size_t stacks_shared_depth(const uint32_t *by_frame, const struct stack *a, const struct stack *b)
{
	const size_t stride = 8;
	size_t depth = 0, most = MIN(a->depth, b->depth);

	/* Most of a sort goes in passing the frames that two stacks share. */
	while (depth + stride <= most &&
	       !memcmp(a->frames + depth, b->frames + depth, stride * sizeof(*a->frames)))
		depth += stride;
	while (depth < most && by_frame[a->frames[depth]] == by_frame[b->frames[depth]])
		depth++;
	return depth;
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
	char duration[48] = "", rate[64] = "", base[128] = "", waiting[48] = "";
	char number[QUANTITY_TEXT_SIZE], what[QUANTITY_TEXT_SIZE];
	const struct quantity *quantity = &profile->quantity;

	if (profile->duration)
		snprintf(duration, sizeof(duration), " in %.1f s",
			 (double)profile->duration / SECOND);
	/* What does not give its rate, as folded stacks do not, does not give its losses either. */
	if (profile->dropped)
		snprintf(rate, sizeof(rate), ", %" PRIu64 " dropped", profile->dropped);
	if (profile_has_rate(profile))
		snprintf(rate, sizeof(rate), " at %.0f Hz, %" PRIu64 " dropped",
			 (double)SECOND / (double)profile->period, profile->dropped);
	if (profile->is_wall)
		snprintf(waiting, sizeof(waiting), ", %.1f%% waiting",
			 percent(profile->waiting_samples, profile->samples));
	if (profile->base_samples)
		snprintf(base, sizeof(base), "; the base has %s",
			 quantity_format(quantity, profile->base_samples, number));
	snprintf(out, size, "%s %s%s%s, %.1f%% of frames unnamed, %.1f%% of stacks whole%s%s",
		 quantity_format(quantity, profile->samples, number),
		 quantity_describe(quantity, what), duration, rate,
		 percent(profile->unnamed_frames, profile->code_frames),
		 percent(profile->samples - profile->truncated_samples, profile->samples), waiting,
		 base);
}
