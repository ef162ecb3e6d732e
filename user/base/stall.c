#include "base/stall.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"

/* Blocked and never read, this one stands for the signals that have been. */
#define ENDING_SIGNAL SIGRTMIN
/* O_NONBLOCK would affect whoever shares the descriptor, so a timer interrupts the write. */
#define TICK_SIGNAL (SIGRTMIN + 1)
#define TICK (100 * MILLISECOND)

static sigset_t only(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

void stall_limit_waits(void)
{
	sigset_t ending = only(ENDING_SIGNAL), pending;

	pthread_sigmask(SIG_BLOCK, &ending, NULL);
	if (!sigpending(&pending) && !sigismember(&pending, ENDING_SIGNAL))
		kill(getpid(), ENDING_SIGNAL);
}

static bool is_told_to_end(void)
{
	sigset_t pending;

	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
		sigismember(&pending, ENDING_SIGNAL));
}

static void on_tick(int number)
{
	(void)number;
}

/* Returns 0 or an errno. */
static int write_between_ticks(int fd, const char *data, size_t size)
{
	for (uint64_t done = 0, since_told = 0; done < size;) {
		ssize_t put = write(fd, data + done, size - done);

		if (put > 0) {
			done += (size_t)put;
			since_told = 0;
		} else if (put < 0 && errno != EINTR && errno != EAGAIN) {
			return errno;
		} else if (errno == EAGAIN &&
			   poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1) > 0) {
			continue;
		} else if (is_told_to_end() && (since_told += TICK) >= STALL_SECONDS * SECOND) {
			return ETIME;
		}
	}
	return 0;
}

bool stall_write(int fd, const void *data, size_t size)
{
	const struct itimerspec ticks = { .it_value.tv_nsec = TICK, .it_interval.tv_nsec = TICK };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = TICK_SIGNAL,
				  ._sigev_un._tid = gettid() };
	sigset_t tick = only(TICK_SIGNAL), saved;
	timer_t timer;

	sigaction(TICK_SIGNAL, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	pthread_sigmask(SIG_UNBLOCK, &tick, &saved);

	bool has_timer = !timer_create(CLOCK_MONOTONIC, &event, &timer);

	if (has_timer)
		timer_settime(timer, 0, &ticks, NULL);

	int cause = write_between_ticks(fd, data, size);

	if (has_timer)
		timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (cause)
		errno = cause;
	return !cause;
}
