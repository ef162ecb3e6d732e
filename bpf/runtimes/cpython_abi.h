/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What CPython's capture and CPython's reader tell each other. */
#pragma once

#include "abi.h"

#define CPYTHON_STEPS RUNTIME_TAG('p', 'y', 's') /* struct cpython_step, innermost first */
#define CPYTHON_TEXTS RUNTIME_TAG('p', 'y', 't') /* struct cpython_texts */

/*
 * Where one build keeps things, in bytes. A field that it lacks is 0. The narrow ones are indices
 * into a copy of their object, so their type bounds them.
 */
struct cpython_layout {
	__u16 runtime_interpreters;
	__u16 interpreter_next, interpreter_threads, interpreter_modules;
	__u16 type_subclasses;
	__u8 minor;
	__u8 thread_next, thread_id;
	__u8 thread_frame; /* in 3.11 and 3.12, it points to a _PyCFrame */
	__u8 cframe_frame, cframe_previous;
	__u8 frame_code, frame_instruction, frame_previous;
	__u8 frame_entry; /* its owner; in 3.11, whether it is the first of its interpreter call */
	__u8 frame_copy;  /* which of `code_copies` it runs, where each thread has its own */
	__u8 frame_generator, frame_saved_stack; /* before 3.11 */
	__u8 code_name, code_file, code_first_line, code_lines;
	__u8 code_instructions; /* from 3.11, they are in the object itself */
	__u8 code_bytecode, code_copies;
	__u8 object_type, object_length, type_name, type_flags, bytes_data;
	__u8 text_state, text_kind_bit, text_ascii_size, text_compact_size;

	/* The rest is needed only for tasks. A coroutine is laid out as a generator is. */
	__u8 generator_frame;  /* from 3.11, it is in the object itself */
	__u8 generator_caller; /* while it runs, this points to its caller's exception state */
	__u8 generator_state, state_created, state_running; /* from 3.11 */
	__u8 frame_values; /* the start of its stack of values, or in 3.10 a pointer to that */
	__u8 frame_top;	   /* from 3.11: their count, or from 3.14 a pointer to their end */
	__u8 frame_object_frame;
	__u8 function_globals, function_closure, method_self;
	__u8 tuple_items, list_items, dict_keys, dict_values, set_mask, set_table;
};

/* Room for a copy of any object, as far as those indices reach. */
#define CPYTHON_COPY_BYTES (256 + 8)
/* The words of a code object that end with its table of lines. None of them ever changes. */
#define CPYTHON_FIXED_WORDS 11
#define CPYTHON_TAIL_WORDS 23

/* What the reader has found of asyncio. It is all zeros until then, and unless tasks are wanted. */
struct cpython_asyncio {
	/* These two are the process's own addresses, and lead to nothing in any other. */
	__u64 globals;	      /* of asyncio.tasks */
	__u64 current_tasks;  /* before 3.14, a dict from each loop to the task that it runs */
	__u16 thread_task;    /* from 3.14, where a thread state has that task */
	__u16 task_coroutine; /* the future that the task waits for is in the word before */
};

struct cpython_capture {
	__u64 runtime;	 /* the address of _PyRuntime */
	__u64 code_type; /* that of PyCode_Type */
	struct cpython_layout layout;
	__u8 reads_lines; /* so the reader must see each new function at once */
	struct cpython_asyncio asyncio;
};

/* A code object can be freed, and another put in its place. So can its strings. */
struct cpython_identity {
	__u64 code;
	__u32 fields; /* a hash of its fixed words, which from 3.12 have a serial number */
	__u32 texts;  /* one of its name and file; 0 if they were not in memory */
};

enum cpython_step_kind {
	CPYTHON_CALL,
	/* The calls since the last of these run in one call of the interpreter. From 3.11. */
	CPYTHON_ENTRY,
	/* The last step of the thread's own, unless the walk failed or ran out of room. */
	CPYTHON_ROOT,
	/*
	 * If the thread runs a task, a chain follows: that task's first call, then the calls of the
	 * task that awaits it, and so on. A task's calls come outermost first, and end with this.
	 */
	CPYTHON_TASK_END,
	/* The last step of a whole chain. */
	CPYTHON_CHAIN_END,
};

/* The offset of a call that has moved on since it started the task that is shown inside it. */
#define CPYTHON_NO_OFFSET 0x7fffffff

struct cpython_step {
	union {
		struct cpython_identity identity;
		__u64 stack_address; /* of an entry: somewhere in the interpreter's native frame */
	};
	__u32 offset; /* of a call's instruction, in bytes; may be out of range */
	__u16 kind;
	__u16 is_suspended; /* a generator that only passes an exception on */
};

/* The end of a string, and all of a usual one. */
struct cpython_tail {
	__u32 size;			 /* of the whole, in bytes */
	__u32 width;			 /* of a character */
	__u64 words[CPYTHON_TAIL_WORDS]; /* padded with zeros */
};

/* Sent when a function is first seen, since it may be gone before the reader looks. */
struct cpython_texts {
	struct cpython_identity identity;
	struct cpython_tail name, file;
};

/* Both sides work out an identity with the rest. */

static inline __u64 cpython_word(const __u8 *copy, __u8 offset)
{
	return *(const __u64 *)(copy + offset);
}

static inline __u32 cpython_int(const __u8 *copy, __u8 offset)
{
	return *(const __u32 *)(copy + offset);
}

/* How much of a code object is looked at. */
static inline __u32 cpython_code_bytes(const struct cpython_layout *layout)
{
	return layout->code_lines + 8;
}

static inline __u8 cpython_fixed_offset(const struct cpython_layout *layout)
{
	return (__u8)(cpython_code_bytes(layout) - 8 * CPYTHON_FIXED_WORDS);
}

static inline __u32 cpython_hash_words(__u64 hash, const __u64 *words, int count)
{
	for (int i = 0; i < count; i++)
		hash = hash_mix(hash, words[i]);
	return (__u32)hash;
}

struct cpython_text {
	__u64 size;	  /* of its characters, in bytes */
	__u8 width;	  /* of each */
	__u8 offset;	  /* of them, in the object */
	__u8 is_indirect; /* only a pointer to them is there */
};

static __always_inline struct cpython_text cpython_text_of(const struct cpython_layout *layout,
							   const __u8 *copy)
{
	__u32 state = cpython_int(copy, layout->text_state) >> layout->text_kind_bit;
	__u32 width = state & 7, compact = 1 << 3, ascii = 1 << 4;

	return (struct cpython_text){
		.size = cpython_word(copy, layout->object_length) * width,
		.width = (__u8)width,
		.offset = state & compact && state & ascii ? layout->text_ascii_size
							   : layout->text_compact_size,
		.is_indirect = !(state & compact),
	};
}

/* Never gives 0. */
static inline __u32 cpython_hash_texts(const struct cpython_texts *texts)
{
	__u64 sizes = (__u64)texts->name.size << 32 | texts->file.size;
	__u32 hash = cpython_hash_words(sizes, texts->name.words, CPYTHON_TAIL_WORDS);

	return cpython_hash_words(hash, texts->file.words, CPYTHON_TAIL_WORDS) | 1;
}
