/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Walking from an asyncio task up through the tasks that await it, a step at a time.
 *
 * BPF does this for a running task, and the reader for the suspended ones. A task's calls are
 * found from its coroutine inwards. Its parent is found among the callbacks that its end will call.
 */
#pragma once

#include "cpython_objects.h"

#define CPYTHON_CHAIN_TURNS 1024
#define CPYTHON_MOST_LOOPS 64
#define CPYTHON_MOST_CALLBACKS 8
/* Of a closure's cells, or of the values on top of a frame's stack. */
#define CPYTHON_MOST_ITEMS 12
/* A task group has room for at least this many, and those that matter are among them. */
#define CPYTHON_GROUP_ATTRIBUTES 11

/* What `object` is expected to be. */
enum cpython_stage {
	CPYTHON_AT_RUNNING_TASK, /* of some thread */
	CPYTHON_AT_AWAITED,	 /* by the last call, or by the task itself */
	CPYTHON_AT_VALUE,	 /* of the last call, which may hold the task group */
	CPYTHON_AT_CALLBACK,
	CPYTHON_AT_CAPTURED, /* by one of asyncio's own callbacks */
	CPYTHON_AT_GROUP,
	CPYTHON_AT_ATTRIBUTE, /* of that task group */
};

enum cpython_activity {
	CPYTHON_UNSTARTED,
	CPYTHON_SUSPENDED,
	CPYTHON_RUNNING,
	CPYTHON_FINISHED,
	CPYTHON_FOREIGN, /* it is no generator of Python's own */
};

/* Words that are looked at in turn. */
struct cpython_items {
	__u64 address;
	__u64 left;
};

struct cpython_chain {
	struct cpython_asyncio asyncio;
	__u64 code_type;
	struct cpython_kinds kinds;

	__u64 object;
	__u64 future; /* the task whose calls are being added, or what a parent is sought for */
	__u64 below;  /* the future that led to that one */
	__u64 loop;
	__u64 group;   /* a task group, if the task is still in the body of its `async with` */
	__u64 awaited; /* by the last call */
	struct cpython_items callbacks, items;
	struct cpython_entries loops;
	__u32 first_step; /* of this task's */
	__u32 tasks;	  /* whose calls have been added */
	__u8 stage;
	__u8 activity;	 /* of the first task */
	bool has_cells;	 /* the items are cells */
	bool is_sampled; /* the first task runs in the walk's thread */
};

static __always_inline void cpython_chain_init(struct cpython_chain *chain,
					       const struct cpython_capture *capture)
{
	*chain = (struct cpython_chain){ .asyncio = capture->asyncio,
					 .code_type = capture->code_type };
}

static __always_inline __u64 cpython_next_item(struct cpython_walk *walk,
					       struct cpython_items *items)
{
	items->left--;
	items->address += 8;
	return cpython_read_word(walk, items->address - 8) & ~(__u64)CPYTHON_POINTER_TAGS;
}

static __always_inline __u64 cpython_awaited_future(const struct cpython_chain *chain,
						    struct cpython_walk *walk, __u64 task)
{
	return cpython_read_word(walk, task + chain->asyncio.task_coroutine - 8);
}

static __always_inline void cpython_enter_task(struct cpython_chain *chain,
					       struct cpython_walk *walk, __u64 task)
{
	chain->stage = CPYTHON_AT_AWAITED;
	chain->future = task;
	chain->object = cpython_read_word(walk, task + chain->asyncio.task_coroutine);
	chain->first_step = walk->count;
}

/* A future has its loop, its first callback and that one's context, and then a list of the rest. */
static __always_inline void cpython_seek_parent(struct cpython_chain *chain,
						struct cpython_walk *walk, __u64 future)
{
	const struct cpython_layout *layout = &walk->layout;
	__u64 fields[4] = { 0 };

