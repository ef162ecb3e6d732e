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

bool switcher_init(struct switcher *switcher, struct error *error)
{
	switcher->socket = child_start("jitprof-switch", fork_sessions, NULL, error);
	return switcher->socket >= 0 && !fcntl(switcher->socket, F_SETFL, O_NONBLOCK);
}

void switcher_deinit(struct switcher *switcher)
{
	cleanup_fd(&switcher->socket);
}

int switcher_open(const struct switcher *switcher, const struct proc *proc,
		  const struct runtime *runtime, struct error *error)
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
	    message_send(switcher->socket, &subject, sizeof(subject), theirs))
		return take_fd(&ours);
	error_set(error, "cannot start a process for that: %m; raise the limits on open files and "
			 "processes");
	return -1;
}

enum switch_state switcher_check(const struct switch_target *target, const struct runtime *runtime,
				 struct error *error)
{
	const struct switch_request request = { .has_dump = target->has_dump };
	CLEANUP(switcher_deinit) struct switcher switcher;
	struct switch_report report;

	if (!switcher_init(&switcher, error))
		return SWITCH_IMPOSSIBLE;

	AUTO_CLOSE int session = switcher_open(&switcher, target->proc, runtime, error);

	if (session < 0)
		return SWITCH_IMPOSSIBLE;
	if (!message_send(session, &request, sizeof(request), -1) ||
	    !message_await(session, CHECK_PATIENCE) ||
	    message_receive(session, &report, sizeof(report), NULL) != sizeof(report))
		return switch_refuse(SWITCH_IMPOSSIBLE, error, SWITCH_SILENT);
	*error = report.error;
	return report.state;
}
