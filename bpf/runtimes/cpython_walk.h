/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finding a thread's Python frames and walking them, a step at a time. docs/internals/cpython.md
 * explains the objects.
 *
 * The thread stands still, but it may be halfway through linking a frame. This uses nothing of
 * BPF's, so that tests can run it too: the includer supplies cpython_read().
 */
#pragma once

#include "cpython_abi.h"

/* From 3.12, a frame with this owner or a higher only marks where the interpreter was entered. */
#define CPYTHON_OWNED_BY_INTERPRETER 3
#define CPYTHON_OWNED_BY_GENERATOR 1
#define CPYTHON_POINTER_TAGS 7
#define CPYTHON_WINDOW 2048

struct cpython_walk {
	struct cpython_layout layout;
	__u64 thread_block;

	/* What to look at next. The first of these that is not 0 is. */
	__u64 frame;
	__u64 cframe;
	__u64 thread;
	__u64 interpreter;

	__u64 own_thread; /* the last that had the right id */
	__u32 count;	  /* of steps. It goes back to 0 if the first ones prove to be wrong */
	bool has_calls;
	bool is_guess; /* `thread` is what an earlier sample found */
	bool may_retry;

	/* In 3.11 and 3.12: the _PyCFrame of `frame`, and the frame that must lie beyond it. */
	__u64 own_cframe;
	__u64 outer_frame;

	struct cpython_identity identity; /* of the last call, without its texts */
	__u64 window_start, window_size;  /* the frames that start there are in `window` */
	__u64 file_address;		  /* of the string that `file` was read from */

	__u8 copy[CPYTHON_COPY_BYTES] __attribute__((aligned(8)));
	__u8 window[CPYTHON_WINDOW + CPYTHON_COPY_BYTES];
	struct cpython_tail file;
};

enum cpython_outcome {
	CPYTHON_GOES_ON,
	CPYTHON_HAS_ENDED,
	CPYTHON_HAS_FAILED,
};

static __always_inline bool cpython_read(struct cpython_walk *walk, void *out, __u32 size,
					 __u64 address);

static __always_inline __u64 cpython_read_word(struct cpython_walk *walk, __u64 address)
{
	__u64 word;

	return cpython_read(walk, &word, sizeof(word), address) ? word : 0;
}

/* `guess` is the thread state that the thread had last, or 0. */
static __always_inline void cpython_walk_begin(struct cpython_walk *walk,
					       const struct cpython_capture *capture,
					       __u64 thread_block, __u64 guess)
{
	const struct cpython_layout *layout = &capture->layout;

	__builtin_memset(walk, 0, __builtin_offsetof(struct cpython_walk, copy));
	walk->layout = *layout;
	walk->thread_block = thread_block;
	walk->interpreter =
		cpython_read_word(walk, capture->runtime + layout->runtime_interpreters);
	/* With several interpreters, a thread can have frames in each. The newest comes first. */
	if (guess && !cpython_read_word(walk, walk->interpreter + layout->interpreter_next)) {
		walk->thread = guess;
		walk->is_guess = true;
	}
}

static __always_inline void cpython_visit_interpreter(struct cpython_walk *walk)
{
	__u64 interpreter = walk->interpreter;

	walk->is_guess = false;
	walk->thread = cpython_read_word(walk, interpreter + walk->layout.interpreter_threads);
	walk->interpreter = cpython_read_word(walk, interpreter + walk->layout.interpreter_next);
}

static __always_inline void cpython_visit_thread(struct cpython_walk *walk)
{
	const struct cpython_layout *layout = &walk->layout;
	__u64 thread = walk->thread;

	walk->thread = 0;
	if (!cpython_read(walk, walk->copy, layout->thread_id + 8, thread))
		return;
	/* A state that has no frames may be a spare one, so the search goes on until a call. */
	if (!walk->is_guess)
		walk->thread = cpython_word(walk->copy, layout->thread_next);
	if (walk->thread_block - cpython_word(walk->copy, layout->thread_id) > ARCH_PTHREAD_REACH)
		return;
	walk->own_thread = thread;
	if (layout->cframe_previous)
		walk->cframe = cpython_word(walk->copy, layout->thread_frame);
	else
		walk->frame = cpython_word(walk->copy, layout->thread_frame);
	walk->may_retry = layout->cframe_previous && !walk->count;
}

