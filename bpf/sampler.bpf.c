// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* On each tick of the CPU clock, sends the running thread's registers and stacks to user space. */
#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "abi.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct sampler_settings settings = { 0 };
bool running = false;
struct sampler_schedule schedule = { .end = -1 };
/* User space will look at the ring by then, whether or not it is woken. */
__u64 next_look = 0;
__u64 dropped = 0;
__u64 dropped_in[SCHEDULE_WINDOWS] = { 0 };
__u64 cpu_changes = 0;
__u64 target_changes = 0;
__u64 unfollowed = 0;
__u64 modules_changed = 0;
char kernel_name[512] = "";

/* By pid. Only the few processes that need more than the usual capture are here. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, struct capture_settings);
} processes SEC(".maps");

/* These use the settings and the counters. */
#include "target_memory.h"

#include "capture_vm.h"
#include "programs.h"
#include "ring.h"
#include "scratch.h"
#include "task.h"
#include "waiting.h"

static __always_inline void add_kernel_frames(struct sample *sample,
					      struct bpf_perf_event_data *context)
{
	struct sample_section *section = add_section(sample, SECTION_KERNEL_FRAMES, 0);
	long size =
		section ? bpf_get_stack(context, section->bytes, SAMPLE_KERNEL_FRAMES * 8, 0) : 0;

	if (size > 0)
		extend_section(sample, section, size);
}

/* Returns whether there were any. */
__noinline int add_swapped_pages(void)
{
	struct gathering *gathering = current_gathering();
	__u64 count = gathering ? gathering->swapped_count : 0;
	struct sample *sample = count ? current_sample() : NULL;
	struct sample_section *section =
		sample ? add_section(sample, SECTION_SWAPPED_PAGES, 0) : NULL;

	if (!section)
		return false;
	bpf_probe_read_kernel(section->bytes, sizeof(gathering->swapped), gathering->swapped);
	extend_section(sample, section, count * sizeof(*gathering->swapped));
	gathering->swapped_count = 0;
	return true;
}

static __always_inline struct capture_settings *find_capture(struct task_struct *task, __u32 pid)
{
	struct capture_settings *process = bpf_map_lookup_elem(&processes, &pid);

	if (process || !(task->flags & PF_EXITING))
		return process;

	struct process_identity identity = identify(task);

	return bpf_map_lookup_elem(&exiting_captures, &identity);
}

/*
 * The verifier follows each path through a function, and that is most of the time of a short
 * profile. So the steps of a sample are global functions, whose paths do not multiply.
 * Calls may be only eight deep, and a VM's capture takes all of that.
 */

__noinline int begin_sample(__u32 pid, __u64 time)
{
	struct sample *sample = current_sample();

	if (!sample)
		return 0;
	task_begin_sample(bpf_get_current_task_btf(), pid, time, sample);
	sample->kind = SAMPLE_ON_CPU;
	sample->cgroup = bpf_get_current_cgroup_id();
	return 0;
}

__noinline int must_wake(struct sample *sample, const struct capture_settings *process, int urgency)
{
	__u64 patience = process ? process->patience : 0;

	if (!sample)
		return false;
	urgency |= process ? process->urgency : 0;
	sample->flags |= (urgency & READ_SOON) * SAMPLE_IS_PRESSING;
	return urgency & READ_AT_ONCE || (urgency && next_look - sample->time > patience);
}

__noinline int find_stacks(struct sample *sample, struct thread_stacks *stacks)
{
	if (!sample || !stacks)
		return 0;
	*stacks = task_stacks(bpf_get_current_task_btf());
	capture_stack_base(sample, stacks);
	return 0;
}

__noinline int add_stack(const struct capture_settings *process)
{
	struct sample *sample = current_sample();
	struct workspace *workspace = current_workspace();

	if (!sample || !workspace)
		return 0;
	workspace->capture =
		(struct capture){ .has_deep_stacks = process && process->has_deep_stacks };
	capture_stack(sample, &workspace->stacks, &workspace->capture);
	return 0;
}

