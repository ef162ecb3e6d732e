/*
 * A profile: how many samples had each stack.
 *
 * Frames and stacks are interned and known by number. A stack lists frames from the root, and
 * starts with its process. Names are valid UTF-8 with no control characters.
 */
#pragma once

#include <stdbool.h>

#include "base/intern.h"

enum frame_kind {
	FRAME_PROCESS,
	FRAME_THREAD,
	FRAME_TRUNCATED,
	FRAME_NATIVE,
	FRAME_JIT,
	FRAME_KERNEL,
};

const char *frame_kind_name(enum frame_kind kind);

struct frame {
	uint32_t name;
	uint16_t kind;
	uint16_t is_unnamed; /* the name only says where the code was */
};

struct stack {
	const uint32_t *frames;
	size_t depth;
	uint64_t samples;
};

/* A zeroed one is empty. */
struct profile {
	struct intern names;
	struct intern frames;
	struct intern stacks;
	ARRAY(uint64_t) counts;

	uint64_t samples;
	uint64_t truncated_samples;
	uint64_t code_frames; /* over all samples */
	uint64_t unnamed_frames;

	/* Set by whoever records. */
	uint64_t dropped;
	uint64_t duration;
	unsigned frequency;
};

void profile_deinit(struct profile *profile);

/* `name` may be any bytes. */
uint32_t profile_add_frame(struct profile *profile, enum frame_kind kind, const char *name,
			   bool is_unnamed);
void profile_add_stack(struct profile *profile, struct stack stack);

static inline uint32_t profile_frame_count(const struct profile *profile)
{
	return intern_count(&profile->frames);
}

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t id)
{
	return intern_data(&profile->frames, id);
}

static inline const char *profile_frame_name(const struct profile *profile, uint32_t id)
{
	return intern_data(&profile->names, profile_frame(profile, id)->name);
}

static inline bool frame_is_code(const struct frame *frame)
{
	return frame->kind >= FRAME_NATIVE;
}

static inline uint32_t profile_stack_count(const struct profile *profile)
{
	return intern_count(&profile->stacks);
}

struct stack profile_stack(const struct profile *profile, uint32_t id);

static inline size_t stack_shared_depth(const struct stack *a, const struct stack *b)
{
	size_t depth = 0;

	while (depth < a->depth && depth < b->depth && a->frames[depth] == b->frames[depth])
		depth++;
	return depth;
}

/* Every stack, in the order of `compare`, which gets two `struct stack *`. The caller frees it. */
struct stack *profile_sort_stacks(const struct profile *profile,
				  int (*compare)(const void *, const void *, void *),
				  void *context);

/* One line on what was collected and what was lost. */
void profile_describe(const struct profile *profile, char *out, size_t size);

static inline double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
