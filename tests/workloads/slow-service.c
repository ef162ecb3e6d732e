/* Preloaded into a JVM, makes its service thread as slow to wake as a busy machine can. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "control.h"

#define DELAY 2000000
#define REAL(function) ((__typeof__(function) *)dlvsym(RTLD_NEXT, #function, "GLIBC_2.3.2"))

/* A preempted thread is runnable, so this does not sleep. */
static int dawdle(int result)
{
	uint64_t end = nanoseconds(CLOCK_MONOTONIC) + DELAY;
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	while (!strcmp(name, "Service Thread") && nanoseconds(CLOCK_MONOTONIC) < end)
		;
	return result;
}

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	return dawdle(REAL(pthread_cond_wait)(cond, mutex));
}

int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
			   const struct timespec *abstime)
{
	return dawdle(REAL(pthread_cond_timedwait)(cond, mutex, abstime));
}
