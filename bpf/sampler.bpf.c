// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * On each tick of the CPU clock, sends the running thread's registers and stacks to user space.
 *
 * A usual stack is copied straight into the ring, in one read. Any other is put together, piece by
 * piece, in a per-CPU buffer. The loops are in global functions, which the verifier checks once and
 * not once for each caller.
 */
#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "abi.h"
#include "x86_64.h"

#define PF_FORKNOEXEC 0x40
#define MAX_PID_LEVEL 32
/* Farther than this below its base, a stack pointer is taken to be on some other stack. */
#define MAIN_STACK_REACH (1ULL << 30)
#define THREAD_STACK_REACH (16ULL << 20)
#define PROBES 16
#define LINK_BATCH 64
#define MAX_STACK_SWITCHES 4

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct sampler_settings settings = { 0 };
bool running = false;
__u64 dropped = 0;
__u64 unfollowed = 0;
char kernel_name[512] = "";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

/* Indexed by CPU, because a per-CPU map cannot hold values this large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
} scratch SEC(".maps");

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

struct chain {
	__u64 next;
	__u64 switches;
};

static __always_inline struct sample *current_sample(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&scratch, &cpu);
}

/* Where the next bytes go. There is always room for a page. */
static __always_inline void *free_space(struct sample *sample)
{
	__u64 used = sample->data_size;

	barrier_var(used);
	return used > settings.data_capacity ? NULL : sample->data + used;
}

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
	return thread_id(BPF_CORE_READ(task, group_leader));
}

/*
 * One absent page fails a whole read, so this goes a page at a time. `index` is wide because the
 * verifier of Linux 6.1 loses the bounds of a narrow one when it is extended.
 */
__noinline int copy_segment(__u64 index, __u64 sp, __u64 end, bool past_holes)
{
	struct sample *sample = current_sample();
	__u64 start = (sp - ARCH_RED_ZONE) & ~7ULL;

	if (!sample || index >= SAMPLE_SEGMENTS)
		return 0;

	struct sample_segment *segment = &sample->segments[index];

	end &= ~7ULL;
	segment->address = start;
	for (__u32 i = 0; i < (settings.stack_bytes + SAMPLE_BLIND_BYTES) / SAMPLE_PAGE + 2; i++) {
		__u64 at = start + *(volatile __u64 *)&segment->size;
		__u64 stop = (at | (SAMPLE_PAGE - 1)) + 1;
		void *out = free_space(sample);

		if (!out || at >= end)
			break;
		if (stop > end)
			stop = end;

		__u64 size = ((stop - at - 1) & (SAMPLE_PAGE - 1)) + 1;

		if (bpf_probe_read_user(out, size, (void *)at) && stop > sp) {
			if (!past_holes)
				break;
			sample->flags |= SAMPLE_HAS_HOLES;
		}
		segment->size += size;
		sample->data_size += size;
	}
	return 0;
}

__noinline int add_link(struct chain *chain)
{
	struct sample *sample = current_sample();

	if (!sample || !chain)
		return false;

	struct sample_link *link = free_space(sample);
	__u64 fp = chain->next;

	if (!link || !fp || (fp & 7) || sample->links >= settings.max_links ||
	    bpf_probe_read_user(link->words, sizeof(link->words), (void *)fp))
		return false;
	link->address = fp;
	chain->next = link->words[0];
	/* A chain only goes down where it moves to another stack, or where it loops. */
	if (chain->next <= fp && ++chain->switches > MAX_STACK_SWITCHES)
		chain->next = 0;

	for (int i = 0; i < SAMPLE_SEGMENTS; i++) {
		const struct sample_segment *segment = &sample->segments[i];

		if (fp >= segment->address &&
		    fp + sizeof(link->words) <= segment->address + segment->size)
			return true;
	}
	sample->links++;
	sample->data_size += sizeof(*link);
	return true;
}

__noinline int add_link_batch(struct chain *chain)
{
	for (int i = 0; i < LINK_BATCH; i++)
		if (!add_link(chain))
			return false;
	return true;
}

__noinline int follow_frame_pointers(__u64 fp)
{
	struct chain chain = { fp, 0 };

	for (__u32 i = 0; i <= settings.max_links / LINK_BATCH; i++)
		if (!add_link_batch(&chain))
			break;
	return 0;
}

__noinline int capture_signal_stack(__u64 sp, __u64 top, __u64 *interrupted_sp)
{
	if (!interrupted_sp)
		return 0;
	copy_segment(0, sp, top - sp > SAMPLE_BLIND_BYTES ? sp + SAMPLE_BLIND_BYTES : top, true);
	*interrupted_sp = arch_interrupted_sp(top);
	return 0;
}

/* A deep stack is in memory nearly all the way up. The space above some other stack is not. */
__noinline int is_one_stack(__u64 sp, __u64 base)
{
	int absent = 0;
	char byte;

	if (base - sp <= settings.stack_bytes)
		return true;
	for (__u64 i = 1; i < PROBES; i++)
		absent +=
			bpf_probe_read_user(&byte, 1, (void *)(sp + (base - sp) / PROBES * i)) != 0;
	return absent <= 1;
}

static __always_inline __u64 find_stack_base(struct task_struct *task, __u64 sp)
{
	__u64 base = task->mm->start_stack;

	/* The first function pops argc, so the stack pointer can be a little above the base. */
	if (base + ARCH_RED_ZONE - sp < MAIN_STACK_REACH)
		return base;
	/* A main thread's control block is not on its stack, unless another thread forked it. */
	if (task->pid == task->tgid && !(task->flags & PF_FORKNOEXEC))
		return 0;
	base = arch_thread_block(task);
	return base - sp < THREAD_STACK_REACH && is_one_stack(sp, base) ? base : 0;
}

