/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which processes are sampled, and their ids as jitprof sees them. Part of sampler.bpf.c. */
#pragma once

#define MAX_PID_LEVEL 32
#define PF_EXITING 0x4
#define NEWCOMER_SAMPLES 128

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, __u8);
} targets SEC(".maps");

/* Unlike a pid, this is never reused, and can be read until the last thread's last instruction. */
struct process_identity {
	__u64 start_time;
	__u64 tgid;
};

/* The pids of the targets that have lately begun to exit. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct process_identity);
	__type(value, __u32);
} exiting SEC(".maps");

/* What was captured in those. It is of use for the moment that they still have their memory. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct process_identity);
	__type(value, struct capture_settings);
} exiting_captures SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} subtree SEC(".maps");

/* Without targets: the processes that have lately been sampled, and how often at least. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u8);
} seen SEC(".maps");

/* The number of a `struct pid` in jitprof's namespace; 0 if it cannot be seen from there. */
__noinline int number_in_namespace(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	struct upid *upid = __builtin_preserve_access_index(&pid->numbers[0]);
	__u32 level = BPF_CORE_READ(pid, level);

	for (__u32 i = 0; i <= MAX_PID_LEVEL && i <= level; i++) {
		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(upid, nr);
		upid = (void *)upid + bpf_core_type_size(struct upid);
		/* Otherwise clang 19 counts down from a range, and Linux 6.1 sees no end to it. */
		barrier_var(level);
	}
	return 0;
}

static __always_inline __u32 thread_id(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return BPF_CORE_READ(task, pid);
	return number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 process_id(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return BPF_CORE_READ(task, tgid);
	return thread_id(BPF_CORE_READ(task, group_leader));
}

static __always_inline struct process_identity identify(struct task_struct *task)
{
	return (struct process_identity){
		.start_time = BPF_CORE_READ(task, group_leader, start_time),
		.tgid = BPF_CORE_READ(task, tgid),
	};
}

/* 0 for a task that is not to be sampled, as for the idle one and any outside our namespace. */
static __always_inline __u32 pid_in_scope(struct task_struct *task)
{
	/* Each helper costs a run of cache misses, so this task's fields are read directly. */
	__u32 pid = settings.pid_namespace ? process_id(task) : task->tgid;

	if (settings.scope == SCOPE_ALL)
		return pid;
	if (settings.scope == SCOPE_CGROUP)
		return bpf_current_task_under_cgroup(&subtree, 0) == 1 ? pid : 0;

	/* A stranger that has been reaped runs on for a moment, while a target may get its pid. */
	if (bpf_map_lookup_elem(&targets, &pid) && task->group_leader->thread_pid)
		return pid;
	if (!(task->flags & PF_EXITING))
		return 0;

	struct process_identity identity = identify(task);
	const __u32 *former = bpf_map_lookup_elem(&exiting, &identity);

	return former ? *former : 0;
}

/*
 * The reader should look at a process that it does not know before that can exit. Its first samples
 * may be from before it has its program or its VM, so the 2nd, 4th, 8th and so on count too.
 */
static __always_inline bool is_newcomer(__u32 pid)
{
	if (settings.scope == SCOPE_TARGETS)
		return false;

	__u8 *samples = bpf_map_lookup_elem(&seen, &pid);

	if (!samples)
		return !bpf_map_update_elem(&seen, &pid, &(__u8){ 1 }, BPF_ANY);
	if (*samples >= NEWCOMER_SAMPLES)
		return false;

	__u8 count = ++*samples;

	return !(count & (count - 1));
}
