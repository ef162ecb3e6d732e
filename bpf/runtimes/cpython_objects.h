/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Telling objects apart and looking inside them, for both BPF and the reader. */
#pragma once

#include "cpython_walk.h"

#define CPYTHON_NAME_WORDS 3
#define CPYTHON_KINDS_KEPT 32

enum cpython_kind {
	CPYTHON_OTHER,
	CPYTHON_GENERATOR, /* or a coroutine, or an asynchronous generator */
	CPYTHON_WRAPPER,   /* of one of those, which is its first field */
	CPYTHON_BUILTIN,
	CPYTHON_FUNCTION,
	CPYTHON_METHOD,
	CPYTHON_PARTIAL,
	CPYTHON_WAKEUP, /* of a task, in 3.9 */
	CPYTHON_FUTURE, /* one of asyncio's that is not a task */
	CPYTHON_TASK_GROUP,
	CPYTHON_FRAME,
	CPYTHON_SET,
};

/* The types that have been seen lately. A zeroed one is empty. */
struct cpython_kinds {
	__u64 types[CPYTHON_KINDS_KEPT];
	__u8 kinds[CPYTHON_KINDS_KEPT];
};

/* This is written so that it compiles to a few constants and one branch. */
static __always_inline bool cpython_name_starts(const __u64 *name, const char *text, __u32 size)
{
	__u64 words[CPYTHON_NAME_WORDS] = { 0 }, masks[CPYTHON_NAME_WORDS] = { 0 };

	__builtin_memcpy(words, text, size);
	__builtin_memset(masks, 0xff, size);
	return !(((name[0] ^ words[0]) & masks[0]) | ((name[1] ^ words[1]) & masks[1]) |
		 ((name[2] ^ words[2]) & masks[2]));
}

#define CPYTHON_NAME_IS(name, text) cpython_name_starts(name, text, sizeof(text))

/* Several of these types have no symbol, so all are known by name. */
static __always_inline enum cpython_kind cpython_kind_named(const __u64 *name)
{
	if (CPYTHON_NAME_IS(name, "coroutine") || CPYTHON_NAME_IS(name, "generator") ||
	    CPYTHON_NAME_IS(name, "async_generator"))
		return CPYTHON_GENERATOR;
	if (CPYTHON_NAME_IS(name, "coroutine_wrapper") ||
	    CPYTHON_NAME_IS(name, "anext_awaitable") ||
	    CPYTHON_NAME_IS(name, "async_generator_asend") ||
	    CPYTHON_NAME_IS(name, "async_generator_athrow"))
		return CPYTHON_WRAPPER;
	if (cpython_name_starts(name, "builtin_function", sizeof("builtin_function") - 1))
		return CPYTHON_BUILTIN;
	if (CPYTHON_NAME_IS(name, "function"))
		return CPYTHON_FUNCTION;
	if (CPYTHON_NAME_IS(name, "method"))
		return CPYTHON_METHOD;
	if (CPYTHON_NAME_IS(name, "functools.partial"))
		return CPYTHON_PARTIAL;
	if (CPYTHON_NAME_IS(name, "TaskWakeupMethWrapper"))
		return CPYTHON_WAKEUP;
	if (CPYTHON_NAME_IS(name, "_asyncio.Future") || CPYTHON_NAME_IS(name, "_GatheringFuture"))
		return CPYTHON_FUTURE;
	if (CPYTHON_NAME_IS(name, "TaskGroup"))
		return CPYTHON_TASK_GROUP;
	if (CPYTHON_NAME_IS(name, "frame"))
		return CPYTHON_FRAME;
	return CPYTHON_NAME_IS(name, "set") ? CPYTHON_SET : CPYTHON_OTHER;
}

static __always_inline enum cpython_kind cpython_kind_of(struct cpython_kinds *known,
							 struct cpython_walk *walk, __u64 object)
{
	__u64 type = object ? cpython_read_word(walk, object + walk->layout.object_type) : 0;
	__u64 slot = hash_mix(0, type) % CPYTHON_KINDS_KEPT;

	if (!type)
		return CPYTHON_OTHER;
	if (known->types[slot] == type)
		return known->kinds[slot];
	if (!cpython_read(walk, walk->copy, 8 * CPYTHON_NAME_WORDS,
			  cpython_read_word(walk, type + walk->layout.type_name)))
		return CPYTHON_OTHER;
	known->types[slot] = type;
	return known->kinds[slot] = cpython_kind_named((const __u64 *)walk->copy);
}

/* The word after an object's head: a cell's value, a future's loop, a tuple's length, and so on. */
static __always_inline __u64 cpython_first_field(struct cpython_walk *walk, __u64 object)
{
	return cpython_read_word(walk, object + walk->layout.object_length);
}

/* The address of the values of an instance of a plain class. */
static __always_inline __u64 cpython_find_attributes(struct cpython_walk *walk, __u64 object)
{
	const struct cpython_layout *layout = &walk->layout;

	if (layout->minor >= 13)
		return object + layout->object_length + 8;

	/* From 3.11, an instance has a dict only once someone has asked for it. */
	__u64 dict = cpython_read_word(walk, layout->minor >= 11 ? object - 24
								 : object + layout->object_length);

	if (dict & 1)
		return dict + 1;
	return cpython_read_word(walk, dict ? dict + layout->dict_values : object - 32);
}

/* Each ends with a key and a value, both of which are 0 once it has been deleted. */
struct cpython_entries {
	__u64 address;
	__u32 count;
	__u32 size;
};

static __always_inline struct cpython_entries cpython_find_entries(struct cpython_walk *walk,
								   __u64 dict)
{
	__u64 keys = cpython_read_word(walk, dict + walk->layout.dict_keys);

	if (!cpython_read(walk, walk->copy, 40, keys))
		return (struct cpython_entries){ 0 };
	/* A header and a table of indices come first. Entries with strings for keys have no hash.
	 */
	if (walk->layout.minor >= 11)
		return (struct cpython_entries){ keys + 32 + (1ULL << (walk->copy[9] & 63)),
						 cpython_int(walk->copy, 24),
						 walk->copy[10] ? 16 : 24 };

	__u64 slots = cpython_word(walk->copy, 8);

	return (struct cpython_entries){ keys + 40 + (slots << ((slots > 0xff) + (slots > 0xffff))),
					 cpython_int(walk->copy, 32), 24 };
}

static __always_inline __u64 cpython_entry_value(struct cpython_walk *walk,
						 const struct cpython_entries *entries, __u64 index)
{
	return cpython_read_word(walk, entries->address + (index + 1) * entries->size - 8);
}
