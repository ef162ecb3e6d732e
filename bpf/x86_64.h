/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the sampler knows about x86-64. */
#pragma once

#define ARCH_FP 6
#define ARCH_SP 7
/* Leaf functions keep data, and epilogues leave saved registers, below the stack pointer. */
#define ARCH_RED_ZONE 128

static __always_inline bool arch_was_in_user(struct bpf_perf_event_data *context)
{
	return context->regs.cs & 3;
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
	const __u64 values[SAMPLE_REGISTERS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	__builtin_memcpy(out, values, sizeof(values));
}

/* glibc and musl put a thread's control block, which points to itself, just above its stack. */
static __always_inline __u64 arch_thread_block(struct task_struct *task)
{
	__u64 block = task->thread.fsbase, self = 0;

	bpf_probe_read_user(&self, sizeof(self), (void *)block);
	return self == block ? block : 0;
}

/*
 * The stack pointer that a signal interrupted, given the top of the signal stack. The kernel put
 * the FPU state there, in a size that varies, and below it a frame that points to that state.
 */
static __always_inline __u64 arch_interrupted_sp(__u64 top)
{
	const __u64 saved_fpstate = 224, saved_sp = 288; /* bytes below the FPU state */
	__u64 fpstate = (top & ~63ULL) - 512, word;

	for (int i = 0; i < 256; i++, fpstate -= 64) {
		if (bpf_probe_read_user(&word, sizeof(word), (void *)(fpstate - saved_fpstate)))
			break;
		if (word == fpstate) {
			bpf_probe_read_user(&word, sizeof(word), (void *)(fpstate - saved_sp));
			return word;
		}
	}
	return 0;
}
