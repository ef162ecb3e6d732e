/*
 * Sampling suspended tasks: when to look at each process, and what a look weighs.
 *
 * A look is due on every tick, unless that would take more than a share of a CPU. It then stands
 * for all the ticks since the last. Its time is chosen before anything is seen, so shares are fair.
 */
#pragma once

#include "symbolize/resolver.h"
#include "vm/vm_table.h"

typedef void resolved_sample_handler(const struct resolved_sample *sample, void *context);

struct task_losses {
	uint64_t torn;	 /* samples of tasks that changed while they were read */
	uint64_t missed; /* those of looks that came too late, or failed */
};

struct task_sampler {
	struct tracker_observer observer;
	struct vm_table *vms;
	struct resolver *resolver;
	resolved_sample_handler *handler;
	void *context;

	uint64_t start;
	uint64_t end; /* 0 unless it is sampling */
	uint64_t period;
	uint64_t random;
	ARRAY(struct task_source *) sources; /* one for each VM that has tasks */
	struct idmap by_serial;		     /* the first of each process's */
	struct vm_tasks tasks;
	runtime_set remarked; /* on, for tasks that cannot be listed */

	uint64_t samples;
	struct task_losses losses;
};

/* It must not move afterwards. Its observer must be added to the tracker. */
void task_sampler_init(struct task_sampler *sampler, struct vm_table *vms,
		       struct resolver *resolver, resolved_sample_handler *handler, void *context);
/* The tracker must have been deinitialised. */
void task_sampler_deinit(struct task_sampler *sampler);

void task_sampler_start(struct task_sampler *sampler, uint64_t start, uint64_t end,
			uint64_t period);
/* Takes the last looks, for the ticks up to `end`. */
void task_sampler_stop(struct task_sampler *sampler, uint64_t end);

/* A process is looked at from its first sample on. */
void task_sampler_meet(struct task_sampler *sampler, struct process *process,
		       const struct sample *sample);

static inline uint64_t task_sampler_dropped(const struct task_sampler *sampler)
{
	return sampler->losses.torn + sampler->losses.missed;
}

/* Returns UINT64_MAX if no look is planned. */
uint64_t task_sampler_next_due(const struct task_sampler *sampler);
/* Takes the looks that are due. None is taken from `gate` on. */
void task_sampler_run(struct task_sampler *sampler, uint64_t gate);
