/*
 * The kernel's side of profiling: the BPF program, its ring of samples, and process events.
 *
 * Events flow from creation on. Samples flow once it is started: for a scope, or else for the
 * processes that have been added and the children that those fork afterwards.
 *
 * Both are kept, within a bound, while the reader is late: that is, outside sampler_wait().
 */
#pragma once

#include "sampler/event.h"
#include "sampler/kernel_names.h"
#include "sampler/load.h"

#define SAMPLER_DEFAULT_DEPTH 2048
#define SAMPLER_DEFAULT_STACK (256 * 1024)
#define SAMPLER_STACK_MIN (8 * 1024)
#define SAMPLER_STACK_MAX (2 * 1024 * 1024)

struct sampler_losses {
	uint64_t dropped;    /* samples for which there was no room, and the next two */
	uint64_t throttled;  /* samples that the kernel left out, to limit its time in interrupts */
	uint64_t late;	     /* samples of waiting threads that came too late, or found no room */
	uint64_t unfollowed; /* children for which the table of targets had none */
};

struct sampler *sampler_create(const struct sampler_options *options, struct error *error);
void sampler_destroy(struct sampler *sampler);

bool sampler_add_target(struct sampler *sampler, pid_t pid, struct error *error);
/* Whether the process has been added, or forked by a target. */
bool sampler_has_target(const struct sampler *sampler, pid_t pid);

/* Settings outlast their process, and its exec(), until cleared. Fails if too many have some. */
bool sampler_set_capture(struct sampler *sampler, pid_t pid,
			 const struct capture_settings *capture);
void sampler_clear_capture(struct sampler *sampler, pid_t pid);

/* For the processes that have no settings of their own. `key` is a sample's `program`. */
void sampler_set_program(struct sampler *sampler, uint64_t key,
			 const struct program_settings *program);

/* Without one, sampling goes on until it is stopped. Call this before starting. */
void sampler_set_schedule(struct sampler *sampler, const struct sampler_schedule *schedule);

void sampler_start(struct sampler *sampler);
/* Events go on. */
void sampler_stop(struct sampler *sampler);

/*
 * Sleeps for `span`, or until `fd` is readable, the ring is filling up, or it has an urgent sample:
 * the first of a process in the scope, or one whose capture settings say so. With `for_events`,
 * also until there is an event, or in a scope many. Returns whether events ended the sleep.
 */
bool sampler_wait(struct sampler *sampler, bool for_events, int fd, uint64_t span);

/*
 * The handler must be quick: nothing else can empty the kernel's buffers meanwhile. It gets samples
 * until they have passed `most` bytes. Returns whether some may be left.
 */
bool sampler_read_samples(struct sampler *sampler, size_t most, sample_handler *handler,
			  void *context);

/* Hands over, in order of time, the events up to `until`, which must be in the past. */
void sampler_read_events(struct sampler *sampler, uint64_t until, event_handler *handler,
			 void *context);

/* The kernel function that was at an address at `time`. Its text is valid until the next call. */
struct kernel_name sampler_kernel_name(struct sampler *sampler, uint64_t address, uint64_t time);

struct sampler_losses sampler_losses(const struct sampler *sampler);

/* The samples dropped in the schedule's first window, and at each further call in its next. */
uint64_t sampler_take_dropped(struct sampler *sampler);
