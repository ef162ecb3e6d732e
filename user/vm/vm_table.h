/*
 * The reader that is attached to each process, from when its VM is mapped to its release.
 *
 * A VM is recognised by what a file holds, not by its name. Each file is examined once.
 */
#pragma once

#include "sampler/sampler.h"
#include "target/tracker.h"
#include "vm/reader.h"

struct vm_table {
	struct tracker_observer observer;
	const struct vm_reader *const *readers; /* ends with NULL */
	struct vm_context context;
	struct sampler *sampler;
	struct idmap by_serial;
	struct idmap captured; /* by pid, the process that BPF's settings are for */
	bool has_read;	       /* a reader has been attached to some process */
	bool warned_full;
	bool warned_forbidden;
};

void vm_table_init(struct vm_table *table, const struct vm_reader *const *readers,
		   const struct vm_options *options, struct sampler *sampler);

/* The tracker must have been deinitialised. */
void vm_table_deinit(struct vm_table *table);

/* Returns NULL if no reader is attached. */
static inline struct vm *vm_table_find(const struct vm_table *table, const struct process *process)
{
	return idmap_get(&table->by_serial, process->serial);
}
