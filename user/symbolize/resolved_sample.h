/* A sample with its names, as every sink gets it. It is valid only during the call. */
#pragma once

#include "vm/reader.h"

/* A function on the user stack. Those that a VM reader finds can share a physical frame. */
struct active_function {
	const struct physical_frame *physical; /* NULL for a call that is suspended */
	struct vm *vm;			       /* NULL if a symbol or a log has named it */
	struct vm_code *code;		       /* if it owns some, and that reader knows it */
	uint32_t offset;		       /* in that */
	struct call call;
	bool owns_code; /* it has code of its own here, and was not inlined */
};

struct resolved_sample {
	uint64_t time;
	uint64_t ticks;	 /* that it stands for */
	uint64_t weight; /* the same, times the tasks that it stands for */
	enum sample_kind kind;
	uint32_t pid;
	uint32_t tid;
	uint32_t holder; /* a name, for that label; or 0. Each repeat has its own */
	bool is_repeat;	 /* of its thread's last waiting sample; if so, the rest is empty */
	bool is_whole;
	bool is_in_task;
	char thread_name[16];

	/* The numbers are the recording's profile's. */
	uint32_t labels;
	const uint32_t *frames; /* from the root, which is the process's name */
	size_t depth;
	size_t kernel_depth; /* the last so many frames are the kernel's, and any state */

	const struct active_function *functions; /* the innermost first */
	size_t function_count;
};

static inline bool resolved_sample_may_repeat(const struct resolved_sample *sample)
{
	return sample->kind != SAMPLE_ON_CPU && sample->kind != SAMPLE_AWAITING;
}

static inline struct code_location active_function_location(const struct active_function *function)
{
	if (function->code && !function->physical)
		return (struct code_location){ .process = function->vm->process };
	return cached_pc_location(&function->physical->where);
}

/* Where in `frames` the one frame of a function is. */
static inline size_t resolved_sample_frame_index(const struct resolved_sample *sample,
						 size_t function)
{
	return sample->depth - sample->kernel_depth - 1 - function;
}

struct sample_sink {
	void (*add)(struct sample_sink *sink, const struct resolved_sample *sample);
	/* These two are optional. A window or the recording is ending: add what was kept back. */
	void (*flush)(struct sample_sink *sink, uint64_t patience);
	/* The profile's names are about to be replaced. Fails if they are still needed. */
	bool (*forget_names)(struct sample_sink *sink);
};
