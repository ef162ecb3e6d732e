/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Capturing a thread's Ruby frames, while it stands still. Part of capture_vm.h. */
#pragma once

#include "capture.h"
#include "first_seen.h"
#include "ruby_identity.h"
#include "ruby_machine.h"

#define RUBY_BATCH 64
/* Of the C library's vector of each file's thread-local variables. glibc takes two for a file. */
#define RUBY_VECTOR_WORDS 32
#define RUBY_MOST_STACK_WORDS (1ULL << 28)
/* A block that is nested deeper than this is unnamed. */
#define RUBY_MOST_NESTING 32
#define RUBY_WINDOW 1024
#define RUBY_KNOWN_BITS 14
/* An identity is worked out again about every 8 s, since a class may be given a name late. */
#define RUBY_KNOWN_AGE_BITS 33

/* It is one word, so that no CPU sees half of it. */
union ruby_known {
	__u64 word;
	struct {
		__u32 hash;
		__u32 mark; /* more of the hash that gave its slot */
	};
};

static __u64 ruby_known[1 << RUBY_KNOWN_BITS];

struct ruby_walk {
	struct ruby_function function;
	struct ruby_context context;
	struct ruby_env env;
	__u64 thread_local_words;
	__u64 next;   /* the address of a control frame */
	__u64 end;    /* of those */
	__u64 method; /* that `function` was read from */
	__u32 count;
	__u32 urgency;
	bool is_in_eval; /* so its method does not keep its code alive */
	__u64 window_start, window_size;
	__u64 vector[RUBY_VECTOR_WORDS];
	__u8 window[RUBY_WINDOW + sizeof(struct ruby_control_frame)];
};

_Static_assert(sizeof(struct ruby_walk) <= CAPTURE_WORKSPACE_BYTES, "a walk fits the workspace");
_Static_assert(sizeof(struct ruby_frame) <= SAMPLE_VM_FRAME_BYTES, "the frames fit the sample");
_Static_assert(RUBY_MOST_THREAD_LOCALS <= SAMPLE_PAGE, "the variables fit the free space");

static __always_inline bool ruby_read(struct ruby_function *function, void *out, __u32 size,
				      __u64 address)
{
	return !read_target(out, size, (void *)address);
}

/*
 * From 3.3 no symbol leads to a thread's context, so it is known by its shape. These three return
 * whether they have found it. This one looks at a word of the free space.
 */
__noinline int ruby_try_variable(struct ruby_walk *walk, __u64 index)
{
	struct sample *sample = current_sample();
	const __u64 *variables = sample ? free_space(sample) : NULL;

	if (!variables || !walk || index >= RUBY_MOST_THREAD_LOCALS / WORD_SIZE)
		return false;

	struct ruby_context *context = &walk->context;
	__u64 address = variables[index], *back = &walk->next;

	return address >= SAMPLE_PAGE && !(address % WORD_SIZE) &&
	       !read_target(context, sizeof(*context), (void *)address) &&
	       context->stack_words < RUBY_MOST_STACK_WORDS &&
	       context->frame - context->stack < context->stack_words * WORD_SIZE &&
	       !read_target(back, sizeof(*back),
			    (void *)context->thread + walk->function.layout.thread_context) &&
	       *back == address;
}

__noinline int ruby_try_variables(struct ruby_walk *walk, __u64 first)
{
	for (int i = 0; walk && i < RUBY_BATCH && first + i < walk->thread_local_words; i++)
		if (ruby_try_variable(walk, first + i))
			return true;
	return false;
}

__noinline int ruby_try_file(struct ruby_walk *walk, __u64 index)
{
	struct sample *sample = current_sample();
	void *variables = sample ? free_space(sample) : NULL;

	if (!variables || !walk || index >= RUBY_VECTOR_WORDS)
		return false;

	__u64 address = walk->vector[index], size = walk->thread_local_words * WORD_SIZE;

	if ((__s64)address < SAMPLE_PAGE || size > RUBY_MOST_THREAD_LOCALS ||
	    read_target(variables, size, (void *)address))
		return false;
	for (int i = 0; i < RUBY_MOST_THREAD_LOCALS / WORD_SIZE; i += RUBY_BATCH)
		if (ruby_try_variables(walk, i))
			return true;
	return false;
}

