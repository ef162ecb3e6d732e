/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers of x86-64, as the kernel keeps them. Part of task.h. */
#pragma once

#define COMPAT_CODE_SEGMENT 0x23
#define SYSCALL_EXECVE 59
#define SYSCALL_EXECVEAT 322

static __always_inline bool arch_was_in_user(struct bpf_perf_event_data *context)
{
	return context->regs.cs & 3;
}

static __always_inline __u32 copy_registers(__u64 *out, const struct pt_regs *regs)
{
	const __u64 values[REGISTER_COUNT] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	__builtin_memcpy(out, values, sizeof(values));
	return SAMPLE_HAS_USER | ((__u16)regs->cs == COMPAT_CODE_SEGMENT ? SAMPLE_IS_32_BIT : 0);
}

/*
 * These two return the flags that the registers give a sample, or 0 if there are none. Inlined,
 * their locals would count against the stack limit of every other call.
 */

static __noinline __u32 arch_copy_sampled_registers(__u64 *out, struct bpf_perf_event_data *context)
{
	struct pt_regs regs = context->regs;

	return copy_registers(out, &regs);
}

static __noinline __u32 arch_copy_saved_registers(__u64 *out, struct task_struct *task)
{
	struct pt_regs regs;

	/* io_uring's workers never had user registers. Those in exec() are the old program's. */
	if (bpf_probe_read_kernel(&regs, sizeof(regs), (void *)bpf_task_pt_regs(task)) ||
	    !regs.ip || regs.orig_ax == SYSCALL_EXECVE || regs.orig_ax == SYSCALL_EXECVEAT)
		return 0;
	return copy_registers(out, &regs);
}

static __always_inline __s64 arch_system_call(struct task_struct *task)
{
	return BPF_CORE_READ((struct pt_regs *)bpf_task_pt_regs(task), orig_ax);
}

static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}
