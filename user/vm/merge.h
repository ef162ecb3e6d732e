/*
 * Putting an interpreter's calls in place of the physical frames that they run in.
 *
 * A call from the language to itself may make no native frame. So the calls fall into runs, one for
 * each time that native code has entered the interpreter. The reader says where each run lies.
 */
#pragma once

#include "unwind/physical_frame.h"
#include "vm/function.h"

/* An expansion has room for at least this many frames. */
#define VM_FRAMES_MAX 64

struct vm_expansion {
	struct vm_frame *frames; /* the innermost first */
	size_t count;
	size_t room; /* enough to take the stack to its greatest depth */
	bool is_cut; /* callers are missing beyond these frames, so the stack ends here */
	bool lasts;  /* they follow from the address alone, for as long as its entry's code is there
		      */
};

struct vm_run {
	size_t end; /* in `calls`. It starts where the last ends */
	/* It stands for the physical frames from `first` to `last`, and is shown at `place`. */
	size_t first, place, last;
};

/* One sample's, from the leaf. A zeroed one is empty. */
struct vm_merge {
	const struct physical_stack *stack;
	struct physical_stack inner_part; /* of the walked stack, if `stack` points here */
	ARRAY(struct vm_frame) calls;
	ARRAY(struct vm_run) runs; /* the calls beyond the last are not on the walked stack */
	bool is_whole;		   /* no call is missing */
	size_t cut;		   /* the calls that are left replace the frames from this one on */
	size_t next_run;
	size_t next_call;

	/* A reader sets these only `with_tasks`, having ended the stack at the task's first call.
	 */
	bool is_in_task;
	ARRAY(struct vm_frame) awaiters; /* the calls that await it, the innermost first */
};

void vm_merge_deinit(struct vm_merge *merge);
void vm_merge_begin(struct vm_merge *merge, const struct physical_stack *stack);

/*
 * Drops the frames beyond `last`, which the walk has taken from what is not this stack. That holds
 * for the sample, and not only for this reader.
 */
void vm_merge_end_stack(struct vm_merge *merge, size_t last, bool is_whole);

/* Adds an empty run, for a frame in which some unknown call runs. It shows only in that place. */
void vm_merge_add_unknown(struct vm_merge *merge, size_t place);

/* Call it with each frame in turn. Fails if the frame is to stay as it is. */
bool vm_merge_expand(struct vm_merge *merge, const struct physical_frame *frame,
		     struct vm_expansion *out);

/* Adds the calls beyond a stack that has ended early, so that only native frames are lost. */
void vm_merge_add_rest(struct vm_merge *merge, struct vm_expansion *out);