/* The vector also has the variables of a library that dlopen() has loaded. */
__noinline int ruby_find_context(struct ruby_walk *walk, __u64 thread_pointer)
{
	if (!walk)
		return false;

	__u64 *vector = walk->vector;

	read_target(vector, WORD_SIZE, (void *)thread_pointer + RUBY_GLIBC_VECTOR);
	if (RUBY_MUSL_VECTOR != RUBY_GLIBC_VECTOR && !*vector)
		read_target(vector, WORD_SIZE, (void *)thread_pointer + RUBY_MUSL_VECTOR);

	__u64 address = *vector, rest = SAMPLE_PAGE - address % SAMPLE_PAGE;

	/* musl's is no longer than it need be, and may end its mapping. */
	if (read_target(vector, sizeof(walk->vector), (void *)address) &&
	    (rest >= sizeof(walk->vector) || read_target(vector, rest, (void *)address)))
		return false;
	for (int i = 1; i < RUBY_VECTOR_WORDS; i++)
		if (ruby_try_file(walk, i))
			return true;
	return false;
}

static __always_inline bool ruby_read_env(struct ruby_walk *walk, __u64 pointer)
{
	return !read_target(&walk->env, sizeof(walk->env),
			    (void *)(pointer & ~3ULL) - __builtin_offsetof(struct ruby_env, flags));
}

enum ruby_search {
	RUBY_GOES_ON,
	RUBY_HAS_ENDED,
	RUBY_HAS_FAILED
};

/* A block's method is in the environment that the block was made in, or in one outside that. */
__noinline int ruby_search_env(struct ruby_walk *walk)
{
	if (!walk || !(walk->env.flags & 1))
		return RUBY_HAS_FAILED;

	const struct ruby_env *env = &walk->env;

	/* A block is often called by its own method, and a method by itself. */
	if (!walk->method || env->method != walk->method)
		walk->method = ruby_read_method(&walk->function, env->method);

	__u32 kind = env->flags & RUBY_ENV_KIND_MASK;
	bool is_local = env->flags & RUBY_ENV_IS_LOCAL;
	bool is_unread = !is_local && env->method && !walk->function.object.flags;

	walk->is_in_eval |= kind == RUBY_ENV_EVAL;
	if (!walk->method && (kind == RUBY_ENV_METHOD || is_unread))
		return RUBY_HAS_FAILED;
	if (walk->method || is_local)
		return RUBY_HAS_ENDED;
	return ruby_read_env(walk, env->outer) ? RUBY_GOES_ON : RUBY_HAS_FAILED;
}

static __always_inline bool ruby_find_method(struct ruby_walk *walk)
{
	int outcome = RUBY_GOES_ON;

	walk->is_in_eval = false;
	for (int i = 0; i < RUBY_MOST_NESTING && outcome == RUBY_GOES_ON; i++)
		outcome = ruby_search_env(walk);
	return outcome == RUBY_HAS_ENDED;
}

/* Compaction can swap two iseqs of one method, but it moves no body. */
static __always_inline __u64 ruby_find_part(struct ruby_function *function, __u64 iseq)
{
	if (!iseq || iseq == function->definition.code)
		return 0;
	return ruby_read_object(function, iseq) ? function->object.iseq.body : iseq;
}

/* A method keeps its code alive, so those two settle an identity without its text. */
static __always_inline __u64 ruby_find_identity(struct ruby_walk *walk, const struct sample *sample,
						__u64 iseq)
{
	struct ruby_function *function = &walk->function;
	__u64 key = hash_mix(hash_mix(ruby_find_part(function, iseq),
				      function->definition.serial << 32 | sample->pid),
			     function->owner + (sample->time >> RUBY_KNOWN_AGE_BITS));
	__u64 *slot = &ruby_known[key >> (64 - RUBY_KNOWN_BITS)];
	union ruby_known known = { .word = *(volatile __u64 *)slot };
	bool lasts = walk->method && !walk->is_in_eval;

	if (lasts && known.mark == (__u32)key)
		return ruby_identity_of(function, known.hash);

	__u64 identity = ruby_identify(function, iseq);

	if (identity && lasts)
		*slot = (union ruby_known){ .hash = (__u32)identity, .mark = (__u32)key }.word;
	/* All the processes of a build share the reader's functions. */
	if (identity && is_first_seen(0, identity))
		walk->urgency |= lasts ? READ_SOON : READ_AT_ONCE;
	return identity;
}

static __always_inline const struct ruby_control_frame *ruby_next_frame(struct ruby_walk *walk)
{
	__u64 address = walk->next, size = walk->end - address;

	if (address - walk->window_start >= walk->window_size) {
		size = size < sizeof(walk->window) ? size : sizeof(walk->window);
		if (read_target(walk->window, size, (void *)address))
			return NULL;
		walk->window_start = address;
		walk->window_size = RUBY_WINDOW;
	}
	walk->next += walk->function.layout.frame_size;
	return (void *)walk->window + ((address - walk->window_start) & (RUBY_WINDOW - WORD_SIZE));
}

