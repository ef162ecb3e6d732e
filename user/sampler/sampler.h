/*
 * The kernel's side of profiling: the BPF program, its ring of samples, and process events.
 *
 * Events flow from creation on. Samples flow once it is started: for a scope, or else for the
 * processes that have been added and the children that those fork afterwards.
 */
#pragma once

#include "sampler/event.h"
#include "sampler/sample.h"

#define SAMPLER_DEFAULT_DEPTH 2048
#define SAMPLER_DEFAULT_STACK (256 * 1024)
#define SAMPLER_STACK_MIN (8 * 1024)
#define SAMPLER_STACK_MAX (2 * 1024 * 1024)

struct sampler_options {
	unsigned frequency;
	unsigned stack_bytes;
	unsigned max_depth;
	enum sampler_scope scope;
	const char *cgroup; /* the path, for SCOPE_CGROUP */
};

struct sampler_losses {
	uint64_t dropped;    /* samples for which the ring had no room */
	uint64_t unfollowed; /* children for which the table of targets had none */
	uint64_t throttles;  /* times that the kernel paused sampling */
};

/* The sample is valid only during the call. */
typedef void sample_handler(const struct sample *sample, void *context);

struct sampler *sampler_create(const struct sampler_options *options, struct error *error);
void sampler_destroy(struct sampler *sampler);

bool sampler_add_target(struct sampler *sampler, pid_t pid, struct error *error);
void sampler_start(struct sampler *sampler);
/* Events go on. */
void sampler_stop(struct sampler *sampler);

/*
 * The first is readable when the ring is filling up, or has the first sample of a process in the
 * scope. The second is when there are events; with a scope, only when there are many.
 */
int sampler_samples_fd(const struct sampler *sampler);
int sampler_events_fd(const struct sampler *sampler);

void sampler_read_samples(struct sampler *sampler, sample_handler *handler, void *context);

/* Hands over, in order of time, the events up to `until`, which must be in the past. */
void sampler_read_events(struct sampler *sampler, uint64_t until, event_handler *handler,
			 void *context);

/* The kernel function at an address, or NULL. Valid until the next call. */
const char *sampler_kernel_name(struct sampler *sampler, uint64_t address);

struct sampler_losses sampler_losses(const struct sampler *sampler);
