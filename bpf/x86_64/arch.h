/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers of x86-64, as the kernel keeps them. */
#pragma once

#include "machine.h"

static __always_inline bool arch_was_in_user(struct bpf_perf_event_data *context)
{
	return context->regs.cs & 3;
}

/* On some machines the context holds only the first part of a struct pt_regs. */
static __always_inline void arch_sampled_registers(struct pt_regs *regs,
						   struct bpf_perf_event_data *context)
{
	*regs = context->regs;
}

static __always_inline __u64 arch_pc(const struct pt_regs *regs)
{
	return regs->ip;
}

static __always_inline bool arch_is_32_bit(const struct pt_regs *regs)
{
	return (__u16)regs->cs == 0x23;
}

/* Partway through exec() the registers are the old program's, and the memory is the new one's. */
static __always_inline bool arch_is_in_exec(const struct pt_regs *regs)
{
	return regs->orig_ax == 59 || regs->orig_ax == 322;
}

static __always_inline void arch_copy_registers(__u64 *out, const struct pt_regs *regs)
{
	const __u64 values[REGISTER_COUNT] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	__builtin_memcpy(out, values, sizeof(values));
}

static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}