	cpython_read(walk, fields, sizeof(fields), future + layout->object_length);
	chain->stage = CPYTHON_AT_CALLBACK;
	chain->below = chain->future;
	chain->future = future;
	chain->loop = fields[0];
	chain->object = fields[1];
	chain->group = chain->callbacks.left = 0;
	if (!fields[3])
		return;

	__u64 count = cpython_first_field(walk, fields[3]);

	chain->callbacks.address = cpython_read_word(walk, fields[3] + layout->list_items);
	chain->callbacks.left = count < CPYTHON_MOST_CALLBACKS ? count : CPYTHON_MOST_CALLBACKS;
}

/* The steps go after those that the walk has. */
static __always_inline void cpython_chain_begin(struct cpython_chain *chain,
						struct cpython_walk *walk, __u64 task)
{
	chain->tasks = 0;
	chain->group = 0;
	chain->activity = CPYTHON_SUSPENDED;
	cpython_enter_task(chain, walk, task);
}

/* Begins with the task, if there is one, that runs in the thread that the walk has found. */
static __always_inline void cpython_chain_begin_running(struct cpython_chain *chain,
							struct cpython_walk *walk)
{
	chain->stage = CPYTHON_AT_RUNNING_TASK;
	chain->is_sampled = true;
	if (chain->asyncio.thread_task)
		chain->object =
			cpython_read_word(walk, walk->own_thread + chain->asyncio.thread_task);
	else
		chain->loops = cpython_find_entries(walk, chain->asyncio.current_tasks);
	if (chain->loops.count > CPYTHON_MOST_LOOPS)
		chain->loops.count = CPYTHON_MOST_LOOPS;
}

/* A coroutine that an event loop has resumed points to the exception state in the thread's own. */
static __always_inline enum cpython_outcome cpython_visit_running_task(struct cpython_chain *chain,
								       struct cpython_walk *walk)
{
	const __u64 thread_state_size = 512;

	if (chain->object) {
		__u64 coroutine =
			cpython_read_word(walk, chain->object + chain->asyncio.task_coroutine);
		__u64 caller = cpython_read_word(walk, coroutine + walk->layout.generator_caller);

		if (chain->asyncio.thread_task ? caller != 0
					       : caller - walk->own_thread < thread_state_size) {
			cpython_chain_begin(chain, walk, chain->object);
			return CPYTHON_GOES_ON;
		}
	}
	if (!chain->loops.count)
		return CPYTHON_HAS_FAILED;
	chain->object = cpython_entry_value(walk, &chain->loops, --chain->loops.count);
	return CPYTHON_GOES_ON;
}

/* The address just beyond the last value on a suspended frame's stack. */
static __always_inline __u64 cpython_find_top(const struct cpython_layout *layout,
					      const __u8 *frame, __u64 address)
{
	if (layout->minor >= 14)
		return cpython_word(frame, layout->frame_top);
	if (layout->minor >= 11)
		return address + layout->frame_values +
		       8ULL * cpython_int(frame, layout->frame_top);
	if (layout->minor == 10)
		return cpython_word(frame, layout->frame_values) +
		       8ULL * cpython_int(frame, layout->frame_saved_stack);
	return cpython_word(frame, layout->frame_saved_stack);
}

/* Fails unless the frame's code is a code object. */
static __always_inline bool cpython_describe_call(struct cpython_walk *walk, const __u8 *frame,
						  __u64 code_type, struct cpython_step *out)
{
	const struct cpython_layout *layout = &walk->layout;
	__u64 code = cpython_word(frame, layout->frame_code) & ~(__u64)CPYTHON_POINTER_TAGS;

	if (code != walk->identity.code &&
	    cpython_read_word(walk, code + layout->object_type) != code_type)
		return false;
	*out = (struct cpython_step){ .offset = cpython_find_offset(walk, frame, code),
				      .kind = CPYTHON_CALL };
	if (!cpython_identify(walk, code))
		return false;
	out->identity = walk->identity;
	return true;
}

