/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Putting a sample together, piece by piece, in a per-CPU buffer. Part of sampler.bpf.c.
 *
 * The loops are in global functions, which the verifier checks once and not once for each caller.
 */
#pragma once

#include "x86_64.h"

#define PF_FORKNOEXEC 0x40
/* Farther than this below its base, a stack pointer is taken to be on some other stack. */
#define MAIN_STACK_REACH (1ULL << 30)
#define THREAD_STACK_REACH (16ULL << 20)
#define PROBES 16
#define LINK_BATCH 64
#define MAX_STACK_SWITCHES 4

/* Indexed by CPU, because a per-CPU map cannot hold values this large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
} scratch SEC(".maps");

struct chain {
	__u64 next;
	__u64 switches;
};

static __always_inline struct sample *current_sample(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&scratch, &cpu);
}

/* Where the next bytes go. There is always room for a page. */
static __always_inline void *free_space(struct sample *sample)
{
	__u64 used = sample->data_size;

	barrier_var(used);
	return used > settings.data_capacity ? NULL : sample->data + used;
}

/*
 * One absent page fails a whole read, so this goes a page at a time. `index` is wide because the
 * verifier of Linux 6.1 loses the bounds of a narrow one when it is extended.
 */
__noinline int copy_segment(__u64 index, __u64 sp, __u64 end, bool past_holes)
{
	struct sample *sample = current_sample();
	__u64 start = (sp - ARCH_RED_ZONE) & ~7ULL;

	if (!sample || index >= SAMPLE_SEGMENTS)
		return 0;

	struct sample_segment *segment = &sample->segments[index];

	end &= ~7ULL;
	segment->address = start;
	for (__u32 i = 0; i < (settings.stack_bytes + SAMPLE_BLIND_BYTES) / SAMPLE_PAGE + 2; i++) {
		__u64 at = start + *(volatile __u64 *)&segment->size;
		__u64 stop = (at | (SAMPLE_PAGE - 1)) + 1;
		void *out = free_space(sample);

		if (!out || at >= end)
			break;
		if (stop > end)
			stop = end;

		__u64 size = ((stop - at - 1) & (SAMPLE_PAGE - 1)) + 1;

		if (bpf_probe_read_user(out, size, (void *)at) && stop > sp) {
			if (!past_holes)
				break;
			sample->flags |= SAMPLE_HAS_HOLES;
		}
		segment->size += size;
		sample->data_size += size;
	}
	return 0;
}

__noinline int add_link(struct chain *chain)
{
	struct sample *sample = current_sample();

	if (!sample || !chain)
		return false;

	struct sample_link *link = free_space(sample);
	__u64 fp = chain->next;

	if (!link || !fp || (fp & 7) || sample->links >= settings.max_links ||
	    bpf_probe_read_user(link->words, sizeof(link->words), (void *)fp))
		return false;
	link->address = fp;
	chain->next = link->words[0];
	/* A chain only goes down where it moves to another stack, or where it loops. */
	if (chain->next <= fp && ++chain->switches > MAX_STACK_SWITCHES)
		chain->next = 0;

	for (int i = 0; i < SAMPLE_SEGMENTS; i++) {
		const struct sample_segment *segment = &sample->segments[i];

		if (fp >= segment->address &&
		    fp + sizeof(link->words) <= segment->address + segment->size)
			return true;
	}
	sample->links++;
	sample->data_size += sizeof(*link);
	return true;
}

__noinline int add_link_batch(struct chain *chain)
{
	for (int i = 0; i < LINK_BATCH; i++)
		if (!add_link(chain))
			return false;
	return true;
}

__noinline int follow_frame_pointers(__u64 fp)
{
	struct chain chain = { fp, 0 };

	for (__u32 i = 0; i <= settings.max_links / LINK_BATCH; i++)
		if (!add_link_batch(&chain))
			break;
	return 0;
}

__noinline int capture_signal_stack(__u64 sp, __u64 top, __u64 *interrupted_sp)
{
	if (!interrupted_sp)
		return 0;
	copy_segment(0, sp, top - sp > SAMPLE_BLIND_BYTES ? sp + SAMPLE_BLIND_BYTES : top, true);
	*interrupted_sp = arch_interrupted_sp(top);
	return 0;
}

/* A deep stack is in memory nearly all the way up. The space above some other stack is not. */
__noinline int is_one_stack(__u64 sp, __u64 base)
{
	int absent = 0;
	char byte;

	if (base - sp <= settings.stack_bytes)
		return true;
	for (__u64 i = 1; i < PROBES; i++)
		absent +=
			bpf_probe_read_user(&byte, 1, (void *)(sp + (base - sp) / PROBES * i)) != 0;
	return absent <= 1;
}

static __always_inline __u64 find_stack_base(struct task_struct *task, __u64 sp)
{
	__u64 base = task->mm->start_stack;

	/* The first function pops argc, so the stack pointer can be a little above the base. */
	if (base + ARCH_RED_ZONE - sp < MAIN_STACK_REACH)
		return base;
	/* A main thread's control block is not on its stack, unless another thread forked it. */
	if (task->pid == task->tgid && !(task->flags & PF_FORKNOEXEC))
		return 0;
	base = arch_thread_block(task);
	return base - sp < THREAD_STACK_REACH && is_one_stack(sp, base) ? base : 0;
}

static __always_inline void capture_stack(struct sample *sample, struct task_struct *task)
{
	__u64 sp = sample->registers[ARCH_SP];

	if (sp - task->sas_ss_sp < task->sas_ss_size) {
		capture_signal_stack(sp, task->sas_ss_sp + task->sas_ss_size, &sp);
		sample->stack_base = sp ? find_stack_base(task, sp) : 0;
	}

	__u64 base = sample->stack_base;

	if (base && base <= sp + settings.stack_bytes) {
		copy_segment(1, sp, base, true);
		return;
	}
	if (base) {
		copy_segment(1, sp, sp + settings.stack_bytes, true);
		copy_segment(2, base - SAMPLE_BASE_BYTES, base, true);
	} else if (sp) {
		copy_segment(1, sp, sp + SAMPLE_BLIND_BYTES, false);
	}
	follow_frame_pointers(sample->registers[ARCH_FP]);
}

/* Returns whether there is a stack to go with them. */
static __always_inline bool capture_registers(struct sample *sample, struct task_struct *task,
					      struct bpf_perf_event_data *context)
{
	struct pt_regs regs;

	/* An exiting thread has no memory left, and io_uring's workers never had user registers. */
	if (arch_was_in_user(context))
		regs = context->regs;
	else if (!task->mm ||
		 bpf_probe_read_kernel(&regs, sizeof(regs), (void *)bpf_task_pt_regs(task)) ||
		 !regs.ip || arch_is_in_exec(&regs))
		return false;
	sample->flags |= SAMPLE_HAS_USER;
	arch_copy_registers(sample->registers, &regs);
	if (arch_is_32_bit(&regs)) {
		sample->flags |= SAMPLE_IS_32_BIT;
		return false;
	}
	if (regs.sp - task->sas_ss_sp >= task->sas_ss_size)
		sample->stack_base = find_stack_base(task, regs.sp);
	return true;
}
