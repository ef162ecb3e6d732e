/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The buffers in which samples are put together. Part of sampler.bpf.c.
 *
 * With enough of them, each CPU has its own. Otherwise a CPU holds one for the length of a sample.
 */
#pragma once

#include "capture.h"

/* A per-CPU map cannot hold values this large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
} scratch SEC(".maps");

/*
 * The indices of the shared buffers that no CPU holds. A lock of our own would need an atomic
 * exchange, which arm64 lacks before Linux 5.18.
 */
struct {
	__uint(type, BPF_MAP_TYPE_STACK);
	__type(value, __u32);
} scratch_free SEC(".maps");

/* The index of the buffer that this CPU holds. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} scratch_held SEC(".maps");

static __always_inline __u32 *held_index(void)
{
	return bpf_map_lookup_elem(&scratch_held, &(__u32){ 0 });
}

/* Returns whether this CPU now holds a buffer. */
static __always_inline bool scratch_acquire(void)
{
	if (!settings.shared_buffers)
		return true;

	__u32 *index = held_index();

	return index && !bpf_map_pop_elem(&scratch_free, index);
}

static __always_inline void scratch_release(void)
{
	__u32 *index = settings.shared_buffers ? held_index() : NULL;

	if (index)
		bpf_map_push_elem(&scratch_free, index, BPF_ANY);
}

static __always_inline struct sample *current_sample(void)
{
	if (!settings.shared_buffers)
		return bpf_map_lookup_elem(&scratch, &(__u32){ bpf_get_smp_processor_id() });

	__u32 *index = held_index();

	return index ? bpf_map_lookup_elem(&scratch, index) : NULL;
}

/* What would take too much of BPF's stack. */
struct workspace {
	__u8 vm[CAPTURE_WORKSPACE_BYTES]; /* first, since a VM's capture takes the whole for this */
	struct thread_stacks stacks;
	struct capture capture;
	struct capture_settings from_program;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct workspace));
} workspaces SEC(".maps");

static __always_inline void *current_workspace(void)
{
	return bpf_map_lookup_elem(&workspaces, &(__u32){ 0 });
}