/* Describes the call of the generator `object`, and finds what it awaits and its last values. */
static __always_inline enum cpython_activity cpython_read_generator(struct cpython_chain *chain,
								    struct cpython_walk *walk,
								    struct cpython_step *out)
{
	const struct cpython_layout *layout = &walk->layout;
	__u64 address = chain->object + layout->generator_frame;

	if (!cpython_read(walk, walk->copy, layout->object_length + 80, chain->object))
		return CPYTHON_FOREIGN;

	bool is_running = cpython_word(walk->copy, layout->generator_caller);
	signed char state = (signed char)walk->copy[layout->generator_state];

	if (layout->minor <= 10)
		address = cpython_word(walk->copy, layout->generator_frame);
	if (layout->minor <= 10 ? !address : state > (signed char)layout->state_running)
		return CPYTHON_FINISHED;

	const __u8 *frame = cpython_read_frame(walk, address);

	if (!frame || !cpython_describe_call(walk, frame, chain->code_type, out))
		return CPYTHON_FOREIGN;
	if (is_running || (layout->minor >= 11 && state == (signed char)layout->state_running))
		return CPYTHON_RUNNING;
	if (layout->minor <= 10 ? (int)out->offset < 0
				: state == (signed char)layout->state_created)
		return CPYTHON_UNSTARTED;

	__u64 top = cpython_find_top(layout, frame, address);

	/* From 3.15, a slot for an index lies on top of what is awaited. */
	chain->awaited = cpython_read_word(walk, top - (layout->minor >= 15 ? 16 : 8)) &
			 ~(__u64)CPYTHON_POINTER_TAGS;
	chain->items =
		(struct cpython_items){ top - 8ULL * CPYTHON_MOST_ITEMS, CPYTHON_MOST_ITEMS };
	return CPYTHON_SUSPENDED;
}

static __always_inline enum cpython_outcome
cpython_end_task(struct cpython_chain *chain, struct cpython_walk *walk, struct cpython_step *out)
{
	*out = (struct cpython_step){ .kind = CPYTHON_TASK_END };
	walk->count++;
	chain->tasks++;
	cpython_seek_parent(chain, walk, chain->future);
	return CPYTHON_GOES_ON;
}

/* The next turn finds no more callbacks. */
static __always_inline enum cpython_outcome cpython_disown_parent(struct cpython_chain *chain,
								  struct cpython_walk *walk)
{
	walk->count = chain->first_step;
	chain->stage = CPYTHON_AT_CALLBACK;
	chain->object = chain->callbacks.left = 0;
	return CPYTHON_GOES_ON;
}

static __always_inline enum cpython_outcome cpython_visit_awaited(struct cpython_chain *chain,
								  struct cpython_walk *walk,
								  enum cpython_kind kind,
								  struct cpython_step *out)
{
	if (kind == CPYTHON_WRAPPER) {
		chain->object = cpython_first_field(walk, chain->object);
		return CPYTHON_GOES_ON;
	}

	enum cpython_activity activity = kind == CPYTHON_GENERATOR
						 ? cpython_read_generator(chain, walk, out)
						 : CPYTHON_FOREIGN;
	bool is_first = walk->count == chain->first_step;

	if (activity == CPYTHON_SUSPENDED) {
		walk->count++;
		chain->stage = chain->group ? CPYTHON_AT_VALUE : CPYTHON_AT_AWAITED;
		chain->object = chain->group ? 0 : chain->awaited;
		return CPYTHON_GOES_ON;
	}
	if (chain->group)
		return cpython_disown_parent(chain, walk);
	if (!is_first && activity != CPYTHON_RUNNING)
		return cpython_end_task(chain, walk, out);
	if (!chain->tasks)
		chain->activity = activity;
	if (activity == CPYTHON_FINISHED ||
	    (activity == CPYTHON_RUNNING && (chain->tasks || !chain->is_sampled)))
		return CPYTHON_HAS_FAILED;
	/* A coroutine that is compiled to C is a call of what is unknown. */
	if (activity == CPYTHON_FOREIGN)
		*out = (struct cpython_step){ .kind = CPYTHON_CALL };
	walk->count++;
	return cpython_end_task(chain, walk, out + 1);
}

