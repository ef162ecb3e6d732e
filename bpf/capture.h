/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Putting a sample together, piece by piece, in a scratch buffer.
 *
 * This and the VMs' captures are compiled twice: into the BPF program for a running thread, and
 * into user space for a waiting one. So they use nothing of the kernel's. The includer supplies
 * `settings` and the functions that are declared here.
 *
 * The loops are in global functions, which the verifier checks once and not once for each caller.
 */
#pragma once

#include "abi.h"

#define CAPTURE_WORKSPACE_BYTES 4096

static __always_inline struct sample *current_sample(void);
/* For a VM's capture, whose state can be too large for BPF's stack. */
static __always_inline void *current_workspace(void);
/* These two behave as bpf_probe_read_user() and bpf_probe_read_user_str() do. */
static __always_inline long read_target(void *out, __u32 size, const void *address);
static __always_inline long read_target_string(void *out, __u32 size, const void *address);

#include "arch_stack.h"

/* Farther than this below its base, a stack pointer is taken to be on some other stack. */
#define MAIN_STACK_REACH (1ULL << 30)
#define THREAD_STACK_REACH (16ULL << 20)
#define PROBES 16
#define LINK_BATCH 64
#define MAX_STACK_SWITCHES 4

struct span {
	__u64 start;
	__u64 end;
	__u64 offset; /* of the copy, in the sample's data */
};

/* The state of one stack's capture. */
struct capture {
	__u64 thread_pointer;
	struct span copied[SAMPLE_STACK_SECTIONS];
	__u64 next_link;
	__u32 links;
	__u16 switches;
	bool has_links; /* the sample has that section */
	bool has_deep_stacks;
};

/* Where the next bytes go. There is always room for a page. */
static __always_inline void *free_space(struct sample *sample)
{
	__u64 used = sample->data_size;

	barrier_var(used);

	void *space = used > settings.data_capacity ? NULL : sample->data + used;

	/* Otherwise the caller may test `used` again, and Linux 6.1 cannot tell that they agree. */
	barrier_var(space);
	return space;
}

/* Adds an empty section. Whoever then fills the free space calls extend_section(). */
static __always_inline struct sample_section *add_section(struct sample *sample, __u32 tag,
							  __u64 address)
{
	struct sample_section *section = free_space(sample);

	if (section) {
		*section = (struct sample_section){ .tag = tag, .address = address };
		sample->data_size += sizeof(*section);
	}
	return section;
}

static __always_inline void extend_section(struct sample *sample, struct sample_section *section,
					   __u32 size)
{
	section->size += size;
	sample->data_size += size;
}

/* Extends a copy to the end of a page, or to `end`. Returns whether there is more to copy. */
__noinline int copy_page(struct span *copied, __u64 sp, __u64 end, bool past_holes)
{
	struct sample *sample = current_sample();
	void *out = sample ? free_space(sample) : NULL;

	if (!out || !copied || copied->end >= end)
		return false;

	__u64 at = copied->end, stop = (at | (SAMPLE_PAGE - 1)) + 1;

	if (stop > end)
		stop = end;

	__u64 size = ((stop - at - 1) & (SAMPLE_PAGE - 1)) + 1;

	if (read_target(out, size, (void *)at) && stop > sp) {
		if (!past_holes)
			return false;
		sample->flags |= SAMPLE_HAS_HOLES;
	}
	sample->data_size += size;
	copied->end = stop;
	return stop < end;
}

/*
 * One absent page fails a whole read, so this goes a page at a time. `tag` is wide because the
 * verifier of Linux 6.1 loses the bounds of a narrow one when it is extended.
 */
__noinline int copy_stack(struct capture *capture, __u64 tag, __u64 sp, __u64 end, bool past_holes)
{
	struct sample *sample = current_sample();
	__u64 start = (sp - ARCH_RED_ZONE) & ~7ULL;

	if (!sample || !capture || tag >= SAMPLE_STACK_SECTIONS)
		return 0;

	struct span *copied = &capture->copied[tag];
	struct sample_section *section = add_section(sample, tag, start);

	if (!section)
		return 0;
	*copied = (struct span){ .start = start, .end = start, .offset = sample->data_size };
	for (__u32 i = 0; i < (settings.stack_bytes + SAMPLE_BLIND_BYTES) / SAMPLE_PAGE + 2; i++)
		if (!copy_page(copied, sp, end & ~7ULL, past_holes))
			break;
	section->size = copied->end - start;
	return 0;
}

