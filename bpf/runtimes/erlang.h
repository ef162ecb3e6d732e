/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Capturing the stack of the Erlang process that a thread is running. Part of capture_vm.h. */
#pragma once

#include "erlang_modules.h"

/* The words that a frame is allowed on average. */
#define ERLANG_FRAME_WORDS 16
#define ERLANG_SPECIFIC_CHUNKS 2
#define ERLANG_NATIVE_CHUNKS 4
/* Only a call of a shared routine leaves an unaligned return address, this near the top. */
#define ERLANG_UNALIGNED_REACH 40
/* In the record of a NIF that has been rescheduled, from where it resumes to its function. */
#define ERLANG_RESCHEDULED_FUNCTION 56
#define ERLANG_NAME_BYTES 24

__noinline int erlang_try_scheduler(struct erlang_walk *walk, __u64 address, __u64 thread_pointer)
{
	if (!walk || address % ARCH_CACHE_LINE)
		return false;

	struct erlang_scheduler *scheduler = &walk->scheduler;

	return !read_target(scheduler, sizeof(*scheduler), (void *)address) &&
	       thread_pointer - scheduler->thread <= ARCH_PTHREAD_REACH && scheduler->registers &&
	       !(scheduler->registers % ARCH_CACHE_LINE) && scheduler->kind <= 2;
}

/* No symbol gives the key, so this looks for the thread-specific value that names the thread. */
__noinline int erlang_find_scheduler(struct erlang_walk *walk, __u64 values, __u64 thread_pointer)
{
	if (!walk || read_target(walk->chunk, sizeof(walk->chunk), (void *)values))
		return false;
	for (int i = 0; i < ERLANG_CHUNK_WORDS; i++)
		if (walk->chunk[i] && erlang_try_scheduler(walk, walk->chunk[i], thread_pointer))
			return true;
	return false;
}

/* A run from the lower of two tops that lie near each other will do for both. */
__noinline int erlang_add_top(struct erlang_walk *walk, __u64 top)
{
	if (!walk || top % 8 || top < walk->stack.heap_end || top > walk->stack.bottom)
		return false;
	for (int i = 0; i < ERLANG_RUNS; i++) {
		__u64 known = walk->tops[i];

		if (!known || known - top <= ERLANG_NEAR_TOPS) {
			walk->tops[i] = top;
			return true;
		}
		if (top - known <= ERLANG_NEAR_TOPS)
			return true;
	}
	return false;
}

__noinline int erlang_try_native_word(struct erlang_walk *walk, __u64 address, __u64 value)
{
	if (!walk)
		return 0;
	erlang_add_top(walk, value);
	if (!(value % 4) || address + 8 == walk->stack.native_base)
		erlang_note_module(walk, value);
	return 0;
}

/*
 * A brief call of C leaves the stack's top in a register, which C may have saved in one of its
 * outer frames. Only unwinding can tell where, so every likely word is tried.
 */
__noinline int erlang_scan_native(struct erlang_walk *walk, __u64 start, __u64 sp)
{
	if (!walk || start + ERLANG_CHUNK_BYTES <= sp ||
	    read_target(walk->chunk, sizeof(walk->chunk), (void *)start))
		return false;
	for (int i = ERLANG_CHUNK_WORDS - 1; i >= 0 && start + i * 8ULL >= sp; i--)
		erlang_try_native_word(walk, start + i * 8ULL, walk->chunk[i]);
	return true;
}

/* A NIF that has been rescheduled resumes in a record, whose size differs by a word at most. */
__noinline int erlang_find_nif(struct erlang_walk *walk, __u64 entry)
{
	if (!walk)
		return 0;
	if (!erlang_range_has(&walk->code, entry) || !erlang_note_module(walk, entry)) {
		read_target(walk->chunk, 2 * 8, (void *)(entry + ERLANG_RESCHEDULED_FUNCTION));
		/* The count of its arguments follows its function. */
		entry = (__u32)walk->chunk[1] <= 255 ? walk->chunk[0] : walk->chunk[1];
	}
	walk->stack.nif = erlang_note_module(walk, entry) ? entry : 0;
	return 0;
}