/*
 * `async with` keeps its manager on the stack, by itself or in a bound method. The calls inside
 * the one that has it did not start the child, and so are left out.
 */
static __always_inline enum cpython_outcome cpython_visit_value(struct cpython_chain *chain,
								struct cpython_walk *walk,
								enum cpython_kind kind,
								struct cpython_step *out)
{
	if (kind == CPYTHON_METHOD)
		chain->object = cpython_read_word(walk, chain->object + walk->layout.method_self);
	if (chain->object == chain->group) {
		out[-1].offset = CPYTHON_NO_OFFSET;
		return cpython_end_task(chain, walk, out);
	}
	if (chain->items.left) {
		chain->object = cpython_next_item(walk, &chain->items);
	} else {
		chain->stage = CPYTHON_AT_AWAITED;
		chain->object = chain->awaited;
	}
	return CPYTHON_GOES_ON;
}

static __always_inline enum cpython_outcome cpython_next_callback(struct cpython_chain *chain,
								  struct cpython_walk *walk)
{
	chain->stage = CPYTHON_AT_CALLBACK;
	if (!chain->callbacks.left)
		return CPYTHON_HAS_ENDED;
	/* Each is in a tuple with its context. */
	chain->object = cpython_read_word(walk, cpython_next_item(walk, &chain->callbacks) +
							walk->layout.tuple_items);
	return CPYTHON_GOES_ON;
}

/* gather(), wait(), shield() and wait_for() each give their callback the future to complete. */
static __always_inline enum cpython_outcome
cpython_visit_function(struct cpython_chain *chain, struct cpython_walk *walk, bool is_partial)
{
	const struct cpython_layout *layout = &walk->layout;
	__u64 function = is_partial ? cpython_first_field(walk, chain->object) : chain->object;
	/* A partial's arguments follow its function. */
	__u64 tuple =
		cpython_read_word(walk, chain->object + (is_partial ? layout->object_length + 8
								    : layout->function_closure));

	if (cpython_read_word(walk, function + layout->function_globals) != chain->asyncio.globals)
		return cpython_next_callback(chain, walk);

	__u64 count = cpython_first_field(walk, tuple);

	chain->stage = CPYTHON_AT_CAPTURED;
	chain->object = 0;
	chain->has_cells = !is_partial;
	chain->items.address = tuple + layout->tuple_items;
	chain->items.left = count < CPYTHON_MOST_ITEMS ? count : CPYTHON_MOST_ITEMS;
	return CPYTHON_GOES_ON;
}

static __always_inline enum cpython_outcome cpython_visit_callback(struct cpython_chain *chain,
								   struct cpython_walk *walk,
								   enum cpython_kind kind)
{
	const struct cpython_layout *layout = &walk->layout;

	if (kind == CPYTHON_FUNCTION || kind == CPYTHON_PARTIAL)
		return cpython_visit_function(chain, walk, kind == CPYTHON_PARTIAL);
	if (kind != CPYTHON_METHOD && kind != CPYTHON_BUILTIN && kind != CPYTHON_WAKEUP)
		return cpython_next_callback(chain, walk);

	__u64 self = cpython_read_word(walk, chain->object + (kind == CPYTHON_WAKEUP
								      ? layout->object_length
								      : layout->method_self));

	if (kind == CPYTHON_METHOD) {
		chain->stage = CPYTHON_AT_GROUP;
		chain->object = self;
	} else if (cpython_first_field(walk, self) == chain->loop &&
		   cpython_awaited_future(chain, walk, self) == chain->future) {
		cpython_enter_task(chain, walk, self);
	} else {
		return cpython_next_callback(chain, walk);
	}
	return CPYTHON_GOES_ON;
}

