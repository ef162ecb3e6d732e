/*
 * How tests drive a workload. It prints "ready" and works until a line on stdin gives it a number
 * of milliseconds. After that much more CPU time it prints "done". It ends when stdin does, once
 * any such time is up. With RESTS in its environment, it works only when it is asked to.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline, noclone, used))
/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("")

struct control {
	bool announced;
	bool rests;
	unsigned requests; /* lines read */
	uint64_t deadline;
};

static inline uint64_t nanoseconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(unsigned rounds)
{
	while (rounds--)
		__asm__ volatile("");
}

static inline void say(const char *word)
{
	dprintf(STDOUT_FILENO, "%s\n", word);
}

static inline bool keep_going(struct control *control)
{
	char line[32] = "";

	if (!control->announced) {
		control->rests = getenv("RESTS");
		say("ready");
	}
	control->announced = true;
	if (control->deadline && nanoseconds(CLOCK_PROCESS_CPUTIME_ID) < control->deadline)
		return true;
	if (control->deadline)
		say("done");
	control->deadline = 0;
	if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, control->rests ? -1 : 0) <= 0)
		return true;
	if (read(STDIN_FILENO, line, sizeof(line) - 1) <= 0)
		return false;
	control->requests++;
	control->deadline =
		nanoseconds(CLOCK_PROCESS_CPUTIME_ID) + strtoull(line, NULL, 10) * 1000000;
	return true;
}
