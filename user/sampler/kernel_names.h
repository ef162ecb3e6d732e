/*
 * The names of kernel addresses, as of a time.
 *
 * The kernel can say only what is at an address now. Modules, BPF programs and probes' trampolines
 * come and go, so its answer for those holds only back to the last load or unload at that address.
 */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "base/idmap.h"
#include "sampler/perf_buffer.h"

/* The latest that are remembered one by one. */
#define KERNEL_CHANGES 256

struct kernel_name {
	const char *text; /* NULL if it is unknown */
	bool is_lasting;  /* no other code will ever be at that address */
};

struct sampler_bpf;

struct kernel_names {
	const struct sampler_bpf *bpf;
	struct bpf_link *module_links[2]; /* NULL in a kernel that has no modules */
	/* Calls kernel_names_take_changes() with all the records that the kernel has by now. */
	void (*catch_up)(struct kernel_names *names);
	struct clock clock;

	struct kernel_change changes[KERNEL_CHANGES];
	size_t change_count;
	uint64_t anywhere; /* the time of the last change whose place is unknown, or forgotten */

	/* For the addresses that are not lasting. */
	struct idmap by_address; /* the latest answer */
	struct arena answers;
};

/* The BPF object must be loaded. A zeroed one can be deinitialised. */
void kernel_names_init(struct kernel_names *names, const struct sampler_bpf *bpf,
		       void (*catch_up)(struct kernel_names *names));
void kernel_names_deinit(struct kernel_names *names);

/* Takes the changes out of the batch, and notes any of modules. */
void kernel_names_take_changes(struct kernel_names *names, struct perf_batch *batch);

/* The text is valid until the next call. */
struct kernel_name kernel_names_find(struct kernel_names *names, uint64_t address, uint64_t time);
