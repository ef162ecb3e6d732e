/*
 * Attaching a reader to each VM in each process, and telling BPF what to capture there.
 *
 * A VM is recognised by what a file holds, not by its name. Each file is examined once.
 */
#pragma once

#include "sampler/sampler.h"
#include "target/tracker.h"
#include "vm/vm.h"

struct vm_table {
	struct tracker_observer observer;
	const struct runtime *const *runtimes; /* those that may be read; it ends with NULL */
	struct vm_context context;
	struct sampler *sampler;
	struct idmap captured; /* by pid, the process that BPF's settings are for */
	bool has_read;	       /* a reader has been attached to some process */
	bool warned_full;
	bool warned_forbidden;
};

/* With no `runtimes`, nothing is read or captured. */
void vm_table_init(struct vm_table *table, const struct runtime *const *readable,
		   const struct vm_options *options, struct sampler *sampler,
		   const struct clock *clock);

/* The tracker must have been deinitialised. */
void vm_table_deinit(struct vm_table *table);

/*
 * Shows the process's readers a sample that has just left the ring. Returns how soon the ring must
 * be looked at again, if that is to spare the next samples waking us; or UINT64_MAX.
 */
uint64_t vm_table_observe(struct vm_table *table, struct process *process,
			  const struct sample *sample, bool will_wait);

/* Tells BPF of whatever more the process's readers have learnt to capture. */
void vm_table_refresh(struct vm_table *table, struct process *process);

/* Has each sample of the process copy the words at `owner`. An address of 0 frees the slot. */
void vm_table_watch_lock(struct vm_table *table, struct process *process, size_t slot,
			 uint64_t owner);
