/* A profile's stacks, and their counts. */
#include "base/cleanup.h"
#include "base/log.h"
#include "profile/profile.h"

struct stack_key {
	uint32_t chain;
	uint32_t pid;
	uint32_t labels;
};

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
		.chain = profile_intern(profile, &profile->chains, stack->frames,
					stack->depth * sizeof(uint32_t)),
		.pid = profile->ignores_labels ? 0 : stack->pid,
		.labels = stack->labels,
	};

	return profile_intern(profile, &profile->stacks, &key, sizeof(key));
}

/* The stack that stands for those that a full profile has no room for. */
static uint32_t add_overflow(struct profile *profile, uint32_t root)
{
	uint32_t frames[] = { root, profile_add_truncation(profile) };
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
