/* A sample with its names, as every sink gets it. It is valid only during the call. */
#pragma once

#include "symbolize/name_table.h"
#include "vm/reader.h"

/* The numbers are of names in the name table; 0 if unknown. */
struct function_name {
	uint32_t function;
	uint32_t tier;
	uint32_t traits;
	uint32_t with_pattern; /* the name that it gets if its pattern proves to be a literal */
};

/* A function on the user stack. Those that a VM reader finds can share a physical frame. */
struct active_function {
	const struct physical_frame *physical;
	struct function_name name;
	bool is_from_vm;
	bool owns_code;		    /* the frame's code is its own */
	const struct vm_code *code; /* if so, and the reader knows that code */
};

struct resolved_sample {
	uint64_t time;
	uint64_t weight; /* the ticks that it stands for */
	enum sample_kind kind;
	uint32_t pid;
	uint32_t tid;
	bool is_repeat; /* of its thread's last waiting sample; if so, the rest is empty */
	char thread_name[16];

	const struct name_table *names; /* which the labels and the frames are in */
	uint32_t labels;
	const uint32_t *frames; /* from the root, which is the process's name */
	size_t depth;
	size_t kernel_depth; /* the last so many frames are the kernel's, and any state */

	const struct active_function *functions; /* the innermost first */
	size_t function_count;
	struct vm *vm; /* or NULL */
};

/* Where in `frames` the one frame of a function is. */
static inline size_t resolved_sample_frame_index(const struct resolved_sample *sample,
						 size_t function)
{
	return sample->depth - sample->kernel_depth - 1 - function;
}

struct sample_sink {
	void (*add)(struct sample_sink *sink, const struct resolved_sample *sample);
	/* For a sink that keeps samples back: a window or the recording is ending. Optional. */
	void (*flush)(struct sample_sink *sink, uint64_t patience);
};
