/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Listing the threads in the scope, as waiting_abi.h describes. Part of sampler.bpf.c. */
#pragma once

#include "task.h"
#include "waiting_abi.h"

#define PF_KTHREAD 0x200000
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define MAX_CGROUP_DEPTH 64

enum iterator_verdict {
	ITERATOR_GOES_ON,
	ITERATOR_REPEATS,
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct waiting_board);
} waiting_board SEC(".maps");

/* The helper for this asks only about the current task. */
__noinline int is_under_cgroup(__u64 address, __u64 id)
{
	struct cgroup *cgroup = (struct cgroup *)address;

	for (int i = 0; i < MAX_CGROUP_DEPTH && cgroup; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

/* The kernel's own threads wait for work and nothing else, and so do jitprof's. */
static __always_inline __u32 waiting_pid_in_scope(struct task_struct *task, __u64 cgroup)
{
	if (task->flags & (PF_KTHREAD | PF_EXITING) ||
	    task->tgid == bpf_get_current_task_btf()->tgid)
		return 0;
	if (settings.scope != SCOPE_CGROUP)
		return pid_in_scope(task);
	return is_under_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), cgroup)
		       ? process_id(task)
		       : 0;
}

static __always_inline enum sample_kind kind_of(struct task_struct *task, bool is_on_cpu)
{
	__u32 state = task->__state;

	if (is_on_cpu)
		return SAMPLE_ON_CPU;
	if (!state || state == TASK_WAKING)
		return SAMPLE_RUNNABLE;
	return state & TASK_UNINTERRUPTIBLE && !(state & TASK_NOLOAD) ? SAMPLE_UNINTERRUPTIBLE
								      : SAMPLE_SLEEPING;
}

/* The kernel adds a wait once it is over. Our own arrival is the time on the scheduler's clock. */
static __always_inline __u64 run_delay_of(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->sched_info))
		return -1;

	__u64 delay = task->sched_info.run_delay, queued = task->sched_info.last_queued;
	__u64 now = bpf_get_current_task_btf()->sched_info.last_arrival;

	return queued && queued < now ? delay + now - queued : delay;
}

static __always_inline void describe(struct task_struct *task, const struct thread_status *status,
				     const struct capture_settings *capture,
				     struct thread_description *out)
{
	struct sample *sample = (struct sample *)out->header;
	long size = bpf_get_task_stack(task, out->kernel_frames, sizeof(out->kernel_frames), 0);

	out->status = *status;
	out->kernel_bytes = size > 0 ? size : 0;
	task_begin_sample(task, status->pid, bpf_ktime_get_ns(), sample);
	sample->kind = status->kind;
	sample->cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
	out->has_stack = task_add_saved_registers(task, sample);
	out->system_call = arch_system_call(task);
	out->stacks = task_stacks(task);
	/* This is too large to copy inline. With no settings it fails, and gives zeros. */
	bpf_probe_read_kernel(&out->capture, sizeof(out->capture), capture);
}

static __always_inline bool needs_description(const struct waiting_board *board,
					      const struct thread_status *status)
{
	const struct thread_status *described = &board->described.status;

	if (status->kind == SAMPLE_ON_CPU)
		return false;
	if (board->attempts && described->tid == status->tid)
		return described->switches != status->switches &&
		       board->attempts < WAITING_ATTEMPTS;
	return board->marks[status->tid % WAITING_MARKS] != waiting_mark(status);
}

/*
 * Gives the task by a pointer that depends on a value just read, so that no CPU reads through it
 * any earlier. BPF has no barrier for that in the kernels that we support.
 */
static __always_inline struct task_struct *ordered_after(__u64 value, struct task_struct *task)
{
	asm volatile("%0 &= 0; %1 += %0" : "+r"(value), "+r"(task) : : "memory");
	return task;
}

SEC("iter/task")
int list_threads(struct bpf_iter__task *context)
{
	struct waiting_board *board = bpf_map_lookup_elem(&waiting_board, &(__u32){ 0 });
	struct task_struct *task = context->task;
	__u32 pid = task && board ? waiting_pid_in_scope(task, board->cgroup) : 0;

	if (!pid)
		return ITERATOR_GOES_ON;

	/* Its width differs between kernels. */
	__u64 on_cpu = BPF_CORE_READ_BITFIELD(task, on_cpu);

	/* A thread counts a switch before it is off its CPU, so in this order no run is missed. */
	task = ordered_after(on_cpu, task);

	const struct capture_settings *capture = bpf_map_lookup_elem(&processes, &pid);
	struct thread_status status = {
		.pid = pid,
		.tid = task_thread_id(task, pid),
		.kind = kind_of(task, on_cpu),
		.settings = capture ? capture->version : 0,
		.start_time = task->start_time,
		.switches = task->nvcsw + task->nivcsw,
		.run_delay = run_delay_of(task),
	};

	if (!needs_description(board, &status)) {
		bpf_seq_write(context->meta->seq, &status, sizeof(status));
		return ITERATOR_GOES_ON;
	}
	board->attempts = board->described.status.tid == status.tid ? board->attempts + 1 : 1;
	board->descriptions++;
	describe(task, &status, capture, &board->described);
	return ITERATOR_REPEATS;
}
