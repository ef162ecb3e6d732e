/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Capturing a thread's Python frames, while it stands still. Part of capture_vm.h. */
#pragma once

#include "capture.h"
#include "cpython_await.h"

#define CPYTHON_BATCH 64
/* A thread whose state is beyond this many others goes without Python frames. */
#define CPYTHON_MOST_THREADS 4096
#define CPYTHON_GUESSES 1024
#define CPYTHON_KNOWN_BITS 14

/* The thread state that a thread had last, which saves a search. */
struct cpython_guess {
	__u64 thread;
	__u32 tid;
};

static struct cpython_guess cpython_guesses[CPYTHON_GUESSES];

/* A function that the reader has been told of. It is one word, so that no CPU sees half of it. */
union cpython_known {
	__u64 word;
	struct {
		__u32 texts;
		__u32 mark; /* more of the hash that gave its slot */
	};
};

static __u64 cpython_known[1 << CPYTHON_KNOWN_BITS];

struct cpython_job {
	struct cpython_walk walk;
	struct cpython_chain chain;
	struct cpython_capture process;
	__u32 start; /* these three are offsets of steps, in the sample's data */
	__u32 next;
	__u32 end;
	struct cpython_identity named; /* the last, since neighbours are often one function */
	bool needs_reader;
	bool has_root;
};

_Static_assert(sizeof(struct cpython_job) <= CAPTURE_WORKSPACE_BYTES, "a job fits the workspace");

static __always_inline bool cpython_read(struct cpython_walk *walk, void *out, __u32 size,
					 __u64 address)
{
	return !read_target(out, size, (void *)address);
}

/* These two return whether there is more to do. */

__noinline int cpython_take_step(struct cpython_job *job)
{
	struct sample *sample = current_sample();
	struct cpython_step *out = sample ? free_space(sample) : NULL;

	if (!out || !job)
		return false;

	enum cpython_outcome outcome = cpython_walk_on(&job->walk, out);

	sample->data_size = job->start + job->walk.count * sizeof(*out);
	job->has_root = outcome == CPYTHON_HAS_ENDED;
	return outcome == CPYTHON_GOES_ON &&
	       job->walk.count < settings.max_links + SAMPLE_VM_SPARE_FRAMES;
}

__noinline int cpython_take_steps(struct cpython_job *job)
{
	for (int i = 0; i < CPYTHON_BATCH; i++)
		if (!cpython_take_step(job))
			return false;
	return true;
}

/* So do these. */

__noinline int cpython_follow_chain(struct cpython_job *job)
{
	struct sample *sample = current_sample();
	struct cpython_step *out = sample ? free_space(sample) : NULL;

	if (!out || !job)
		return false;

	enum cpython_outcome outcome = cpython_chain_on(&job->chain, &job->walk, out);

	sample->data_size = job->start + job->walk.count * sizeof(*out);
	return outcome == CPYTHON_GOES_ON &&
	       job->walk.count < settings.max_links + SAMPLE_VM_SPARE_FRAMES;
}

__noinline int cpython_follow_chain_further(struct cpython_job *job)
{
	for (int i = 0; i < CPYTHON_BATCH; i++)
		if (!cpython_follow_chain(job))
			return false;
	return true;
}

/* Gives the identity its texts, and sends them unless they are `known`. */
__noinline int cpython_check_texts(struct cpython_job *job, struct cpython_identity *identity,
				   __u32 known)
{
	struct sample *sample = current_sample();
	struct cpython_texts *texts = sample ? free_space(sample) : NULL;

	if (!job || !identity)
		return 0;
	if (!texts) {
		job->needs_reader = true;
		return 0;
	}
	texts->identity = *identity;

	bool is_sure = cpython_read_texts(&job->walk, texts, job->process.code_type);

	identity->texts = texts->identity.texts;
	if (known && identity->texts == known)
		return 0;
	if (is_sure)
		sample->data_size += sizeof(*texts);
	job->needs_reader |= !is_sure || job->process.reads_lines ||
			     texts->name.size > sizeof(texts->name.words) ||
			     texts->file.size > sizeof(texts->file.words);
	return 0;
}

/* These two also return whether there is more to do. */