/* shield() also leads back from its outer future to its inner one. */
static __always_inline enum cpython_outcome cpython_visit_captured(struct cpython_chain *chain,
								   struct cpython_walk *walk,
								   enum cpython_kind kind)
{
	if (kind == CPYTHON_FUTURE && chain->object != chain->below &&
	    chain->object != chain->future) {
		cpython_seek_parent(chain, walk, chain->object);
		return CPYTHON_GOES_ON;
	}
	if (!chain->items.left)
		return cpython_next_callback(chain, walk);
	chain->object = cpython_next_item(walk, &chain->items);
	if (chain->has_cells)
		chain->object = cpython_first_field(walk, chain->object);
	return CPYTHON_GOES_ON;
}

static __always_inline enum cpython_outcome
cpython_visit_group(struct cpython_chain *chain, struct cpython_walk *walk, enum cpython_kind kind)
{
	if (kind != CPYTHON_TASK_GROUP)
		return cpython_next_callback(chain, walk);
	chain->stage = CPYTHON_AT_ATTRIBUTE;
	chain->group = chain->object;
	chain->items.address = cpython_find_attributes(walk, chain->group);
	chain->items.left = CPYTHON_GROUP_ATTRIBUTES;
	chain->object = chain->below = 0;
	return CPYTHON_GOES_ON;
}

/*
 * One attribute that belongs to the loop is the group's parent, which is kept in `below`. Once that
 * has left the body of `async with`, another is the future that it awaits.
 */
static __always_inline enum cpython_outcome cpython_visit_attribute(struct cpython_chain *chain,
								    struct cpython_walk *walk,
								    enum cpython_kind kind)
{
	if (kind == CPYTHON_FUTURE) {
		cpython_seek_parent(chain, walk, chain->object);
		return CPYTHON_GOES_ON;
	}
	if (chain->object && cpython_first_field(walk, chain->object) == chain->loop)
		chain->below = chain->object;
	if (chain->items.left) {
		chain->object = cpython_next_item(walk, &chain->items);
	} else if (chain->below) {
		cpython_enter_task(chain, walk, chain->below);
	} else {
		chain->group = 0;
		return cpython_next_callback(chain, walk);
	}
	return CPYTHON_GOES_ON;
}

/* Takes a turn in the search for a parent. It has found one when the stage is AT_AWAITED. */
static __always_inline enum cpython_outcome
cpython_seek_on(struct cpython_chain *chain, struct cpython_walk *walk, enum cpython_kind kind)
{
	switch (chain->stage) {
	case CPYTHON_AT_CALLBACK:
		return cpython_visit_callback(chain, walk, kind);
	case CPYTHON_AT_CAPTURED:
		return cpython_visit_captured(chain, walk, kind);
	case CPYTHON_AT_GROUP:
		return cpython_visit_group(chain, walk, kind);
	default:
		return cpython_visit_attribute(chain, walk, kind);
	}
}

/* `out` is where step number `count` belongs, and has room for two. */
static __always_inline enum cpython_outcome
cpython_chain_on(struct cpython_chain *chain, struct cpython_walk *walk, struct cpython_step *out)
{
	if (chain->stage == CPYTHON_AT_RUNNING_TASK)
		return cpython_visit_running_task(chain, walk);

	enum cpython_kind kind = cpython_kind_of(&chain->kinds, walk, chain->object);

	if (chain->stage == CPYTHON_AT_AWAITED)
		return cpython_visit_awaited(chain, walk, kind, out);
	if (chain->stage == CPYTHON_AT_VALUE)
		return cpython_visit_value(chain, walk, kind, out);
	if (cpython_seek_on(chain, walk, kind) == CPYTHON_GOES_ON)
		return CPYTHON_GOES_ON;
	*out = (struct cpython_step){ .kind = CPYTHON_CHAIN_END };
	walk->count++;
	return CPYTHON_HAS_ENDED;
}
