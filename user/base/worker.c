#include "base/worker.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* The shortest that the scheduler grants. */
#define SLICE (MILLISECOND / 10)

bool worker_start(struct worker *worker, void *(*run)(void *), void *context, struct error *error)
{
	sigset_t all, saved;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	errno = pthread_create(&worker->thread, NULL, run, context);
	worker->is_started = !errno;
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return worker->is_started ||
	       error_fail(error, "cannot start a thread: %m; raise the limit on tasks");
}

void worker_join(struct worker *worker)
{
	if (worker->is_started)
		pthread_join(worker->thread, NULL);
	worker->is_started = false;
}

void worker_stop(struct worker *worker)
{
	worker_lock(worker);
	worker->is_stopping = true;
	worker_wake(worker);
	worker_unlock(worker);
	worker_join(worker);
}

void worker_lock(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
}

void worker_unlock(struct worker *worker)
{
	pthread_mutex_unlock(&worker->lock);
}

void worker_wait(struct worker *worker, uint64_t deadline)
{
	struct timespec time = clock_to_timespec(deadline);

	if (deadline == UINT64_MAX)
		pthread_cond_wait(&worker->changed, &worker->lock);
	else
		pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &time);
}

void worker_wake(struct worker *worker)
{
	pthread_cond_broadcast(&worker->changed);
}

uint64_t worker_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

void worker_ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0))
		return;
	attributes.runtime = SLICE;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}