/* Returns whether the chain of frame records goes on. */
__noinline int add_link(struct capture *capture)
{
	struct sample *sample = current_sample();

	if (!sample || !capture)
		return false;

	struct sample_link *link = free_space(sample);
	__u64 fp = capture->next_link;

	if (!link || !fp || (fp & 7) || capture->links >= settings.max_links ||
	    read_target(link->words, sizeof(link->words), (void *)fp))
		return false;
	link->address = fp;
	capture->next_link = link->words[0];
	/* A chain only goes down where it moves to another stack, or where it loops. */
	if (capture->next_link <= fp && ++capture->switches > MAX_STACK_SWITCHES)
		capture->next_link = 0;

	for (int i = 0; i < SAMPLE_STACK_SECTIONS; i++) {
		const struct span *copied = &capture->copied[i];

		if (fp >= copied->start && fp + sizeof(link->words) <= copied->end)
			return true;
	}
	capture->links++;
	sample->data_size += sizeof(*link);
	return true;
}

__noinline int add_link_batch(struct capture *capture)
{
	for (int i = 0; i < LINK_BATCH; i++)
		if (!add_link(capture))
			return false;
	return true;
}

__noinline int follow_frame_pointers(struct capture *capture)
{
	struct sample *sample = current_sample();
	struct sample_section *section =
		sample && capture ? add_section(sample, SECTION_FRAME_LINKS, capture->next_link)
				  : NULL;

	if (!section)
		return 0;
	capture->has_links = true;
	for (__u32 i = 0; i <= settings.max_links / LINK_BATCH; i++)
		if (!add_link_batch(capture))
			break;
	section->size = capture->links * sizeof(struct sample_link);
	return 0;
}

__noinline int capture_signal_stack(struct capture *capture, __u64 sp, __u64 top,
				    __u64 *interrupted_sp)
{
	if (!interrupted_sp)
		return 0;
	copy_stack(capture, SECTION_SIGNAL_STACK, sp,
		   top - sp > SAMPLE_BLIND_BYTES ? sp + SAMPLE_BLIND_BYTES : top, true);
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
		absent += read_target(&byte, 1, (void *)(sp + (base - sp) / PROBES * i)) != 0;
	return absent <= 1;
}

static __always_inline __u64 find_stack_base(const struct thread_stacks *stacks, __u64 sp)
{
	/* The first function pops argc, so the stack pointer can be a little above the base. */
	if (sp >= stacks->mappings_top && stacks->main_base + ARCH_RED_ZONE - sp < MAIN_STACK_REACH)
		return stacks->main_base;
	if (!stacks->has_block_on_stack)
		return 0;

	__u64 base = arch_thread_block(stacks->thread_pointer);

	return base - sp < THREAD_STACK_REACH && is_one_stack(sp, base) ? base : 0;
}

/*
 * What seems to be another stack may be the thread's own, below a large frame that is mostly
 * untouched. The first function of a Ruby thread has one. Its callers are then at the base.
 */
__noinline int copy_possible_base(struct capture *capture, __u64 sp, __u64 thread_pointer)
{
	__u64 start = thread_pointer - SAMPLE_BASE_BYTES;
	char byte;

	if (start - sp >= THREAD_STACK_REACH || !arch_thread_block(thread_pointer))
		return 0;
	for (int i = 0; i < SAMPLE_BASE_BYTES / SAMPLE_PAGE && read_target(&byte, 1, (void *)start);
	     i++)
		start = (start | (SAMPLE_PAGE - 1)) + 1;
	return copy_stack(capture, SECTION_STACK_BASE, start, thread_pointer, false);
}

static __always_inline bool is_on_signal_stack(const struct thread_stacks *stacks, __u64 sp)
{
	return sp - stacks->signal_start < stacks->signal_size;
}

/* The sample must have its registers. */
static __always_inline void capture_stack_base(struct sample *sample,
					       const struct thread_stacks *stacks)
{
	if (!is_on_signal_stack(stacks, sample->registers[REG_SP]))
		sample->stack_base = find_stack_base(stacks, sample->registers[REG_SP]);
}

static __always_inline void capture_stack(struct sample *sample, const struct thread_stacks *stacks,
					  struct capture *capture)
{
	__u64 sp = sample->registers[REG_SP];

	capture->thread_pointer = stacks->thread_pointer;
	capture->next_link = sample->registers[REG_FP];
	if (is_on_signal_stack(stacks, sp)) {
		capture_signal_stack(capture, sp, stacks->signal_start + stacks->signal_size, &sp);
		sample->stack_base = sp ? find_stack_base(stacks, sp) : 0;
	}

	__u64 base = sample->stack_base;

	if (base && base <= sp + settings.stack_bytes) {
		copy_stack(capture, SECTION_STACK, sp, base, true);
		return;
	}
	if (base) {
		copy_stack(capture, SECTION_STACK, sp, sp + settings.stack_bytes, true);
		copy_stack(capture, SECTION_STACK_BASE, base - SAMPLE_BASE_BYTES, base, true);
	} else if (sp) {
		__u64 reach = capture->has_deep_stacks ? settings.stack_bytes : SAMPLE_BLIND_BYTES;

		copy_stack(capture, SECTION_STACK, sp, sp + reach, false);
		if (stacks->has_block_on_stack)
			copy_possible_base(capture, sp, stacks->thread_pointer);
	}
	follow_frame_pointers(capture);
}