static __always_inline int send_sample(bool has_stack, bool reads_vms)
{
	struct sample *sample = current_sample();
	struct workspace *workspace = current_workspace();

	if (!sample || !workspace)
		return 0;

	struct capture_settings *process =
		reads_vms ? find_capture(bpf_get_current_task_btf(), sample->pid) : NULL;
	int wakes =
		must_wake(sample, process, is_newcomer(sample->pid) ? READ_AT_ONCE : READ_LATER);

	if (has_stack) {
		find_stacks(sample, &workspace->stacks);
		if (reads_vms && !process && find_program_settings(&workspace->from_program))
			process = &workspace->from_program;
		if (!(process && process->vm_count | process->go_slot | process->has_locks) &&
		    submit_directly(wakes))
			return 0;
		add_stack(process);
		if (reads_vms)
			wakes |= must_wake(sample, process,
					   capture_vms(&workspace->capture, process));
		wakes |= add_swapped_pages();
	}
	return submit(wakes);
}

static __always_inline bool add_registers(struct bpf_perf_event_data *context,
					  struct task_struct *task)
{
	struct sample *sample = current_sample();

	if (!sample)
		return false;
	if (arch_was_in_user(context))
		return task_add_sampled_registers(context, sample) && target_memory_open(true);
	add_kernel_frames(sample, context);
	return task_add_saved_registers(task, sample) && target_memory_open(false);
}

static __always_inline bool has_locks(__u32 pid)
{
	const struct capture_settings *process = bpf_map_lookup_elem(&processes, &pid);

	return process && process->has_locks;
}

static __always_inline int on_tick(struct bpf_perf_event_data *context, bool reads_vms)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = running ? pid_in_scope(task) : 0;

	if (!pid || (settings.only_for_locks && !has_locks(pid)))
		return 0;

	__u64 time = bpf_ktime_get_ns();

	if (time >= schedule.end)
		return 0;
	if (!scratch_acquire()) {
		count_dropped();
		return 0;
	}
	begin_sample(pid, time);
	send_sample(add_registers(context, task), reads_vms);
	scratch_release();
	return 0;
}

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	return on_tick(context, true);
}

/* This takes half as long to load. */
SEC("perf_event")
int take_plain_sample(struct bpf_perf_event_data *context)
{
	return on_tick(context, false);
}

/* Runs before the child does, so that not even its first instruction is missed. */
SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
	__u32 parent = process_id((struct task_struct *)context->args[0]);
	__u32 child = process_id((struct task_struct *)context->args[1]);
	__u8 present = 1;

	if (child == parent)
		return 0;
	/* A target that exited just before it was added has left its pid behind. */
	if (!bpf_map_lookup_elem(&targets, &parent)) {
		bpf_map_delete_elem(&targets, &child);
		return 0;
	}
	if (bpf_map_update_elem(&targets, &child, &present, BPF_ANY)) {
		__sync_fetch_and_add(&unfollowed, 1);
		return 0;
	}
	__sync_fetch_and_add(&target_changes, 1);

	/* The child has its parent's VM, and may be sampled before user space hears of it. */
	const struct capture_settings *inherited = bpf_map_lookup_elem(&processes, &parent);

	if (inherited)
		bpf_map_update_elem(&processes, &child, inherited, BPF_ANY);
	return 0;
}

/* The next process with this pid is none of our business, but this one has work left to do. */
SEC("raw_tp/sched_process_exit")
int follow_exit(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (struct task_struct *)context->args[0];
	__u32 pid = process_id(task);

	if (BPF_CORE_READ(task, signal, live.counter) || !bpf_map_lookup_elem(&targets, &pid))
		return 0;

	struct process_identity identity = identify(task);
	const struct capture_settings *capture = bpf_map_lookup_elem(&processes, &pid);

	if (capture)
		bpf_map_update_elem(&exiting_captures, &identity, capture, BPF_ANY);
	bpf_map_update_elem(&exiting, &identity, &pid, BPF_ANY);
	bpf_map_delete_elem(&targets, &pid);
	bpf_map_delete_elem(&processes, &pid);
	__sync_fetch_and_add(&target_changes, 1);
	return 0;
}

/* Runs after each step of a CPU's way online or offline. */
SEC("raw_tp/cpuhp_exit")
int count_cpu_change(void *context)
{
	__sync_fetch_and_add(&cpu_changes, 1);
	return 0;
}

/* User space attaches this to the loading and the freeing of modules, if the kernel has any. */
SEC("raw_tp")
int note_module_change(void *context)
{
	modules_changed = bpf_ktime_get_ns();
	return 0;
}

/* User space runs this before the first tick, until it returns 0. */
SEC("raw_tp")
int seek_direct_map(struct bpf_raw_tracepoint_args *context)
{
	return arch_seek_direct_map(context->args[0], context->args[1]);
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
