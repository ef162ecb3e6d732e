/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Capturing in a process that user space has not met, if it has met another of the same program.
 * Part of sampler.bpf.c.
 *
 * Only the places of the VMs' files differ between the two, and the loader's list has those.
 */
#pragma once

#include "capture.h"

#define MOST_LIBRARIES 128

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 256);
	__type(key, __u64);
	__type(value, struct program_settings);
} programs SEC(".maps");

/* Returns the next entry's address, or 0. */
__noinline __u64 locate_vms(struct capture_settings *out, const struct program_settings *program,
			    __u64 link_map)
{
	struct {
		__u64 bias, name, dynamic, next;
	} entry;

	if (!out || !program || read_target(&entry, sizeof(entry), (void *)link_map))
		return 0;
	for (int i = 0; i < CAPTURE_VMS; i++) {
		if (program->capture.vms[i].dynamic != entry.dynamic - entry.bias)
			continue;
		out->vms[i].tag = program->capture.vms[i].tag;
		out->vms[i].bias = entry.bias;
	}
	return entry.next;
}

/* Returns whether the program is known. */
__noinline int find_program_settings(struct capture_settings *out)
{
	const struct sample *sample = current_sample();
	const struct program_settings *program =
		sample ? bpf_map_lookup_elem(&programs, &sample->program) : NULL;
	__u64 next;

	if (!out || !program)
		return false;
	bpf_probe_read_kernel(out, sizeof(*out), &program->capture);
	for (int i = 0; i < CAPTURE_VMS; i++)
		out->vms[i].tag = 0;
	if (read_target(&next, sizeof(next),
			(void *)(sample->program_start + program->debug_slot)) ||
	    read_target(&next, sizeof(next), (void *)(next + WORD_SIZE)))
		return false;
	for (int i = 0; next && i < MOST_LIBRARIES; i++)
		next = locate_vms(out, program, next);
	return true;
}
