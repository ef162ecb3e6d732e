#include "control/switcher.h"

#include <fcntl.h>
#include <signal.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/message.h"

#define CHECK_PATIENCE (3 * SECOND)

static void fork_sessions(int socket, void *context)
{
	struct switch_subject subject;
	int session;

	(void)context;
	child_close_stderr();
	signal(SIGCHLD, SIG_IGN); /* so that the kernel reaps the sessions */
	while (message_receive(socket, &subject, sizeof(subject), &session) == sizeof(subject)) {
		if (session >= 0 && !fork()) {
			close(socket);
			switch_session_run(session, &subject);
			_exit(EXIT_SUCCESS);
		}
		cleanup_fd(&session);
	}
}

int switcher_start(struct error *error)
{
	AUTO_CLOSE int socket = child_start("jitprof-switch", fork_sessions, NULL, error);

	return socket >= 0 && !fcntl(socket, F_SETFL, O_NONBLOCK) ? take_fd(&socket) : -1;
}

int switcher_open(int switcher, const struct proc *proc, const struct runtime *runtime,
		  struct error *error)
{
	const struct switch_subject subject = {
		.pid = proc->pid,
		.start_ticks = proc->start_ticks,
		.method = runtime->late_switch,
	};
	int ends[2] = { -1, -1 };
	bool is_paired = message_pair(ends);
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];

	if (is_paired && !fcntl(ours, F_SETFL, O_NONBLOCK) &&
	    message_send(switcher, &subject, sizeof(subject), theirs))
		return take_fd(&ours);
	error_set(error, "cannot start a process for that: %m; raise the limits on open files and "
			 "processes");
	return -1;
}

enum switch_state switcher_check(const struct switch_target *target, const struct runtime *runtime,
				 struct error *error)
{
	const struct switch_request request = { .has_dump = target->has_dump };
	AUTO_CLOSE int switcher = switcher_start(error);
	AUTO_CLOSE int session =
		switcher < 0 ? -1 : switcher_open(switcher, target->proc, runtime, error);
	struct switch_report report;

	if (session < 0)
		return SWITCH_IMPOSSIBLE;
	if (!message_send(session, &request, sizeof(request), -1) ||
	    !message_await(session, CHECK_PATIENCE) ||
	    message_receive(session, &report, sizeof(report), NULL) != sizeof(report))
		return switch_refuse(SWITCH_IMPOSSIBLE, error, SWITCH_SILENT);
	*error = report.error;
	return report.state;
}
