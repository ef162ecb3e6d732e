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

/* A file that is written anew may get the old one's number, but hardly its size too. */
static __always_inline __u64 program_of(const struct mm_struct *memory)
{
	const struct inode *file = memory->exe_file->f_inode;

	return (file->i_ino * 0x9e3779b97f4a7c15 + file->i_size) * 0x9e3779b97f4a7c15 +
	       file->i_sb->s_dev;
}

static __always_inline void task_begin_sample(struct task_struct *task, __u32 pid, __u64 time,
					      struct sample *sample)
{
	__builtin_memset(sample, 0, sizeof(*sample));
	sample->weight = 1;
	sample->time = time;
	sample->flags = task->flags & PF_EXITING ? SAMPLE_IS_EXITING : 0;
	sample->program = program_of(task->mm);
	sample->program_start = task->mm->start_code;
	sample->pid = pid;
	sample->tid = task_thread_id(task, pid);
	__builtin_memcpy(sample->process_name, task->group_leader->comm,
			 sizeof(sample->process_name));
	__builtin_memcpy(sample->thread_name, task->comm, sizeof(sample->thread_name));
}

/* These two return whether there is a user stack to go with the registers. */

static __always_inline bool task_add_sampled_registers(struct bpf_perf_event_data *context,
						       struct sample *sample)
{
	sample->flags |= arch_copy_sampled_registers(sample->registers, context);
	return !(sample->flags & SAMPLE_IS_32_BIT);
}

static __always_inline bool task_add_saved_registers(struct task_struct *task,
						     struct sample *sample)
{
	/* An exiting thread has no memory left. */
	__u32 flags = task->mm ? arch_copy_saved_registers(sample->registers, task) : 0;

	sample->flags |= flags;
	return flags == SAMPLE_HAS_USER;
}

static __always_inline struct thread_stacks task_stacks(struct task_struct *task)
{
	return (struct thread_stacks){
		.main_base = task->mm->start_stack,
		.mappings_top = task->mm->mmap_base,
		.thread_pointer = arch_thread_pointer(task),
		.signal_start = task->sas_ss_sp,
		.signal_size = task->sas_ss_size,
		/* That of a main thread is elsewhere, unless another thread forked it. */
		.has_block_on_stack = task->pid != task->tgid || task->flags & PF_FORKNOEXEC,
	};
}
