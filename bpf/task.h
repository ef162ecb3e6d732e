/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a sample takes from the kernel's record of a thread. Part of sampler.bpf.c. */
#pragma once

#include "arch.h"
#include "scope.h"

#define PF_FORKNOEXEC 0x40

static __always_inline __u32 task_thread_id(struct task_struct *task, __u32 pid)
{
	if (task->pid == task->tgid)
		return pid;
	return settings.pid_namespace ? thread_id(task) : task->pid;
}

static __always_inline void task_begin_sample(struct task_struct *task, __u32 pid, __u64 time,
					      struct sample *sample)
{
	__builtin_memset(sample, 0, sizeof(*sample));
	sample->weight = 1;
	sample->time = time;
	sample->flags = task->flags & PF_EXITING ? SAMPLE_IS_EXITING : 0;
	sample->pid = pid;
	sample->tid = task_thread_id(task, pid);
	__builtin_memcpy(sample->process_name, task->group_leader->comm,
			 sizeof(sample->process_name));
	__builtin_memcpy(sample->thread_name, task->comm, sizeof(sample->thread_name));
}

/* These two return whether there is a user stack to go with the registers. */

static __always_inline bool task_add_registers(const struct pt_regs *regs, struct sample *sample)
{
	sample->flags |= SAMPLE_HAS_USER | (arch_is_32_bit(regs) ? SAMPLE_IS_32_BIT : 0);
	arch_copy_registers(sample->registers, regs);
	return !arch_is_32_bit(regs);
}

/* Inlined, its locals would count against the stack limit of every other call. */
static __noinline bool task_add_saved_registers(struct task_struct *task, struct sample *sample)
{
	struct pt_regs regs;

	/* An exiting thread has no memory left, and io_uring's workers never had user registers. */
	return task->mm &&
	       !bpf_probe_read_kernel(&regs, sizeof(regs), (void *)bpf_task_pt_regs(task)) &&
	       arch_pc(&regs) && !arch_is_in_exec(&regs) && task_add_registers(&regs, sample);
}

static __always_inline struct thread_stacks task_stacks(struct task_struct *task)
{
	return (struct thread_stacks){
		.main_base = task->mm->start_stack,
		.thread_pointer = arch_thread_pointer(task),
		.signal_start = task->sas_ss_sp,
		.signal_size = task->sas_ss_size,
		/* That of a main thread is elsewhere, unless another thread forked it. */
		.has_block_on_stack = task->pid != task->tgid || task->flags & PF_FORKNOEXEC,
	};
}
