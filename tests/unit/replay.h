/*
 * Stands in for the kernel and for time, so that the loop can be tested without root or waiting.
 *
 * It defines sampler/sampler.h's functions and clock_gettime(), which the linker then takes from
 * here. Time passes only in sampler_wait(). Targets are idle children, whose code is made up.
 */
#pragma once

#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/clock.h"
#include "builder.h"
#include "inert_sampler.h"

#define CODE 0x10000
#define CODE_SIZE 0x100
#define STACK 0x70000
/* A caller's frame pointer and return address, and a word of locals on each side. */
#define FRAME_SIZE 32

struct sampler {
	ARRAY(struct sample *) samples; /* in order of time; each is sent once its time has come */
	size_t sent;
	ARRAY(struct event) events;
	struct capture_settings capture; /* the last to be set */
	uint64_t dropped;
	uint64_t dropped_in[8]; /* each window's part of those */
	size_t window;
	uint64_t elapsed;
	uint64_t origins[CLOCK_BOOTTIME + 1];
	ARRAY(pid_t) children;
};

static struct sampler kernel;

int clock_gettime(clockid_t id, struct timespec *time)
{
	if (id < 0 || id > CLOCK_BOOTTIME || !kernel.origins[id])
		return (int)syscall(SYS_clock_gettime, id, time);
	*time = clock_to_timespec(kernel.origins[id] + kernel.elapsed);
	return 0;
}

static inline uint64_t replay_now(void)
{
	struct clock clock;

	clock_init(&clock);
	return clock_now(&clock);
}

/* Call this once the targets have been started: to jitprof, no record is older than its writer. */
static inline uint64_t replay_stop_clocks(void)
{
	const clockid_t clocks[] = { CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME };
	struct timespec time;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		clock_gettime(clocks[i], &time);
		kernel.origins[clocks[i]] = clock_from_timespec(time);
	}
	return replay_now();
}

static inline pid_t replay_add_child(void)
{
	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	assert_true(pid > 0);
	return *array_add(&kernel.children) = pid;
}

static inline int replay_reset(void **state)
{
	for (size_t i = 0; i < kernel.samples.count; i++)
		free(kernel.samples.items[i]);
	for (size_t i = 0; i < kernel.children.count; i++) {
		kill(kernel.children.items[i], SIGKILL);
		waitpid(kernel.children.items[i], NULL, 0);
	}
	array_free(&kernel.samples);
	array_free(&kernel.events);
	array_free(&kernel.children);
	kernel = (struct sampler){ 0 };
	return 0;
}

#define REPLAY(test) cmocka_unit_test_teardown(test, replay_reset)

/* `path` is empty for anonymous memory. */
static inline void replay_map(pid_t pid, uint64_t time, uint64_t start, const char *path)
{
	*array_add(&kernel.events) = (struct event){
		.kind = EVENT_MAP,
		.time = time,
		.pid = pid,
		.mapping = { .start = start,
			     .end = start + CODE,
			     .inode = *path != '\0',
			     .is_executable = true,
			     .path = path },
	};
}

/*
 * A sample `depth` calls deep, with frame pointers. Frame N runs in the middle of function N, which
 * is the Nth piece of CODE_SIZE bytes. `stack_bytes` of stack are sent, or else what the frames
 * take.
 */
static inline struct sample *replay_sample(pid_t pid, uint64_t time, size_t depth,
					   size_t stack_bytes)
{
	uint32_t size = (uint32_t)MAX(stack_bytes, depth * FRAME_SIZE);
	struct sample *sample =
		alloc_zeroed(1, sizeof(*sample) + sizeof(struct sample_section) + size);
	struct sample_section *stack = (void *)sample->data;
	uint64_t *words = (void *)stack->bytes;

	*sample = (struct sample){
		.time = time,
		.pid = (uint32_t)pid,
		.tid = (uint32_t)pid + 1,
		.process_name = "target",
		.registers = { [REG_PC] = CODE + CODE_SIZE / 2,
			       [REG_SP] = STACK,
			       [REG_FP] = STACK + FRAME_SIZE - FRAME_RECORD_SIZE },
		.stack_base = STACK + depth * FRAME_SIZE,
		.weight = 1,
		.flags = SAMPLE_HAS_USER,
		.data_size = sizeof(*stack) + size,
	};
	*stack = (struct sample_section){ .tag = SECTION_STACK, .size = size, .address = STACK };
	for (size_t caller = 1; caller < depth; caller++) {
		uint64_t *record = &words[(caller * FRAME_SIZE - FRAME_RECORD_SIZE) / WORD_SIZE];

		record[0] = STACK + (caller + 1) * FRAME_SIZE - FRAME_RECORD_SIZE;
		record[1] = CODE + caller * CODE_SIZE + CODE_SIZE / 2;
	}
	return *array_add(&kernel.samples) = sample;
}

/* Logs function N, with no machine code to infer a rule from. */
static inline void replay_log(struct builder *out, uint64_t time, size_t function, const char *name)
{
	uint64_t address = CODE + function * CODE_SIZE;

	add_record(out, JITDUMP_LOAD, time, strlen(name) + 1,
		   (uint64_t[]){ PID_AND_TID, address, address, CODE_SIZE, time + function }, 5);
	add_string(out, name);
}

struct sampler *sampler_create(const struct sampler_options *options, struct error *error)
{
	return &kernel;
}

void sampler_destroy(struct sampler *sampler)
{
}

bool sampler_set_capture(struct sampler *sampler, pid_t pid, const struct capture_settings *capture)
{
	sampler->capture = *capture;
	return true;
}

void sampler_clear_capture(struct sampler *sampler, pid_t pid)
{
	sampler->capture = (struct capture_settings){ 0 };
}

void sampler_stop(struct sampler *sampler)
{
	while (sampler->samples.count > sampler->sent &&
	       sampler->samples.items[sampler->samples.count - 1]->time > replay_now())
		free(sampler->samples.items[--sampler->samples.count]);
}

bool sampler_wait(struct sampler *sampler, bool for_events, int fd, uint64_t span)
{
	uint64_t now = replay_now();

	if (sampler->capture.urgency && sampler->sent < sampler->samples.count)
		span = MIN(span, clock_before(sampler->samples.items[sampler->sent]->time, now));
	/* Even a wait for nothing takes time. */
	sampler->elapsed += MAX(span, 1);
	return false;
}

bool sampler_read_samples(struct sampler *sampler, size_t most, sample_handler *handler,
			  void *context)
{
	uint64_t now = replay_now();

	while (sampler->sent < sampler->samples.count &&
	       sampler->samples.items[sampler->sent]->time <= now)
		handler(sampler->samples.items[sampler->sent++], context);
	return false;
}

void sampler_read_events(struct sampler *sampler, uint64_t until, event_handler *handler,
			 void *context)
{
	while (sampler->events.count && sampler->events.items[0].time <= until) {
		handler(&sampler->events.items[0], context);
		array_remove(&sampler->events, 0, 1);
	}
}

struct kernel_name sampler_kernel_name(struct sampler *sampler, uint64_t address, uint64_t time)
{
	return (struct kernel_name){ 0 };
}

struct sampler_losses sampler_losses(const struct sampler *sampler)
{
	return (struct sampler_losses){ .dropped = sampler->dropped };
}

uint64_t sampler_take_dropped(struct sampler *sampler)
{
	size_t window = sampler->window++;

	return window < ARRAY_SIZE(sampler->dropped_in) ? sampler->dropped_in[window] : 0;
}