static __always_inline void capture_stack(struct sample *sample, struct task_struct *task)
{
	__u64 sp = sample->registers[ARCH_SP];

	if (sp - task->sas_ss_sp < task->sas_ss_size) {
		capture_signal_stack(sp, task->sas_ss_sp + task->sas_ss_size, &sp);
		sample->stack_base = sp ? find_stack_base(task, sp) : 0;
	}

	__u64 base = sample->stack_base;

	if (base && base <= sp + settings.stack_bytes) {
		copy_segment(1, sp, base, true);
		return;
	}
	if (base) {
		copy_segment(1, sp, sp + settings.stack_bytes, true);
		copy_segment(2, base - SAMPLE_BASE_BYTES, base, true);
	} else if (sp) {
		copy_segment(1, sp, sp + SAMPLE_BLIND_BYTES, false);
	}
	follow_frame_pointers(sample->registers[ARCH_FP]);
}

/* Returns whether there is a stack to go with them. */
static __always_inline bool capture_registers(struct sample *sample, struct task_struct *task,
					      bool in_kernel)
{
	struct pt_regs regs;

	/* An exiting thread has no memory left, and io_uring's workers never had user registers. */
	if (!task->mm ||
	    bpf_probe_read_kernel(&regs, sizeof(regs), (void *)bpf_task_pt_regs(task)) ||
	    !regs.ip || (in_kernel && arch_is_in_exec(&regs)))
		return false;
	sample->flags |= SAMPLE_HAS_USER;
	arch_copy_registers(sample->registers, &regs);
	if (arch_is_32_bit(&regs)) {
		sample->flags |= SAMPLE_IS_32_BIT;
		return false;
	}
	if (regs.sp - task->sas_ss_sp >= task->sas_ss_size)
		sample->stack_base = find_stack_base(task, regs.sp);
	return true;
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

/* Waking the reader costs the target an interrupt, so do it once, on crossing the mark. */
static __always_inline __u64 wake_flag(__u32 pid, __u64 size)
{
	__u64 held = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA);
	bool crosses = held < settings.wake_bytes && held + size + 8 >= settings.wake_bytes;

	return is_newcomer(pid) || crosses ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline void submit(struct sample *sample)
{
	__u64 size = sample->data_size;

	barrier_var(size);
	if (size > settings.data_capacity + SAMPLE_PAGE ||
	    bpf_ringbuf_output(&samples, sample, sizeof(*sample) + size,
			       wake_flag(sample->pid, sizeof(*sample) + size)))
		__sync_fetch_and_add(&dropped, 1);
}

/* `room` is a constant, as a reservation needs, and `size` is within it. */
static __always_inline bool submit_in_class(const struct sample *sample, __u64 start, __u64 size,
					    __u64 room)
{
	const __u64 longest_head = sizeof(*sample) + SAMPLE_KERNEL_FRAMES * 8;
	__u64 head = sizeof(*sample) + sample->data_size,
	      flag = wake_flag(sample->pid, longest_head + room);
	struct sample *out = bpf_ringbuf_reserve(&samples, longest_head + room, 0);

	if (!out)
		return false;
	barrier_var(head);
	barrier_var(size);
	if (head > longest_head || size > room ||
	    bpf_probe_read_user((void *)out + head, size, (void *)start)) {
		bpf_ringbuf_discard(out, flag);
		return false;
	}
	bpf_probe_read_kernel(out, head, sample);
	out->segments[1] = (struct sample_segment){ start, size };
	out->data_size += size;
	bpf_ringbuf_submit(out, flag);
	return true;
}

/* Fails unless the whole stack is small, is all in memory, and has room in the ring. */
__noinline int submit_directly(void)
{
	const struct sample *sample = current_sample();

	if (!sample || !sample->stack_base)
		return false;

	__u64 start = (sample->registers[ARCH_SP] - ARCH_RED_ZONE) & ~7ULL;
	__u64 size = (sample->stack_base & ~7ULL) - start;

	if (size > settings.stack_bytes)
		return false;
#define TRY_CLASS(kilobytes)          \
	if (size <= (kilobytes)*1024) \
	return submit_in_class(sample, start, size, (kilobytes)*1024)
	TRY_CLASS(3);
	TRY_CLASS(6);
	TRY_CLASS(10);
	TRY_CLASS(16);
	TRY_CLASS(24);
	TRY_CLASS(40);
	TRY_CLASS(64);
	return false;
}

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = process_id(task);

	if (!running || !is_in_scope(pid))
		return 0;

	struct sample *sample = current_sample();
	bool in_kernel = !arch_was_in_user(context);

	if (!sample)
		return 0;
	__builtin_memset(sample, 0, sizeof(*sample));
	sample->time = bpf_ktime_get_ns();
	sample->cgroup = bpf_get_current_cgroup_id();
	sample->pid = pid;
	sample->tid = thread_id(task);
	BPF_CORE_READ_STR_INTO(&sample->process_name, task, group_leader, comm);
	bpf_get_current_comm(sample->thread_name, sizeof(sample->thread_name));

	if (in_kernel) {
		long size = bpf_get_stack(context, sample->data, SAMPLE_KERNEL_FRAMES * 8, 0);

		sample->data_size = size > 0 ? size : 0;
		sample->kernel_frames = sample->data_size / 8;
	}
	if (capture_registers(sample, task, in_kernel)) {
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

/* Never attached: user space runs it. Reading all of /proc/kallsyms costs more than a whole
 * profile. */
SEC("raw_tp")
int name_kernel_address(struct bpf_raw_tracepoint_args *context)
{
	static const char format[] = "%ps";
	__u64 address = context->args[0];

	return bpf_snprintf(kernel_name, sizeof(kernel_name), format, &address, sizeof(address)) <=
	       0;
}
