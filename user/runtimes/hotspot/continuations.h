/*
 * Running virtual threads. One that has resumed has only its top frames on its carrier's stack.
 * The last of those returns to a barrier, and the rest are frozen in chunks on the Java heap.
 */
#pragma once

#include "runtimes/hotspot/process.h"

/* Lists the rules that may lead from the barrier to the carrier, and fails after the last. */
bool hotspot_guess_carrier(struct cfi_rule *rule, unsigned attempt);

/* Whether such a guess is right. */
bool hotspot_is_carrier(struct hotspot_process *hotspot, const struct registers *guessed,
			struct cfi_memory *stack);

/* Adds the calls that the barrier stands for in the sample. Returns whether that is all of them. */
bool hotspot_add_frozen_callers(struct hotspot_process *hotspot,
				const struct physical_frame *barrier, struct vm_expansion *out);

/* The frame at which the sample's carrier entered a virtual thread, or NULL. */
const struct physical_frame *hotspot_find_task_entry(struct hotspot_process *hotspot);

/* If the sample is in a virtual thread, this leaves out the carrier's frames. */
void hotspot_end_at_task(struct hotspot_process *hotspot);