static __always_inline void cpython_visit_cframe(struct cpython_walk *walk)
{
	const struct cpython_layout *layout = &walk->layout;

	walk->own_cframe = walk->cframe;
	walk->cframe = 0;
	if (!cpython_read(walk, walk->copy, layout->cframe_previous + 8, walk->own_cframe))
		return;
	walk->frame = cpython_word(walk->copy, layout->cframe_frame);
	walk->cframe = cpython_word(walk->copy, layout->cframe_previous);
	walk->outer_frame =
		walk->cframe ? cpython_read_word(walk, walk->cframe + layout->cframe_frame) : 0;
}

/* From 3.11 a frame's callers mostly lie just below it, and reads cost more than bytes do. */
static __always_inline const __u8 *cpython_read_frame(struct cpython_walk *walk, __u64 frame)
{
	const struct cpython_layout *layout = &walk->layout;
	__u32 size = layout->minor >= 11 ? layout->frame_entry + 2 : layout->frame_instruction + 4;

	if (frame % 8)
		return NULL;
	if (frame - walk->window_start >= walk->window_size) {
		__u32 below = layout->minor >= 11 ? frame % CPYTHON_WINDOW : 0;

		walk->window_start = frame - below;
		walk->window_size = 0;
		if (!cpython_read(walk, walk->window, below + size, walk->window_start))
			return NULL;
		walk->window_size = below + 1;
	}
	return walk->window + (frame - walk->window_start) % CPYTHON_WINDOW;
}

static __always_inline bool cpython_identify(struct cpython_walk *walk, __u64 code)
{
	if (code && code == walk->identity.code)
		return true;
	if (!cpython_read(walk, walk->copy, 8 * CPYTHON_FIXED_WORDS,
			  code + cpython_fixed_offset(&walk->layout)))
		return false;
	walk->identity.code = code;
	walk->identity.fields =
		cpython_hash_words(0, (const __u64 *)walk->copy, CPYTHON_FIXED_WORDS);
	return true;
}

static __always_inline __u32 cpython_find_offset(struct cpython_walk *walk, const __u8 *frame,
						 __u64 code)
{
	const struct cpython_layout *layout = &walk->layout;

	if (layout->minor <= 10)
		return cpython_int(frame, layout->frame_instruction) << (layout->minor == 10);

	__u64 instruction = cpython_word(frame, layout->frame_instruction);
	__u64 copy = layout->frame_copy ? cpython_int(frame, layout->frame_copy) : 0;

	if (!copy)
		return (__u32)(instruction - code - layout->code_instructions);

	/* A count, and then pointers. */
	__u64 copies = cpython_read_word(walk, code + layout->code_copies);

	return (__u32)(instruction - cpython_read_word(walk, copies + 8 + 8 * copy));
}

/*
 * throw(), and so the cancelling of a task, links each delegating generator's frame without running
 * it. In 3.11 such a frame still claims to be an entry, and its owner follows that claim.
 */
static __always_inline bool cpython_is_suspended(const struct cpython_walk *walk, const __u8 *frame)
{
	const struct cpython_layout *layout = &walk->layout;

	if (layout->minor >= 11)
		return layout->minor == 11 && walk->frame != walk->outer_frame &&
		       frame[layout->frame_entry + 1] == CPYTHON_OWNED_BY_GENERATOR;
	/* The innermost has its stack saved also as it starts to run, and as it yields. */
	if (!walk->count || !cpython_word(frame, layout->frame_generator))
		return false;
	return layout->minor == 9 ? cpython_word(frame, layout->frame_saved_stack) != 0
				  : (int)cpython_int(frame, layout->frame_saved_stack) > 0;
}

/* An interpreter call publishes its _PyCFrame before it fills that in. Its callers are sound. */
static __always_inline enum cpython_outcome cpython_stumble(struct cpython_walk *walk)
{
	if (!walk->may_retry)
		return CPYTHON_HAS_FAILED;
	walk->may_retry = false;
	walk->frame = walk->count = 0;
	return CPYTHON_GOES_ON;
}

static __always_inline enum cpython_outcome cpython_visit_frame(struct cpython_walk *walk,
								struct cpython_step *out)
{
	const struct cpython_layout *layout = &walk->layout;
	__u64 address = walk->frame;
	const __u8 *frame = cpython_read_frame(walk, address);

