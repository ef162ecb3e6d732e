// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* On each tick of the CPU clock, sends the running thread's registers and stacks to user space. */
#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "abi.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct sampler_settings settings = { 0 };
bool running = false;
__u64 dropped = 0;
__u64 unfollowed = 0;
char kernel_name[512] = "";

/* These use the settings and the counters. */
#include "capture.h"
#include "ring.h"
#include "scope.h"

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	/* Each helper costs a run of cache misses, so this task's fields are read directly. */
	__u32 pid = settings.pid_namespace ? process_id(task) : task->tgid;

	if (!running || !is_in_scope(pid))
		return 0;

	struct sample *sample = current_sample();

	if (!sample)
		return 0;
	__builtin_memset(sample, 0, sizeof(*sample));
	sample->time = bpf_ktime_get_ns();
	sample->cgroup = bpf_get_current_cgroup_id();
	sample->pid = pid;
	sample->tid = settings.pid_namespace ? thread_id(task) : task->pid;
	__builtin_memcpy(sample->process_name, task->group_leader->comm,
			 sizeof(sample->process_name));
	__builtin_memcpy(sample->thread_name, task->comm, sizeof(sample->thread_name));

	if (!arch_was_in_user(context)) {
		long size = bpf_get_stack(context, sample->data, SAMPLE_KERNEL_FRAMES * 8, 0);

		sample->data_size = size > 0 ? size : 0;
		sample->kernel_frames = sample->data_size / 8;
	}
	if (capture_registers(sample, task, context)) {
		if (submit_directly())
			return 0;
		capture_stack(sample, task);
	}
	submit(sample);
	return 0;
}

/* Runs before the child does, so that not even its first instruction is missed. */
SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
	__u32 parent = process_id((struct task_struct *)context->args[0]);
	__u8 present = 1;

	if (!bpf_map_lookup_elem(&targets, &parent))
		return 0;

	__u32 child = process_id((struct task_struct *)context->args[1]);

	if (child != parent && bpf_map_update_elem(&targets, &child, &present, BPF_ANY))
		__sync_fetch_and_add(&unfollowed, 1);
	return 0;
}

/* The next process with this pid is none of our business. */
SEC("raw_tp/sched_process_exit")
int forget_exited(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (struct task_struct *)context->args[0];
	__u32 pid = process_id(task);

	if (!BPF_CORE_READ(task, signal, live.counter))
		bpf_map_delete_elem(&targets, &pid);
	return 0;
}

/* User space runs this, since reading all of /proc/kallsyms costs more than a whole profile. */
SEC("raw_tp")
int name_kernel_address(struct bpf_raw_tracepoint_args *context)
{
	static const char format[] = "%ps";
	__u64 address = context->args[0];

	return bpf_snprintf(kernel_name, sizeof(kernel_name), format, &address, sizeof(address)) <=
	       0;
}
