/*
 * A profile: how many samples had each stack. In one of another tool's, what is called samples here
 * may be some other quantity.
 *
 * Names, frames and stacks are interned and known by number. A stack lists frames from the root,
 * and one that we recorded starts with its process's name. Stacks of the same frames are distinct
 * if their pids or labels differ. Names are valid UTF-8 with no control characters, and name 0 is
 * empty.
 *
 * A function is a name too: see function.h. Several can read alike, so outputs show them as
 * shown_names.h says, and the formats that people read go by boxes.h.
 *
 * A profile is bounded. Once it is full it says so, and takes no new name, frame or stack: a sample
 * with a new stack then counts as "[truncated]", under its process.
 */
#pragma once

#include <stdbool.h>

#include "base/intern.h"
#include "base/macros.h"
#include "profile/activity.h"
#include "profile/function.h"
#include "profile/history.h"
#include "profile/quantity.h"
#include "profile/versions.h"

enum frame_kind {
	FRAME_PROCESS,
	FRAME_THREAD,
	FRAME_GROUP, /* a label's value, at the root */
	FRAME_STATE, /* how a thread waits, at the leaf */
	FRAME_TRUNCATED,
	FRAME_INLINED, /* stands for unknown calls that were inlined in the frame before it */
	FRAME_NATIVE,
	FRAME_JIT,
	FRAME_KERNEL,
};

/* An eighth of this may be names. There may be a name or a frame for every 512 bytes. */
#define PROFILE_MAX_BYTES (2048 * MIB)
#define PROFILE_SAMPLES_MAX (1ULL << 53) /* JavaScript counts no further */

#define TRUNCATED_NAME "[truncated]"
#define INLINED_NAME "[inlined code]"
#define THREAD_NAME_FORMAT "%.15s/%u"

/* The values of the label `state`. But for the first, each is also a frame, in brackets. */
#define STATE_NAMES "running", "runnable", "sleeping", "uninterruptible", "awaiting"

enum wait_reason {
	REASON_CPU,
	REASON_LOCK,
	REASON_GIL,
	REASON_IO,
	REASON_TIMER,
	REASON_IDLE,
	REASON_OTHER,
	REASON_COUNT,
};

/* The values of the label `reason`. */
#define REASON_NAMES "cpu", "lock", "gil", "io", "timer", "idle", "other"

/* The labels that we give samples. The first three are in no label set. */
#define LABEL_COMM "comm"
#define LABEL_PID "pid"
#define LABEL_THREAD "thread"
#define LABEL_SERVICE "service_name"
#define LABEL_APP "app"
#define LABEL_RUNTIME "runtime"
#define LABEL_CGROUP "cgroup"
#define LABEL_CONTAINER "container_id"
#define LABEL_STATE "state"
#define LABEL_REASON "reason"
#define LABEL_HOLDER "holder"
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
	enum role role;
	const char *function;
	bool is_unnamed;	      /* `function` only says where the code was */
	struct source_position start; /* of the function */
	const char *file;	      /* these two are where the frame is running */
	uint32_t number;	      /* the line */
	const char *module;
	const char *build_id;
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
	uint8_t kind;
	uint8_t role;
	uint16_t is_unnamed;
};

struct stack {
	uint32_t id; /* in the profile that it came from */
	const uint32_t *frames;
	size_t depth;
	uint32_t pid;	 /* or 0 */
	uint32_t labels; /* from profile_add_labels() */
	uint64_t samples;
	uint64_t base_samples; /* in the profile that this one is compared with */
};

struct stack_counts {
	uint64_t samples;
	uint64_t base_samples;
	uint32_t code_frames;
	uint32_t unnamed_frames;
	bool is_truncated;
	bool is_waiting;
};

struct profile {
	struct intern names;
	struct intern frames;
	struct intern label_sets; /* set 0 is empty */
	struct intern chains;	  /* of frames; many stacks can share one */
	struct intern stacks;
	ARRAY(struct stack_counts) counts;

	/* These two may be changed before anything is added. */
	size_t max_bytes;
	bool ignores_labels; /* and pids, but for those that the tables show */

	bool is_full;
	bool warned_full;

	uint64_t samples;
	uint64_t base_samples;
	uint64_t truncated_samples;
	uint64_t waiting_samples;
	uint64_t code_frames; /* over all samples */
	uint64_t unnamed_frames;

	/* Set by whoever records or reads. Zero stands for unknown. */
	struct quantity quantity;
	uint32_t subject; /* a name: what was profiled */
	uint64_t started; /* nanoseconds since 1970 */
	uint64_t duration;
	uint64_t period; /* nanoseconds for each sample */
	uint64_t base_duration;
	uint64_t base_period;
	uint64_t dropped;
	bool is_wall;		     /* waiting threads were sampled */
	struct activity *activity;   /* times and threads; or NULL */
	struct jit_history *history; /* tiers and compilations; or NULL */
	const struct view *view;     /* that has been applied, for the tables; or NULL */
	struct versions *versions;   /* compiled code; or NULL */
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

/* One line on what it has collected and what was lost. */
void profile_describe(const struct profile *profile, char *out, size_t size);

/* The memory that the profile takes, less its activity, history and versions. */
size_t profile_footprint(const struct profile *profile);

/* Adds to one of the profile's sets. Returns INTERN_NONE for what is new once it is full. */
uint32_t profile_intern(struct profile *profile, struct intern *set, const void *data, size_t size);

/* The one frame that a full profile still takes. */
uint32_t profile_add_truncation(struct profile *profile);

uint32_t profile_add_name(struct profile *profile, const char *text);

/* Returns a name. */
uint32_t profile_add_function(struct profile *profile, const struct function_identity *function);

uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count);
/* Gives the set with one label more, unless it has that key already. */
uint32_t profile_extend_labels(struct profile *profile, uint32_t set, const char *key,
			       const char *value);