__noinline int cpython_name_step(struct cpython_job *job)
{
	struct sample *sample = current_sample();

	if (!sample || !job)
		return false;

	__u64 offset = job->next;

	barrier_var(offset);
	if (offset >= job->end || offset > settings.data_capacity)
		return false;

	struct cpython_step *step = (void *)(sample->data + offset);
	struct cpython_identity *identity = &step->identity;

	job->next += sizeof(*step);
	if (step->kind != CPYTHON_CALL)
		return true;
	if (identity->code == job->named.code) {
		*identity = job->named;
		return true;
	}

	__u64 hash = hash_mix(identity->code, (__u64)identity->fields << 32 | sample->pid);
	__u64 *slot = &cpython_known[hash >> (64 - CPYTHON_KNOWN_BITS)];
	union cpython_known known = { .word = *(volatile __u64 *)slot };

	if (known.mark != (__u32)hash)
		known = (union cpython_known){ .mark = hash };
	/* Before 3.12, only its texts tell a code object from the next one at its address. */
	if (!known.texts || job->process.layout.minor < 12)
		cpython_check_texts(job, identity, known.texts);
	else
		identity->texts = known.texts;
	known.texts = identity->texts;
	job->named = *identity;
	*slot = known.word;
	return true;
}

__noinline int cpython_name_steps(struct cpython_job *job)
{
	for (int i = 0; i < CPYTHON_BATCH; i++)
		if (!cpython_name_step(job))
			return false;
	return true;
}

/* A task's awaiters must be in the sample, since the next task will have its address. */
static __always_inline void cpython_add_chain(struct cpython_job *job)
{
	if (!job->process.asyncio.task_coroutine || !job->has_root || !job->walk.has_calls)
		return;
	cpython_chain_init(&job->chain, &job->process);
	cpython_chain_begin_running(&job->chain, &job->walk);
	for (int i = 0; i < CPYTHON_CHAIN_TURNS / CPYTHON_BATCH; i++)
		if (!cpython_follow_chain_further(job))
			break;
}

__noinline int cpython_add_steps(struct cpython_job *job, __u64 thread_block)
{
	/* A _PyCFrame takes a turn too, but goes with two steps. */
	const __u32 turns =
		2 * (settings.max_links + SAMPLE_VM_SPARE_FRAMES) + CPYTHON_MOST_THREADS;
	struct sample *sample = current_sample();
	struct sample_section *section = sample ? add_section(sample, CPYTHON_STEPS, 0) : NULL;

	if (!section || !job)
		return false;

	struct cpython_guess *guess = &cpython_guesses[sample->tid % CPYTHON_GUESSES];

	cpython_walk_begin(&job->walk, &job->process, thread_block,
			   guess->tid == sample->tid ? guess->thread : 0);
	job->start = sample->data_size;
	for (__u32 i = 0; i <= turns / CPYTHON_BATCH; i++)
		if (!cpython_take_steps(job))
			break;
	if (settings.with_tasks)
		cpython_add_chain(job);
	job->end = sample->data_size;
	section->size = job->end - job->start;
	if (job->walk.has_calls)
		*guess = (struct cpython_guess){ .thread = job->walk.own_thread,
						 .tid = sample->tid };
	return job->walk.has_calls;
}

__noinline int cpython_add_texts(struct cpython_job *job)
{
	const __u32 steps = settings.max_links + SAMPLE_VM_SPARE_FRAMES;
	struct sample *sample = current_sample();
	struct sample_section *section = sample ? add_section(sample, CPYTHON_TEXTS, 0) : NULL;

	if (!section || !job)
		return 0;
	job->next = job->start;
	job->named.code = 0;
	for (__u32 i = 0; i <= steps / CPYTHON_BATCH; i++)
		if (!cpython_name_steps(job))
			break;
	section->size = sample->data_size - job->end - sizeof(*section);
	return 0;
}

static __always_inline int capture_cpython(const struct capture *capture,
					   const struct vm_capture *vm)
{
	struct cpython_job *job = current_workspace();

	if (!job)
		return READ_LATER;
	job->process = *(const struct cpython_capture *)vm->layout;
	job->process.runtime += vm->bias;
	job->process.code_type += vm->bias;
	job->needs_reader = job->has_root = false;
	if (cpython_add_steps(job, arch_thread_block(capture->thread_pointer)))
		cpython_add_texts(job);
	return job->needs_reader ? READ_AT_ONCE : READ_LATER;
}