/* Finds what the process is in, where that is not on its stack. */
__noinline int erlang_find_callee(struct erlang_walk *walk)
{
	__u64 address;

	if (!walk)
		return 0;
	if (walk->stack.is_dirty) {
		erlang_read_word(&address, walk->scheduler.process + walk->layout.resume_address);
		if (erlang_note_module(walk, address))
			walk->stack.resume_address = address;
		else
			erlang_find_nif(walk, address);
	} else if (walk->scheduler.nif_environment) {
		erlang_read_word(&address, walk->scheduler.process + walk->layout.current_function);
		erlang_find_nif(walk, address + ERLANG_NAME_BYTES);
	}
	return 0;
}

__noinline int erlang_is_near_top(struct erlang_walk *walk, __u64 address)
{
	for (int i = 0; walk && i < ERLANG_RUNS; i++)
		if (address - walk->tops[i] < ERLANG_UNALIGNED_REACH)
			return true;
	return false;
}

/* The value lies among the code. Returns whether there was room. */
__noinline int erlang_add_word(struct erlang_walk *walk, __u64 at, __u64 value)
{
	struct sample *sample = current_sample();
	struct erlang_word *word = sample ? free_space(sample) : NULL;

	if (!word || !walk)
		return false;

	bool is_frame_pointer = value - at <= ERLANG_LARGEST_FRAME && value < walk->stack.bottom;

	/* A term has a tag in its low bits. */
	if (at < walk->at || at >= walk->stack.bottom || is_frame_pointer ||
	    (value % 4 && !erlang_is_near_top(walk, at)))
		return true;
	*word = (struct erlang_word){ at, value };
	sample->data_size += sizeof(*word);
	walk->run_words++;
	walk->last_found = at;
	erlang_note_module(walk, value);
	return true;
}

/* Returns whether the run goes on. A return is slow on some CPUs, so few words get a call. */
__noinline int erlang_scan_chunk(struct erlang_walk *walk)
{
	if (!walk || walk->at >= walk->stack.bottom ||
	    walk->run_words >= settings.max_links + SAMPLE_VM_SPARE_FRAMES ||
	    walk->at - walk->last_found > ERLANG_LARGEST_FRAME)
		return false;

	/* The page after the stack may be absent. */
	__u64 start = walk->at & -ERLANG_CHUNK_BYTES;

	if (read_target(walk->chunk, sizeof(walk->chunk), (void *)start))
		return false;
	for (__u64 i = 0; i < ERLANG_CHUNK_WORDS; i++)
		if (erlang_range_has(&walk->code, walk->chunk[i]) &&
		    !erlang_add_word(walk, start + i * 8, walk->chunk[i]))
			return false;
	walk->at = start + ERLANG_CHUNK_BYTES;
	return true;
}

/* Moves on to the next of the possible tops, if there is one. No word is scanned twice. */
__noinline int erlang_begin_run(struct erlang_walk *walk)
{
	__u64 start = ~0ULL;

	if (!walk)
		return false;
	for (int i = 0; i < ERLANG_RUNS; i++)
		if (walk->tops[i] > walk->run_start && walk->tops[i] < start)
			start = walk->tops[i];
	if (start == ~0ULL)
		return false;
	walk->run_start = start;
	walk->run_words = 0;
	walk->at = walk->last_found = walk->at < start ? start : walk->at;
	return true;
}

__noinline int erlang_scan_run(struct erlang_walk *walk, __u64 number)
{
	const __u32 words = (settings.max_links + SAMPLE_VM_SPARE_FRAMES) * ERLANG_FRAME_WORDS;

	if (!walk || number >= ERLANG_RUNS || !erlang_begin_run(walk))
		return 0;
	for (__u32 i = 0; i < words / ERLANG_CHUNK_WORDS; i++)
		if (!erlang_scan_chunk(walk))
			break;
	walk->stack.runs[number] = (struct erlang_range){ walk->run_start, walk->at };
	return 0;
}

