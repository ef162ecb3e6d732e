/*
 * One look at a VM's suspended tasks.
 *
 * A task here is a whole chain, from a call that awaits something outside the language up through
 * the calls that await it. One that only awaits another task is a part of that one's chain.
 *
 * The target runs meanwhile. So a reader reads each chain twice, from two snapshots, and keeps it
 * only if they agree. Where there are many, it reads a few and weighs them.
 */
#pragma once

#include "base/block_cache.h"
#include "vm/function.h"

/* No chain is followed further than this. */
#define VM_TASK_DEPTH 128

enum vm_look {
	VM_LOOK_DONE,
	VM_LOOK_AGAIN,	   /* in a moment. What has been added counts for nothing */
	VM_LOOK_TOO_LARGE, /* it has used up its allowance */
};

struct vm_task {
	size_t end;	 /* in `calls`. It starts where the last ends */
	uint32_t weight; /* the tasks that it stands for */
	uint32_t tid;	 /* of the thread that runs it; 0 if that is unknown */
	bool is_whole;
};

/* A zeroed one is empty. */
struct vm_tasks {
	ARRAY(struct vm_frame) calls; /* each task's, the innermost first */
	ARRAY(struct vm_task) all;
	uint64_t torn;		   /* the weight of those that changed while they were read */
	struct block_cache blocks; /* for the snapshots */
	uint64_t random;
};

void vm_tasks_deinit(struct vm_tasks *tasks);

/* One task is picked at random from each run of `weight`. */
struct vm_choice {
	size_t count;
	size_t start;
	uint32_t weight;
};

struct vm_choice vm_choice_among(size_t count);

/* Gives the index of the next task to read. Fails after the last. */
bool vm_tasks_choose(struct vm_tasks *tasks, struct vm_choice *choice, size_t *index);

/* Makes a task of the calls that have been added since the last. */
static inline void vm_tasks_add(struct vm_tasks *tasks, struct vm_task task)
{
	task.end = tasks->calls.count;
	*array_add(&tasks->all) = task;
}
