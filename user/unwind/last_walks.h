/*
 * Each thread's last whole walk, so that the next need not repeat its outer part.
 *
 * A step depends only on the code at the frame, on the frame's registers and on the words that its
 * rule reads. Where all those are as they were, from some frame to the root, so is the walk.
 */
#pragma once

#include "unwind/physical_frame.h"
#include "unwind/stack_copy.h"

struct last_walk {
	uint64_t process;  /* its serial */
	uint64_t revision; /* of the frame cache */
	uint64_t time;
	uint64_t stack_base;
	ARRAY(struct physical_frame) frames; /* the outermost first */
	size_t in_question;		     /* so many of them may yet be part of this walk */
};

/* A zeroed one is empty. */
struct last_walks {
	struct last_walk by_thread[16];
};

void last_walks_deinit(struct last_walks *walks);

/* The cache has begun on the sample. The result is empty if no walk of the thread may hold. */
struct last_walk *last_walks_find(struct last_walks *walks, const struct sample *sample,
				  const struct frame_cache *cache);

/*
 * Call it with each frame in turn. If the last walk went on from `*frame` as this one would, puts
 * its frames there, and returns how many they are. Otherwise returns 0.
 */
size_t last_walk_resume(struct last_walk *last, const struct stack_copy *stack,
			struct physical_frame *frame, size_t room);

/* Keeps a walk, whose outermost `resumed` frames came from the last one. */
void last_walk_keep(struct last_walk *last, const struct physical_stack *stack, size_t resumed);
