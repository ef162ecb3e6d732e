/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * From a promise to the function that awaits it, a step at a time. docs/internals/v8.md explains
 * the objects.
 *
 * BPF follows a running function's awaiters with this, and the reader a suspended one's. The
 * includer supplies v8_await_read().
 */
#pragma once

#include "v8_abi.h"

#define V8_PROMISE_REACTIONS 24
#define V8_PROMISE_FLAGS 32
#define V8_PROMISE_STATUS (3ULL << 32)
#define V8_CAPABILITY_PROMISE 8
#define V8_REQUEST_PROMISE 32
/* A closure of V8's own has its generator or its promise there, or else a capability after it. */
#define V8_CONTEXT_FIRST_SLOT 32

struct v8_await_walk {
	struct v8_await_layout layout;
	__u64 reaction;		       /* the next to look at; 0 at the end */
	__u64 other;		       /* to go on with, if that one leads to no function */
	__u64 found;		       /* the generator that the last step has reached; or 0 */
	struct v8_generator generator; /* its fields */
	bool has_failed;
};

static __always_inline bool v8_await_read(struct v8_await_walk *walk, void *out, __u32 size,
					  __u64 address);

/* Gives 0 for a word that cannot be read. */
static __always_inline __u64 v8_await_field(struct v8_await_walk *walk, __u64 object, __u64 offset)
{
	__u64 word;

	return (object & 7) == 1 && v8_await_read(walk, &word, sizeof(word), object - 1 + offset)
		       ? word
		       : 0;
}

/* An object that the collector has just copied has its new address in place of its map. */
__noinline int v8_await_type(struct v8_await_walk *walk, __u64 object)
{
	__u64 map = walk ? v8_await_field(walk, object, 0) : 0;

	if (map && !(map & 7))
		map = v8_await_field(walk, map + 1, 0);
	return map ? v8_await_field(walk, map, 8) >> 32 & 0xffff : 0;
}

static __always_inline bool v8_is_generator_type(const struct v8_await_layout *layout, int type)
{
	return type == layout->async_function || type == layout->async_generator;
}

/* Returns the generator that a handler resumes, or the promise or capability that it settles. */
__noinline __u64 v8_follow_handler(struct v8_await_walk *walk, __u64 handler)
{
	if (!walk || v8_await_type(walk, handler) != walk->layout.function)
		return 0;

	__u64 context = v8_await_field(walk, handler, walk->layout.function_shared + 8);

	/* A function that has bytecode is the program's, and its context holds its own variables.
	 */
	if (v8_await_field(walk, v8_await_field(walk, handler, walk->layout.function_shared), 8) &
	    1)
		return 0;

	__u64 target = v8_await_field(walk, context, V8_CONTEXT_FIRST_SLOT);

	if (!(target & 1))
		target = v8_await_field(walk, context, V8_CONTEXT_FIRST_SLOT + 8);

	int type = v8_await_type(walk, target);

	return v8_is_generator_type(&walk->layout, type) || type == walk->layout.promise ||
			       type == walk->layout.capability
		       ? target
		       : 0;
}

/* Returns its newest reaction, or 0 if it has none or has been settled. */
__noinline __u64 v8_first_reaction(struct v8_await_walk *walk, __u64 promise)
{
	if (!walk)
		return 0;
	if (v8_await_type(walk, promise) == walk->layout.capability)
		promise = v8_await_field(walk, promise, V8_CAPABILITY_PROMISE);
	if (v8_await_type(walk, promise) != walk->layout.promise ||
	    v8_await_field(walk, promise, V8_PROMISE_FLAGS) & V8_PROMISE_STATUS)
		return 0;
	return v8_await_field(walk, promise, V8_PROMISE_REACTIONS);
}

/* Reads a generator, so that the walk goes on with whatever awaits it. */
__noinline int v8_await_enter(struct v8_await_walk *walk, __u64 generator)
{
	if (!walk)
		return false;

	int type = v8_await_type(walk, generator);

	walk->reaction = walk->other = walk->found = 0;
	if (!v8_is_generator_type(&walk->layout, type) ||
	    !v8_await_read(walk, &walk->generator,
			   __builtin_offsetof(struct v8_generator, is_awaiting), generator - 1))
		return false;
	walk->found = generator;
	walk->generator.is_awaiting = true;
	if (type == walk->layout.async_generator) {
		walk->generator.is_awaiting = v8_await_field(
			walk, generator, __builtin_offsetof(struct v8_generator, is_awaiting));
		walk->generator.promise =
			v8_await_field(walk, walk->generator.promise, V8_REQUEST_PROMISE);
	}
	return true;
}

/* `reaction` may also be the job that one has become, which has only the one handler. */
static __always_inline void v8_await_react(struct v8_await_walk *walk, __u64 reaction, bool is_job)
{
	__u64 at = walk->layout.reaction_handler;
	__u64 next = is_job ? 0 : v8_await_field(walk, reaction, at - 16);
	__u64 target = v8_follow_handler(walk, v8_await_field(walk, reaction, at));

	if (!target && !is_job)
		target = v8_follow_handler(walk, v8_await_field(walk, reaction, at - 8));
	if (!target)
		target = v8_await_field(walk, reaction, at + 8);
	if (next)
		walk->other = next;

	__u64 other = walk->other;

	if (v8_await_enter(walk, target))
		target = walk->generator.promise;
	else
		walk->other = other;
	walk->reaction = v8_first_reaction(walk, target);
	if (!walk->reaction) {
		walk->reaction = walk->other;
		walk->other = 0;
	}
}

/* Starts from an isolate's current microtask. Fails unless that is a promise's. */
__noinline int v8_await_begin_job(struct v8_await_walk *walk, __u64 job)
{
	int type = v8_await_type(walk, job);

	if (!walk || (type != walk->layout.fulfill_job && type != walk->layout.reject_job))
		return false;
	walk->other = walk->has_failed = 0;
	v8_await_react(walk, job, true);
	return true;
}

/* Returns whether there was a step to take. */
__noinline int v8_await_step(struct v8_await_walk *walk)
{
	if (!walk || !walk->reaction)
		return false;
	walk->has_failed = v8_await_type(walk, walk->reaction) != walk->layout.reaction;
	if (walk->has_failed)
		return false;
	v8_await_react(walk, walk->reaction, false);
	return true;
}
