#include "control/switch_session.h"

#include <fcntl.h>
#include <malloc.h>

#include "base/file.h"
#include "base/message.h"
#include "target/tracker.h"

struct session {
	int socket;
	const struct late_switch *method;
	struct process *process; /* until the runtime is on; NULL if it has exited */
	void *undo;		 /* for turn_off() */
};

static bool may_act_as(const struct proc *proc)
{
	SAVED_RIGHTS(saved);

	return rights_assume(&proc->rights, &saved);
}

static enum switch_state attempt(struct session *session, const struct switch_request *request,
				 int *dump, struct error *error)
{
	if (!session->process || !proc_refresh(&session->process->proc))
		return switch_refuse(SWITCH_IMPOSSIBLE, error, SWITCH_EXITED);

	struct switch_target target = process_as_target(session->process);
	/* Whoever has the lock of a stopped process may be waiting for it to continue. */
	bool locks = request->may_switch && !target.proc->is_stopped;
	AUTO_CLOSE int lock = locks ? switch_lock(target.proc, session->socket) : -1;

	target.has_dump = request->has_dump;
	target.accepts_risk = request->accepts_risk;

	enum switch_state state = session->method->check(&target, error);

	if (state == SWITCH_USERS || state == SWITCH_STARTING)
		return state;
	if (!may_act_as(target.proc))
		return switch_refuse(SWITCH_IMPOSSIBLE, error,
				     "jitprof may not act as its user; run jitprof with sudo");
	if (state != SWITCH_OFF || !request->may_switch)
		return state;
	/* No request comes while we owe a report, so anything to read is jitprof's leaving. */
	if (lock < 0 || message_await(session->socket, 0))
		return switch_refuse(SWITCH_STARTING, error,
				     locks ? SWITCH_SILENT : SWITCH_STOPPED);
	session->undo = session->method->turn_on(&target, dump, error);
	return session->undo ? SWITCH_ON : SWITCH_IMPOSSIBLE;
}

static void answer(struct session *session, const struct switch_request *request)
{
	struct switch_report report = { 0 };
	AUTO_CLOSE int dump = -1;

	report.state = attempt(session, request, &dump, &report.error);

	/* Even closing a file can wait for its file system, so jitprof is sent no open one. */
	AUTO_CLOSE int handle = dump >= 0 ? open(FD_PATH(dump), O_PATH | O_CLOEXEC) : -1;

	message_send(session->socket, &report, sizeof(report), handle);
}

/* Returns once the runtime is on, or jitprof has left. `proc` is NULL if the process has. */
static void answer_requests(struct session *session, const struct proc *proc)
{
	struct switch_request request;
	struct tracker tracker;
	struct clock clock;

	clock_init(&clock);
	tracker_init(&tracker, &clock, &poll_policy_for_targets);
	session->process = proc ? tracker_attach(&tracker, proc->pid, NULL) : NULL;
	if (session->process && session->process->proc.start_ticks != proc->start_ticks)
		session->process = NULL;
	while (!session->undo &&
	       message_receive(session->socket, &request, sizeof(request), NULL) == sizeof(request))
		answer(session, &request);
	session->process = NULL;
	tracker_deinit(&tracker);
	malloc_trim(0);
}

void switch_session_run(int socket, const struct switch_subject *subject)
{
	struct session session = { .socket = socket, .method = subject->method };
	struct switch_report report = { .state = SWITCH_STILL_ON };
	CLEANUP(proc_close) struct proc proc;
	bool is_there = proc_open(&proc, subject->pid, &report.error) &&
			proc.start_ticks == subject->start_ticks;

	answer_requests(&session, is_there ? &proc : NULL);
	if (!session.undo)
		return;
	while (!message_await(socket, UINT64_MAX))
		;
	if (!session.method->turn_off(session.undo, &proc, &report.error))
		message_send(socket, &report, sizeof(report), -1);
}
