/*
 * Threads that wait in each way, and one that holds the mutex that `lookup` wants. It holds it in
 * rebuild(), where it sleeps if it is given an argument, and otherwise computes.
 */
#include <pthread.h>
#include <sys/socket.h>

#include "../control.h"

static pthread_mutex_t stock = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static bool sleeps;

static inline __attribute__((always_inline)) void pass_time(uint64_t milliseconds, bool asleep)
{
	uint64_t end = nanoseconds(CLOCK_MONOTONIC) + milliseconds * 1000000;

	while (!asleep && nanoseconds(CLOCK_MONOTONIC) < end)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	if (asleep)
		usleep(milliseconds * 1000);
}

OPAQUE static void rebuild(void)
{
	pthread_mutex_lock(&stock);
	pass_time(100, sleeps);
	pthread_mutex_unlock(&stock);
	KEEP_FRAME();
}

OPAQUE static void unlocked_decoy(void)
{
	pass_time(30, sleeps);
	KEEP_FRAME();
}

OPAQUE static void holder(void)
{
	rebuild();
	unlocked_decoy();
	KEEP_FRAME();
}

OPAQUE static void lookup(void)
{
	pthread_mutex_lock(&stock);
	pthread_mutex_unlock(&stock);
	usleep(1000);
	KEEP_FRAME();
}

/* Two of these contend for a lock of their own. */
OPAQUE static void decoy(void)
{
	pthread_mutex_lock(&other);
	usleep(20000);
	pthread_mutex_unlock(&other);
	usleep(100);
	KEEP_FRAME();
}

OPAQUE static void nap(void)
{
	sleep(1000);
	KEEP_FRAME();
}

OPAQUE static void poll_nothing(void)
{
	poll(NULL, 0, 1000000);
	KEEP_FRAME();
}

OPAQUE static void receive(void)
{
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || read(ends[0], &byte, 1))
		abort();
}

OPAQUE static void await_condition(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	pthread_cond_wait(&condition, &mutex);
	pthread_mutex_unlock(&mutex);
}

static void *repeat(void *run)
{
	for (;;)
		((void (*)(void))run)();
	return NULL;
}

int main(int argc, char **argv)
{
	void (*const runs[])(void) = { holder, lookup,	     decoy,   decoy,
				       nap,    poll_nothing, receive, await_condition };
	pthread_t thread;

	sleeps = argc > 1;
	for (size_t i = 0; i < sizeof(runs) / sizeof(*runs); i++)
		pthread_create(&thread, NULL, repeat, runs[i]);
	say("ready");
	while (getchar() != EOF)
		continue;
}