/* Fails if the thread is no scheduler. A module's code needs none, since it has the process. */
__noinline int erlang_find_process(struct erlang_walk *walk, __u64 thread_pointer)
{
	struct sample *sample = current_sample();
	__u64 values = thread_pointer + ERLANG_SPECIFIC_VALUES;

	if (!sample || !walk)
		return false;
	if (erlang_note_module(walk, sample->registers[REG_PC])) {
		walk->scheduler.process = sample->registers[ERLANG_REG_PROCESS];
		return true;
	}
	for (__u64 i = 0; i < ERLANG_SPECIFIC_CHUNKS; i++)
		if (erlang_find_scheduler(walk, values + i * ERLANG_CHUNK_BYTES, thread_pointer))
			return true;
	return false;
}

__noinline int erlang_read_process(struct erlang_walk *walk)
{
	if (!walk)
		return false;

	struct erlang_stack *stack = &walk->stack;
	__u64 process = walk->scheduler.process;

	stack->is_dirty = walk->scheduler.kind;
	stack->native_base = stack->is_dirty ? 0 : walk->scheduler.registers;
	if (!process || !erlang_read_word(&stack->heap_end, process + walk->layout.stack_top - 8) ||
	    !erlang_read_word(&stack->top, process + walk->layout.stack_top) ||
	    !erlang_read_word(&stack->bottom, process + walk->layout.stack_bottom))
		return false;
	/* A collection moves the top first, and the other two once it has freed the old heap. */
	if (stack->heap_end > stack->top)
		stack->heap_end = stack->top;
	if (stack->bottom < stack->top)
		stack->bottom = stack->top + THREAD_STACK_REACH;
	return true;
}

__noinline int erlang_find_tops(struct erlang_walk *walk)
{
	struct sample *sample = current_sample();

	if (!sample || !walk)
		return 0;

	const __u64 *registers = sample->registers, base = walk->stack.native_base;

	erlang_note_module(walk, registers[ARCH_RETURN_COLUMN]);
	if (walk->stack.is_dirty)
		return erlang_add_top(walk, walk->stack.top);
	/* In a module, or on the process's stack, this is the top. */
	if (erlang_add_top(walk, registers[ERLANG_REG_STACK]) &&
	    (!base || base - registers[REG_SP] > THREAD_STACK_REACH))
		return 0;
	erlang_add_top(walk, walk->stack.top);
	if (ERLANG_REG_SAVED_STACK != ERLANG_REG_STACK)
		erlang_add_top(walk, registers[ERLANG_REG_SAVED_STACK]);
	for (__u64 i = 1; base && i <= ERLANG_NATIVE_CHUNKS; i++)
		if (!erlang_scan_native(walk, base - i * ERLANG_CHUNK_BYTES, registers[REG_SP]))
			break;
	return 0;
}

__noinline int erlang_add_stack(struct erlang_walk *walk)
{
	struct sample *sample = current_sample();
	struct sample_section *section = sample ? add_section(sample, ERLANG_STACK, 0) : NULL;

	if (!section || !walk)
		return 0;

	struct erlang_load *loads = (void *)(section->bytes + sizeof(walk->stack));
	__u64 count = 0;

	*(struct erlang_stack *)section->bytes = walk->stack;
	for (; count < ERLANG_LOADS && count < walk->load_count; count++)
		loads[count] = walk->loads[count];
	extend_section(sample, section, sizeof(walk->stack) + count * sizeof(*loads));
	return 0;
}

static __always_inline int capture_erlang(const struct capture *capture,
					  const struct vm_capture *vm)
{
	struct sample *sample = current_sample();
	struct erlang_walk *walk = current_workspace();

	if (!sample || !walk)
		return READ_LATER;
	__builtin_memset(walk, 0, __builtin_offsetof(struct erlang_walk, loads));
	__builtin_memcpy(&walk->layout, vm->layout, sizeof(walk->layout));
	if (!erlang_read_table(walk, vm->bias) ||
	    !erlang_find_process(walk, capture->thread_pointer))
		return READ_LATER;

	struct sample_section *words =
		erlang_read_process(walk) ? add_section(sample, ERLANG_WORDS, 0) : NULL;

	if (words) {
		erlang_find_callee(walk);
		erlang_find_tops(walk);
		walk->words_start = sample->data_size;
		for (__u64 i = 0; i < ERLANG_RUNS; i++)
			erlang_scan_run(walk, i);
		words->size = sample->data_size - walk->words_start;
	}
	erlang_add_stack(walk);
	return (int)walk->urgency;
}
