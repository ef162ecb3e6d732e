#include "profile/profile.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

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

void profile_deinit(struct profile *profile)
{
	intern_deinit(&profile->names);
	intern_deinit(&profile->frames);
	intern_deinit(&profile->stacks);
	array_free(&profile->counts);
}

uint32_t profile_add_frame(struct profile *profile, enum frame_kind kind, const char *name,
			   bool is_unnamed)
{
	AUTO_FREE char *clean = text_clean(name);
	bool is_blank = !clean[strspn(clean, " ")];
	struct frame frame = {
		.name = intern_add_string(&profile->names, is_blank ? "[unknown]" : clean),
		.kind = kind,
		.is_unnamed = is_unnamed || is_blank,
	};

	return intern_add(&profile->frames, &frame, sizeof(frame));
}

void profile_add_stack(struct profile *profile, struct stack stack)
{
	uint32_t id = intern_add(&profile->stacks, stack.frames, stack.depth * sizeof(uint32_t));

	if (id == profile->counts.count)
		*array_add(&profile->counts) = 0;
	profile->counts.items[id] += stack.samples;
	profile->samples += stack.samples;

	for (size_t i = 0; i < stack.depth; i++) {
		const struct frame *frame = profile_frame(profile, stack.frames[i]);

		if (frame->kind == FRAME_TRUNCATED)
			profile->truncated_samples += stack.samples;
		if (!frame_is_code(frame))
			continue;
		profile->code_frames += stack.samples;
		if (frame->is_unnamed)
			profile->unnamed_frames += stack.samples;
	}
}

struct stack profile_stack(const struct profile *profile, uint32_t id)
{
	return (struct stack){ intern_data(&profile->stacks, id),
			       intern_size(&profile->stacks, id) / sizeof(uint32_t),
			       profile->counts.items[id] };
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
	snprintf(out, size,
		 "%" PRIu64 " samples in %.1f s at %u Hz, %" PRIu64
		 " dropped, %.1f%% of frames unnamed, %.1f%% of stacks whole",
		 profile->samples, (double)profile->duration / SECOND, profile->frequency,
		 profile->dropped, percent(profile->unnamed_frames, profile->code_frames),
		 percent(profile->samples - profile->truncated_samples, profile->samples));
}
