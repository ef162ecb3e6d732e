/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which processes are sampled, and their ids as jitprof sees them. Part of sampler.bpf.c. */
#pragma once

#define MAX_PID_LEVEL 32

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, __u8);
} targets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} subtree SEC(".maps");

/* Without targets: the processes that have lately been sampled. */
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

/* The idle task, and whatever is outside our namespace, has no pid. */
static __always_inline bool is_in_scope(__u32 pid)
{
	if (settings.scope == SCOPE_TARGETS)
		return bpf_map_lookup_elem(&targets, &pid);
	return pid &&
	       (settings.scope == SCOPE_ALL || bpf_current_task_under_cgroup(&subtree, 0) == 1);
}

/* The reader should look at a process that it does not know before that can exit. */
static __always_inline bool is_newcomer(__u32 pid)
{
	__u8 present = 1;

	return settings.scope != SCOPE_TARGETS && !bpf_map_lookup_elem(&seen, &pid) &&
	       !bpf_map_update_elem(&seen, &pid, &present, BPF_ANY);
}