uint32_t profile_add_frame(struct profile *profile, const struct frame_source *source);
/* The same for a frame whose texts are already among the names. */
uint32_t profile_intern_frame(struct profile *profile, struct frame frame);

/* What would make that frame again. */
struct frame_source profile_frame_source(const struct profile *profile, uint32_t id);
/* Returns the stack's number. */
uint32_t profile_add_stack(struct profile *profile, struct stack stack);
void profile_count_stack(struct profile *profile, uint32_t id, uint64_t samples,
			 uint64_t base_samples);

/* Converts every count. */
void profile_set_decimals(struct profile *profile, unsigned decimals);

/* May give the stack other frames of the same profile. Returns whether to keep it. */
typedef bool stack_changer(struct stack *stack, void *context);

void profile_change_stacks(struct profile *profile, stack_changer *change, void *context);

/* Moves the stacks to a profile that has no names, and leaves the totals as they are. */
struct profile profile_take_stacks(struct profile *profile);

static inline const char *profile_name(const struct profile *profile, uint32_t id)
{
	return intern_data(&profile->names, id);
}

static inline struct function_identity profile_function(const struct profile *profile,
							uint32_t name)
{
	return function_from_key(profile_name(profile, name), intern_size(&profile->names, name));
}

static inline const struct label *profile_labels(const struct profile *profile, uint32_t id,
						 size_t *count)
{
	*count = intern_size(&profile->label_sets, id) / sizeof(struct label);
	return intern_data(&profile->label_sets, id);
}

static inline bool profile_keeps_label(const struct profile *profile, const char *key)
{
	return !profile->ignores_labels || !strcmp(key, LABEL_REASON) || !strcmp(key, LABEL_HOLDER);
}

/* The value of one of a stack's labels, `comm` and `thread` among them; or NULL. */
const char *profile_label(const struct profile *profile, const struct stack *stack,
			  const char *key);

#define LABEL_NUMBER_SIZE 16

/* The same, but `pid` too, which is written in `number`. */
const char *profile_label_text(const struct profile *profile, const struct stack *stack,
			       const char *key, char number[LABEL_NUMBER_SIZE]);

static inline const struct frame *profile_frame(const struct profile *profile, uint32_t id)
{
	return intern_data(&profile->frames, id);
}

static inline bool frame_kind_is_code(enum frame_kind kind)
{
	return kind >= FRAME_NATIVE;
}

static inline bool frame_kind_is_call(enum frame_kind kind)
{
	return frame_kind_is_code(kind) || kind == FRAME_INLINED;
}

static inline bool frame_is_language(const struct frame *frame)
{
	return frame->kind == FRAME_JIT && frame->role != ROLE_RUNTIME;
}

/* Folded stacks do not say how long a sample is. */
static inline bool profile_has_rate(const struct profile *profile)
{
	return profile->period && quantity_is_whole_samples(&profile->quantity);
}

static inline uint32_t profile_stack_count(const struct profile *profile)
{
	return intern_count(&profile->stacks);
}

struct stack profile_stack(const struct profile *profile, uint32_t id);

static inline bool stack_is_waiting(const struct profile *profile, const struct stack *stack)
{
	return profile_frame(profile, stack->frames[stack->depth - 1])->kind == FRAME_STATE;
}

/*
 * A stack keeps one count, of the profile's quantity. Its other values, of CPU and of wall time,
 * follow from that, since all its samples are of one length and one state.
 */
struct value_type {
	const char *name;
	const char *unit;
	uint64_t per_count;
	bool is_of_running; /* a waiting stack has none */
};

#define VALUE_WALL "wall"
#define VALUES_MAX 3

/* Returns how many there are. The first is the count, and any second is that of the period. */
size_t profile_value_types(const struct profile *profile, struct value_type types[VALUES_MAX]);

/* Stacks are walked from the leaf, and kept from the root. */
void stack_reverse(uint32_t *frames, size_t depth);

/* How far from the root they are alike. Frames are alike if `by_frame` gives them one number. */
size_t stacks_shared_depth(const uint32_t *by_frame, const struct stack *a, const struct stack *b);

/* Every stack, in the order of `compare`, which gets two `struct stack *`. The caller frees it. */
struct stack *profile_sort_stacks(const struct profile *profile,
				  int (*compare)(const void *, const void *, void *),
				  void *context);

/* In percentage points, so that the totals of the two profiles do not matter. */
static inline double profile_change(const struct profile *profile, uint64_t samples, uint64_t base)
{
	return percent(samples, profile->samples) - percent(base, profile->base_samples);
}
