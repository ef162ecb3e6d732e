/*
 * Each argument is NAME=COUNT, for that many threads that run the function of that name and bear
 * it. They all share one CPU. A line on stdin makes the spiky ones do their spike.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "../control.h"

static atomic_uint spikes;

OPAQUE static void parked(void)
{
	pause();
	KEEP_FRAME();
}

OPAQUE static void spinning(void)
{
	spin(1000000);
}

/* Until its child exits, a thread in vfork() cannot be interrupted. */
OPAQUE static void stuck(void)
{
	if (!vfork()) {	 // NOLINT(clang-analyzer-security.insecureAPI.vfork)
		pause(); // NOLINT(clang-analyzer-unix.Vfork)
		_exit(0);
	}
}

OPAQUE static void short_nap(void)
{
	usleep(50);
	KEEP_FRAME();
}

OPAQUE static void other_nap(void)
{
	usleep(51);
	KEEP_FRAME();
}

OPAQUE static void first_caller(void)
{
	short_nap();
	KEEP_FRAME();
}

OPAQUE static void second_caller(void)
{
	volatile char padding[200];

	padding[0] = 0;
	other_nap();
	(void)padding[0];
}

/* A stack that was copied as the thread moved on would mix these two. */
OPAQUE static void restless(void)
{
	first_caller();
	second_caller();
	KEEP_FRAME();
}

OPAQUE static void spike(void)
{
	for (uint64_t end = nanoseconds(CLOCK_THREAD_CPUTIME_ID) + 200000000;
	     nanoseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
		spin(1000000);
	say("done");
}

OPAQUE static void spiky(void)
{
	spin(2000000);
	usleep(10000);
	if (atomic_exchange(&spikes, 0))
		spike();
	KEEP_FRAME();
}

static const struct kind {
	const char *name;
	void (*run)(void);
} kinds[] = {
	{ "parked", parked },	  { "spinning", spinning }, { "stuck", stuck },
	{ "restless", restless }, { "spiky", spiky },
};

static void *repeat(void *kind)
{
	for (;;)
		((const struct kind *)kind)->run();
	return NULL;
}

int main(int argc, char **argv)
{
	cpu_set_t one = { 0 };
	pthread_t thread;

	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int i = 1; i < argc; i++) {
		const struct kind *kind = kinds;

		while (strncmp(argv[i], kind->name, strlen(kind->name)) != 0)
			kind++;
		for (long left = strtol(strchr(argv[i], '=') + 1, NULL, 10); left--;) {
			pthread_create(&thread, NULL, repeat, (void *)kind);
			pthread_setname_np(thread, kind->name);
		}
	}
	say("ready");
	for (int byte; (byte = getchar()) != EOF;)
		spikes += byte == '\n';
}
