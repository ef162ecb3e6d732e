#include "record/stop.h"

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/stall.h"

static bool watch_fd(const struct stop *stop, int fd, uint32_t flags)
{
	struct epoll_event event = { .events = EPOLLIN | flags, .data.fd = fd };

	return !epoll_ctl(stop->epoll, EPOLL_CTL_ADD, fd, &event);
}

void stop_init(struct stop *stop, pid_t command)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal is delivered even if it is ignored, as nohup arranges for this one. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);

	if (command) {
		sigaddset(&signals, SIGQUIT);
		sigaddset(&signals, SIGUSR1);
		sigaddset(&signals, SIGUSR2);
	}

	*stop = (struct stop){ .epoll = epoll_create1(EPOLL_CLOEXEC), .command = command };
	sigprocmask(SIG_BLOCK, &signals, NULL);
	stop->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	watch_fd(stop, stop->signals, 0);
}

static bool asks_to_end(const struct stop *stop, uint32_t number)
{
	return !stop->command || number == SIGINT || number == SIGTERM;
}

static void read_signals(struct stop *stop)
{
	struct signalfd_siginfo info;

	while (read(stop->signals, &info, sizeof(info)) == sizeof(info)) {
		/* A key press reaches the command directly. A hangup may reach only us. */
		bool has_it = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;

		/* After one Ctrl-C, a pager must still get the whole profile. */
		if (asks_to_end(stop, info.ssi_signo) && (!has_it || stop->is_streaming))
			stall_limit_waits();
		stop->requests += asks_to_end(stop, info.ssi_signo);
		if (stop->command && !has_it && (pid_t)info.ssi_pid != stop->command)
			kill(stop->command, (int)info.ssi_signo);
	}
}

void stop_deinit(struct stop *stop)
{
	for (size_t i = 0; i < stop->pidfds.count; i++)
		close(stop->pidfds.items[i]);
	array_free(&stop->pidfds);
	cleanup_fd(&stop->signals);
	cleanup_fd(&stop->epoll);
}

bool stop_watch(struct stop *stop, pid_t pid, struct error *error)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0 || !watch_fd(stop, pidfd, EPOLLONESHOT))
		return error_fail(error, "cannot watch process %d: %m; choose one that is running",
				  pid);
	*array_add(&stop->pidfds) = take_fd(&pidfd);
	stop->running++;
	return true;
}

bool stop_is_due(struct stop *stop)
{
	struct epoll_event events[16];
	int count = epoll_wait(stop->epoll, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == stop->signals)
			read_signals(stop);
		else
			stop->running--;
	}
	return (stop->requests && !stop->command) || stop_has_lost_targets(stop);
}

bool stop_has_lost_targets(const struct stop *stop)
{
	return stop->pidfds.count && !stop->running;
}