/* The frame that loads an extension has no instructions, and a block in C has its native frame. */
static __always_inline bool ruby_is_hidden(const struct ruby_control_frame *control, __u32 kind)
{
	return kind == RUBY_ENV_DUMMY || kind == RUBY_ENV_C_BLOCK ||
	       (kind == RUBY_ENV_TOP && !control->pc);
}

/* Before 3.4, a frame can become the innermost a few instructions before it is filled in. */
static __always_inline bool ruby_is_unfinished(const struct ruby_walk *walk,
					       const struct ruby_frame *frame, __u32 kind)
{
	const struct ruby_definition *definition = &walk->function.definition;

	return !frame->identity || (kind == RUBY_ENV_METHOD && definition->code != frame->iseq);
}

/* These two return whether there is more to walk. */
__noinline int ruby_add_frame(struct ruby_walk *walk)
{
	struct sample *sample = current_sample();
	struct ruby_frame *frame = sample ? free_space(sample) : NULL;

	if (!frame || !walk || walk->count++ >= settings.max_links + SAMPLE_VM_SPARE_FRAMES)
		return false;
	if (walk->next >= walk->end) {
		*frame = (struct ruby_frame){ .flags = RUBY_FRAME_END };
		sample->data_size += sizeof(*frame);
		return false;
	}

	const struct ruby_control_frame *control = ruby_next_frame(walk);

	if (!control)
		return false;
	ruby_read_env(walk, control->env);

	__u32 kind = walk->env.flags & RUBY_ENV_KIND_MASK;

	if (ruby_is_hidden(control, kind))
		return true;
	*frame = (struct ruby_frame){
		.iseq = kind == RUBY_ENV_C_METHOD ? 0 : control->iseq,
		.pc = (__u32)control->pc,
		.flags = (kind == RUBY_ENV_C_METHOD) * RUBY_FRAME_IS_C |
			 !!(walk->env.flags & RUBY_ENV_FINISHES) * RUBY_FRAME_ENTERS |
			 !!(walk->env.flags & RUBY_ENV_IS_METHOD) * RUBY_FRAME_IS_METHOD,
	};
	if (ruby_find_method(walk))
		frame->identity = ruby_find_identity(walk, sample, frame->iseq);
	frame->method = walk->method;
	if (walk->count > 1 || !ruby_is_unfinished(walk, frame, kind))
		sample->data_size += sizeof(*frame);
	return true;
}

__noinline int ruby_add_frames(struct ruby_walk *walk)
{
	for (int i = 0; i < RUBY_BATCH; i++)
		if (!ruby_add_frame(walk))
			return false;
	return true;
}

/* Many waits for the GVL are over before the reader could look. */
__noinline int ruby_note_queued(__u64 node)
{
	struct sample *sample = current_sample();
	__u64 next = 0, back = 0;

	read_target(&next, sizeof(next), (void *)node);
	read_target(&back, sizeof(back), (void *)next + WORD_SIZE);
	if (sample && next != node && back == node)
		add_section(sample, RUBY_QUEUED, 0);
	return 0;
}

static __always_inline int capture_ruby(const struct capture *capture, const struct vm_capture *vm)
{
	const struct ruby_capture *process = (const void *)vm->layout;
	struct sample *sample = current_sample();
	struct ruby_walk *walk = current_workspace();

	if (!sample || !walk)
		return READ_LATER;
	walk->function.layout = process->layout;
	walk->thread_local_words = process->thread_local_words;
	if (!ruby_find_context(walk, capture->thread_pointer))
		return READ_LATER;
	add_section(sample, RUBY_THREAD, walk->context.thread);
	if (process->queue_node && sample->kind != SAMPLE_ON_CPU)
		ruby_note_queued(walk->context.thread + process->queue_node);

	struct sample_section *section = add_section(sample, RUBY_FRAMES, walk->context.tag);
	__u32 start = sample->data_size;

	if (!section)
		return READ_LATER;
	walk->next = walk->context.frame;
	walk->end = walk->context.stack + walk->context.stack_words * WORD_SIZE;
	walk->method = walk->window_size = walk->count = walk->urgency = 0;
	for (__u32 i = 0; i <= (settings.max_links + SAMPLE_VM_SPARE_FRAMES) / RUBY_BATCH; i++)
		if (!ruby_add_frames(walk))
			break;
	section->size = sample->data_size - start;
	return (int)walk->urgency;
}
