/*
 * A profile: how many samples had each stack.
 *
 * Names, frames and stacks are interned and known by number. A stack lists frames from the root,
 * and one that we recorded starts with its process. Names are valid UTF-8 with no control
 * characters, and name 0 is empty.
 *
 * Frames that look alike, such as those of two processes of one name, share a box. The formats
 * that people read go by boxes.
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

#define TRUNCATED_NAME "[truncated]"

/* The labels that we give samples. The first three stand for frames. */
#define LABEL_COMM "comm"
#define LABEL_PID "pid"
#define LABEL_THREAD "thread"
#define LABEL_SERVICE "service_name"
#define LABEL_RUNTIME "runtime"
#define LABEL_CGROUP "cgroup"
#define LABEL_CONTAINER "container_id"
#define LABELS_MAX 32
/* Even once it has been cleaned, this is within what Pyroscope takes. */
#define LABEL_VALUE_MAX 640

/* A label as the user gives it. */
struct label_text {
	const char *key;
	const char *value;
};

const char *frame_kind_name(enum frame_kind kind);

/* What a frame is made from. The texts may be any bytes, or NULL. */
struct frame_source {
	enum frame_kind kind;
	const char *function;
	bool is_unnamed; /* `function` only says where the code was */
	const char *file;
	uint32_t number; /* the line; of a process, its pid */
	const char *module;
	const char *build_id;
	uint32_t labels; /* of a process: from profile_add_labels() */
};

/* Both are names. */
struct label {
	uint32_t key;
	uint32_t value;
};

struct frame {
	uint32_t function;
	uint32_t file;
	uint32_t number;
	uint32_t module;
	uint32_t build_id;
	uint32_t labels;
	uint32_t box;
	uint16_t kind;
	uint16_t is_unnamed;
};

struct box {
	uint32_t label;
	uint32_t function;
	uint32_t kind;
};

struct stack {
	const uint32_t *frames;
	size_t depth;
	uint64_t samples;
	uint64_t base_samples; /* in the profile that this one is compared with */
};

struct profile {
	struct intern names;
	struct intern frames;
	struct intern boxes;
	struct intern label_sets; /* set 0 is empty */
	struct intern stacks;
	ARRAY(struct stack_counts) counts;

	uint64_t samples;
	uint64_t base_samples;
	uint64_t truncated_samples;
	uint64_t code_frames; /* over all samples */
	uint64_t unnamed_frames;

	/* Set by whoever records or reads. Zero stands for unknown. */
	uint32_t subject; /* a name: what was profiled */
	uint64_t started; /* nanoseconds since 1970 */
	uint64_t duration;
	uint64_t period; /* nanoseconds for each sample */
	uint64_t dropped;
	struct jit_history *history; /* tiers and compilations; see history.h */
	struct versions *versions;   /* compiled code; see versions.h */
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

uint32_t profile_add_name(struct profile *profile, const char *text);
uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count);
uint32_t profile_add_frame(struct profile *profile, const struct frame_source *source);
void profile_add_stack(struct profile *profile, struct stack stack);

static inline const char *profile_name(const struct profile *profile, uint32_t id)
{
	return intern_data(&profile->names, id);
}

static inline const struct label *profile_labels(const struct profile *profile, uint32_t id,
						 size_t *count)
{
	*count = intern_size(&profile->label_sets, id) / sizeof(struct label);
	return intern_data(&profile->label_sets, id);
}

/* The value of one of a process's labels, `comm` among them; or NULL. */
const char *profile_label(const struct profile *profile, const struct frame *frame,
			  const char *key);

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t id)
{
	return intern_data(&profile->frames, id);
}

static inline const struct box *profile_box(const struct profile *profile, uint32_t id)
{
	return intern_data(&profile->boxes, id);
}

static inline const char *profile_box_label(const struct profile *profile, uint32_t id)
{
	return profile_name(profile, profile_box(profile, id)->label);
}

static inline bool frame_kind_is_code(enum frame_kind kind)
{
	return kind >= FRAME_NATIVE;
}

static inline uint32_t profile_stack_count(const struct profile *profile)
{
	return intern_count(&profile->stacks);
}

struct stack profile_stack(const struct profile *profile, uint32_t id);

static inline uint32_t stack_box(const struct profile *profile, const struct stack *stack,
				 size_t depth)
{
	return profile_frame(profile, stack->frames[depth])->box;
}

/* How many boxes two stacks have in common, from the root. */
size_t stack_shared_depth(const struct profile *profile, const struct stack *a,
			  const struct stack *b);

/* Stacks are walked from the leaf, and kept from the root. */
void stack_reverse(uint32_t *frames, size_t depth);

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

/* In percentage points, so that the totals of the two profiles do not matter. */
static inline double profile_change(const struct profile *profile, uint64_t samples, uint64_t base)
{
	return percent(samples, profile->samples) - percent(base, profile->base_samples);
}