	if (!frame)
		return cpython_stumble(walk);

	walk->frame = cpython_word(frame, layout->frame_previous);

	__u64 code = cpython_word(frame, layout->frame_code) & ~(__u64)CPYTHON_POINTER_TAGS;
	__u8 entry = frame[layout->frame_entry];
	bool is_marker = layout->minor >= 12 && entry >= CPYTHON_OWNED_BY_INTERPRETER;
	bool is_suspended = cpython_is_suspended(walk, frame);
	bool is_entry = is_marker || (layout->minor == 11 && entry && !is_suspended);

	if (layout->cframe_previous && is_entry != (walk->frame == walk->outer_frame))
		return cpython_stumble(walk);
	if (!walk->frame && !is_entry && layout->minor >= 11)
		return cpython_stumble(walk);
	if (!is_marker) {
		out->offset = cpython_find_offset(walk, frame, code);
		if (!cpython_identify(walk, code))
			return cpython_stumble(walk);
		out->identity = walk->identity;
		out->kind = CPYTHON_CALL;
		out->is_suspended = is_suspended;
		out++;
		walk->count++;
		walk->has_calls = true;
		walk->thread = 0;
		if (walk->is_guess)
			walk->interpreter = 0;
	}
	if (is_entry) {
		*out = (struct cpython_step){ .stack_address =
						      is_marker ? address : walk->own_cframe,
					      .kind = CPYTHON_ENTRY };
		walk->count++;
		walk->may_retry = false;
		if (layout->cframe_previous)
			walk->frame = 0;
	}
	return CPYTHON_GOES_ON;
}

/* `out` is where step number `count` belongs, and has room for two. */
static __always_inline enum cpython_outcome cpython_walk_on(struct cpython_walk *walk,
							    struct cpython_step *out)
{
	if (walk->frame)
		return cpython_visit_frame(walk, out);
	if (walk->cframe) {
		cpython_visit_cframe(walk);
	} else if (walk->thread) {
		cpython_visit_thread(walk);
	} else if (walk->interpreter) {
		cpython_visit_interpreter(walk);
	} else {
		*out = (struct cpython_step){ .kind = CPYTHON_ROOT };
		walk->count++;
		return CPYTHON_HAS_ENDED;
	}
	return CPYTHON_GOES_ON;
}

static __always_inline bool cpython_read_tail(struct cpython_walk *walk, struct cpython_tail *tail,
					      __u64 string)
{
	if (!cpython_read(walk, walk->copy, walk->layout.text_state + 4, string))
		return false;

	struct cpython_text text = cpython_text_of(&walk->layout, walk->copy);
	__u64 start = string + text.offset;
	__u64 size = text.size < sizeof(tail->words) ? text.size : sizeof(tail->words);

	if (text.is_indirect)
		start = cpython_read_word(walk, start);
	*tail = (struct cpython_tail){ .size = (__u32)text.size, .width = text.width };
	return cpython_read(walk, tail->words, (__u32)size, start + text.size - size);
}

/* Neighbours often share a file, and their frames keep its name alive for the whole walk. */
static __always_inline bool cpython_read_file(struct cpython_walk *walk, __u64 string)
{
	if (!string || string != walk->file_address)
		walk->file_address = cpython_read_tail(walk, &walk->file, string) ? string : 0;
	return walk->file_address;
}

/* Completes the identity in `texts`. Returns whether they are sure to be a code object's. */
static __always_inline bool cpython_read_texts(struct cpython_walk *walk,
					       struct cpython_texts *texts, __u64 code_type)
{
	const struct cpython_layout *layout = &walk->layout;

	if (!cpython_read(walk, walk->copy, cpython_code_bytes(layout), texts->identity.code))
		return false;

	bool is_code = cpython_word(walk->copy, layout->object_type) == code_type;
	__u64 name = cpython_word(walk->copy, layout->code_name);
	__u64 file = cpython_word(walk->copy, layout->code_file);

	if (!cpython_read_tail(walk, &texts->name, name) || !cpython_read_file(walk, file))
		return false;
	texts->file = walk->file;
	texts->identity.texts = cpython_hash_texts(texts);
	return is_code;
}
