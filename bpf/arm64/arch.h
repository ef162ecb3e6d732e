/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers of arm64, as the kernel keeps them: in DWARF's order. Part of task.h. */
#pragma once

#define PSTATE_LEVEL 0x0f
#define PSTATE_32_BIT 0x10
#define SYSCALL_EXECVE 221
#define SYSCALL_EXECVEAT 281

static __always_inline bool arch_was_in_user(struct bpf_perf_event_data *context)
{
	return !(context->regs.pstate & PSTATE_LEVEL);
}

static __always_inline __u32 flags_of(__u64 pstate)
{
	return SAMPLE_HAS_USER | (pstate & PSTATE_32_BIT ? SAMPLE_IS_32_BIT : 0);
}

/* These two return the flags that the registers give a sample, or 0 if there are none. */

static __noinline __u32 arch_copy_sampled_registers(__u64 *out, struct bpf_perf_event_data *context)
{
	/* The verifier lets the context be read only a word at a time, at constant offsets. */
#pragma unroll
	for (int i = 0; i <= REG_LR; i++)
		out[i] = context->regs.regs[i];
	out[REG_SP] = context->regs.sp;
	out[REG_PC] = context->regs.pc;
	return flags_of(context->regs.pstate);
}

static __noinline __u32 arch_copy_saved_registers(__u64 *out, struct task_struct *task)
{
	const struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	/* Those in exec() are the old program's. io_uring's workers never had user registers. */
	if (regs->syscallno == SYSCALL_EXECVE || regs->syscallno == SYSCALL_EXECVEAT ||
	    bpf_probe_read_kernel(out, REGISTER_COUNT * sizeof(*out), regs) || !out[REG_PC])
		return 0;
	return flags_of(regs->pstate);
}

static __always_inline __s64 arch_system_call(struct task_struct *task)
{
	return ((const struct pt_regs *)bpf_task_pt_regs(task))->syscallno;
}

/*
 * A main thread sets its own pointer, and the kernel sees that only at the next context switch.
 * Until then, glibc has told it where in the control block to clear the thread's id.
 */
static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
	__u64 saved = task->thread.uw.tp_value;

	return saved ? saved : (__u64)BPF_CORE_READ(task, clear_child_tid);
}
