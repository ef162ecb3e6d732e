#include "runtimes/hotspot/agent/thread.h"

#include <pthread.h>
#include <signal.h>

bool thread_start(void *(*body)(void *context), void *context)
{
	sigset_t all, old;
	pthread_t thread;

	/* The JVM's signal handlers expect threads of its own. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);

	bool started = !pthread_create(&thread, NULL, body, context);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (started)
		pthread_detach(thread);
	return started;
}
