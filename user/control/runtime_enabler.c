#include "control/runtime_enabler.h"

#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/message.h"
#include "base/worker.h"
#include "control/advice.h"
#include "proc/files.h"

/* How long after its start a process may still be about to open its dump, or its socket. */
#define DUMP_GRACE SECOND
#define SWITCH_GRACE (10 * SECOND)
#define RETRY (100 * MILLISECOND)
#define LAUNCH_RETRY (5 * MILLISECOND)
/* A command's process that is not seen to run after this age is not worth a message. */
#define BRIEF_RUN (50 * MILLISECOND)
/* How long an attempt may take before the user hears of it. It still goes on. */
#define ATTEMPT_PATIENCE (10 * SECOND)
/* How long we wait at the end for the switching off: in all, and for a stopped process. */
#define CLOSE_PATIENCE (3 * SECOND)
#define STOPPED_PATIENCE (500 * MILLISECOND)
#define MAX_SESSIONS 256

enum slot_state {
	SLOT_DUE,     /* for an attempt, at `deadline` */
	SLOT_ASKED,   /* a report is expected by `deadline` */
	SLOT_OVERDUE, /* and the user has been told so */
	SLOT_ON,
	SLOT_SETTLED,
};

/* One runtime in one process. It stays until its session has ended. */
struct runtime_slot {
	struct process *process; /* NULL once we have let go of it */
	pid_t pid;
	const struct runtime *runtime;
	enum slot_state state;
	uint64_t deadline;
	char *obstacle; /* the last reason to wait */
	int session;	/* or -1 */
	bool is_stopped;
	bool is_command; /* itself, and not a process that a launched command has started */
};

static bool is_asked_at_launch(const struct runtime_enabler *enabler, const struct runtime *runtime)
{
	return enabler->launch && enabler->launch->asks_for_logs && runtime->prepare_launch;
}

static bool has_addition(const struct launch_plan *plan, const struct runtime *runtime)
{
	for (EACH(note, &plan->notes))
		if (note->runtime == runtime && note->addition)
			return true;
	return false;
}

static void on_runtime(struct tracker_observer *observer, struct process *process,
		       const struct runtime *runtime)
{
	struct runtime_enabler *enabler = CONTAINER_OF(observer, struct runtime_enabler, observer);

	/* Either the user has asked for its log, or the launch has a remark on why it did not. */
	if (is_asked_at_launch(enabler, runtime) && !has_addition(enabler->launch, runtime)) {
		enabler->has_explained = true;
		return;
	}
	/* A fork has none of the runtime's threads, and its parent speaks for it. */
	if (!process->family.parent)
		*array_add(&enabler->slots) = (struct runtime_slot){
			.process = process,
			.pid = process->proc.pid,
			.runtime = runtime,
			.session = -1,
			.is_command = process->previous && process->previous->is_launcher,
		};
}

static void report_failure(const struct runtime_slot *slot, const char *verb, const char *why)
{
	log_line("cannot switch %s %s's code descriptions in process %d: %s", verb,
		 slot->runtime->name, slot->pid, why);
}

/* The session, if there is one, then undoes its work and ends. */
static void settle(struct runtime_slot *slot)
{
	slot->state = SLOT_SETTLED;
	if (slot->session >= 0)
		shutdown(slot->session, SHUT_WR);
}

/* Returns whether the user has yet to hear of the runtime, and takes it that they now will. */
static bool is_first_message(struct runtime_enabler *enabler, const struct runtime *runtime)
{
	bool is_new = !(enabler->advised & runtime_as_set(runtime));

	enabler->advised |= runtime_as_set(runtime);
	return is_new;
}

static void note_explanation(struct runtime_enabler *enabler, const struct runtime_slot *slot)
{
	enabler->explained = slot->pid;
	enabler->has_explained = true;
}

/* A command may start many processes, and it is no failure if one ends before it can be asked. */
static void fail(struct runtime_enabler *enabler, struct runtime_slot *slot, const char *why)
{
	if (!enabler->launch || (slot->process && proc_refresh(&slot->process->proc) &&
				 is_first_message(enabler, slot->runtime))) {
		report_failure(slot, "on", why);
		note_explanation(enabler, slot);
	}
	settle(slot);
}

/* One with no reader of its own may be read by another's, as any that has V8 in it is. */
static bool has_names(const struct runtime_slot *slot)
{
	runtime_set naming = slot->runtime->reader ? runtime_as_set(slot->runtime) : RUNTIMES_ALL;

	return slot->process->read_runtimes & naming || jit_files_any(&slot->process->jit);
}

static uint64_t age_of(const struct runtime_slot *slot, uint64_t now)
{
	const struct jit_writer *writer = &slot->process->jit.writer;

	return clock_before(now, MAX(writer->started, writer->executed));
}

/* What could change how a launched runtime runs is left to --only-dumps. */
static bool is_switchable(const struct runtime_enabler *enabler, const struct runtime *runtime)
{
	return runtime->late_switch && !(enabler->launch && runtime->prepare_launch);
}

static bool is_named_or_advised(const struct runtime_enabler *enabler,
				const struct runtime_slot *slot)
{
	return has_names(slot) || enabler->advised & runtime_as_set(slot->runtime);
}

static bool is_worth_advice(const struct runtime_enabler *enabler, const struct runtime_slot *slot)
{
	return !enabler->launch || age_of(slot, slot->process->poll.sampled) >= BRIEF_RUN;
}

/* Returns NULL if there is none to give. */
static char *choose_advice(const struct runtime_enabler *enabler, const struct runtime_slot *slot)
{
	const struct runtime *runtime = slot->runtime;

	if (is_asked_at_launch(enabler, runtime))
		return advice_after_asking(runtime, slot->process);
	if (enabler->launch && runtime->prepare_launch)
		return advice_to_launch_again(runtime, slot->process, slot->is_command);
	return advice_to_restart(runtime, slot->process, enabler->has_only_dumps);
}

static void give_advice(struct runtime_enabler *enabler, const struct runtime_slot *slot)
{
	AUTO_FREE char *advice =
		is_named_or_advised(enabler, slot) ? NULL : choose_advice(enabler, slot);

	if (!advice)
		return;
	log_line("process %d: %s", slot->pid, advice);
	enabler->advised |= runtime_as_set(slot->runtime);
	note_explanation(enabler, slot);
}

static void let_go(struct runtime_enabler *enabler, struct runtime_slot *slot)
{
	if (slot->obstacle && (slot->state == SLOT_DUE || slot->state == SLOT_ASKED))
		fail(enabler, slot, slot->obstacle);
	if (enabler->launch && slot->process && slot->state == SLOT_DUE &&
	    !is_switchable(enabler, slot->runtime) && is_worth_advice(enabler, slot))
		give_advice(enabler, slot);
	if (slot->session >= 0)
		shutdown(slot->session, SHUT_WR);
	free(slot->obstacle);
	slot->obstacle = NULL;
	slot->process = NULL;
}

static void on_release(struct tracker_observer *observer, struct process *process)
{
	struct runtime_enabler *enabler = CONTAINER_OF(observer, struct runtime_enabler, observer);

	for (EACH(slot, &enabler->slots))
		if (slot->process == process)
			let_go(enabler, slot);
}

bool runtime_enabler_init(struct runtime_enabler *enabler, bool may_enable, bool is_wide,
			  const struct launch_plan *launch, struct error *error)
{
	*enabler = (struct runtime_enabler){
		.observer = { .on_runtime = on_runtime, .on_release = on_release },
		.switcher = may_enable ? switcher_start(error) : -1,
		.is_wide = is_wide,
		.launch = launch,
	};
	return !may_enable || enabler->switcher >= 0;
}

void runtime_enabler_deinit(struct runtime_enabler *enabler)
{
	runtime_enabler_close(enabler);
	cleanup_fd(&enabler->switcher);
	array_free(&enabler->slots);
}

static void ask(struct runtime_enabler *enabler, struct runtime_slot *slot, uint64_t now)
{
	const struct switch_target target = process_as_target(slot->process);
	const struct switch_request request = { .may_switch = true,
						.has_dump = target.has_dump,
						.accepts_risk = enabler->has_only_dumps };
	struct error error;

	if (slot->session < 0) {
		if (enabler->sessions == MAX_SESSIONS)
			error_set(&error, "%d others are on already; profile fewer at once",
				  MAX_SESSIONS);
		else
			slot->session = switcher_open(enabler->switcher, target.proc, slot->runtime,
						      &error);
		if (slot->session < 0) {
			fail(enabler, slot, error.message);
			return;
		}
		enabler->sessions++;
	}
	/* If this fails, the session has ended, and the next receive says so. */
	message_send(slot->session, &request, sizeof(request), -1);
	slot->state = SLOT_ASKED;
	slot->deadline = now + ATTEMPT_PATIENCE;
}

static void adopt_dump(struct process *process, int handle)
{
	AUTO_FREE char *name = alloc_printf("the dump of process %d", process->proc.pid);
	struct error error;
	int dump = handle < 0 ? -1 : proc_open_handle(&process->proc, handle, name, &error);

	if (handle >= 0 && dump < 0)
		log_line("%s", error.message);
	jit_files_adopt(&process->jit, dump, name);
	jit_files_poll(&process->jit, true);
}

static void take_report(struct runtime_enabler *enabler, struct runtime_slot *slot,
			const struct switch_report *report, int handle, uint64_t now)
{
	if (report->state == SWITCH_STILL_ON) {
		report_failure(slot, "off", report->error.message);
	} else if (report->state == SWITCH_ON) {
		if (!enabler->launch)
			log_line("switched on %s's code descriptions in process %d through %s, "
				 "until we leave (--no-enable forbids this)",
				 slot->runtime->name, slot->pid,
				 slot->runtime->late_switch->method);
		slot->state = SLOT_ON;
		if (slot->process)
			adopt_dump(slot->process, handle);
	} else if (report->state == SWITCH_USERS || slot->state == SLOT_SETTLED) {
		settle(slot);
	} else if (report->state == SWITCH_STARTING && slot->process &&
		   age_of(slot, now) < SWITCH_GRACE) {
		free(slot->obstacle);
		slot->obstacle = alloc_string(report->error.message);
		slot->state = SLOT_DUE;
		slot->deadline = now + (enabler->launch ? LAUNCH_RETRY : RETRY);
	} else {
		fail(enabler, slot, report->error.message);
	}
}

static void end_session(struct runtime_enabler *enabler, struct runtime_slot *slot)
{
	cleanup_fd(&slot->session);
	enabler->sessions--;
}

/* Takes one report, or the session's end, if either has come. */
static void receive(struct runtime_enabler *enabler, struct runtime_slot *slot, uint64_t now)
{
	struct switch_report report;
	AUTO_CLOSE int handle = -1;
	ssize_t size = message_receive(slot->session, &report, sizeof(report), &handle);

	if (size == sizeof(report)) {
		take_report(enabler, slot, &report, handle, now);
	} else if (size >= 0 || errno != EAGAIN) {
		end_session(enabler, slot);
		if (slot->state == SLOT_ASKED || slot->state == SLOT_OVERDUE)
			fail(enabler, slot,
			     "the process for that did not start, or was killed; check the "
			     "limits on processes and memory");
	} else if (slot->state == SLOT_ASKED && now >= slot->deadline) {
		report_failure(slot, "on", SWITCH_SILENT);
		slot->state = SLOT_OVERDUE;
	}
}

/* Returns whether the runtime needs no more tries. */
static bool advise(struct runtime_enabler *enabler, struct runtime_slot *slot, uint64_t age)
{
	if (is_named_or_advised(enabler, slot))
		return true;
	if (age < DUMP_GRACE || !is_worth_advice(enabler, slot))
		return false;
	jit_files_poll(&slot->process->jit, true);
	give_advice(enabler, slot);
	return true;
}

static bool is_due(const struct runtime_enabler *enabler, const struct runtime_slot *slot,
		   uint64_t now)
{
	return slot->state == SLOT_DUE && now >= slot->deadline && slot->process &&
	       slot->process->ended == PROCESS_RUNNING &&
	       (!enabler->is_wide || slot->process->poll.sampled);
}

static void attempt(struct runtime_enabler *enabler, struct runtime_slot *slot, uint64_t now)
{
	bool can_switch = is_switchable(enabler, slot->runtime);
	/* With -p, only the user's --no-enable leaves a runtime off, and that needs no advice. */
	bool is_forbidden = can_switch && !enabler->is_wide;
	bool is_read = slot->process->read_runtimes & runtime_as_set(slot->runtime);

	if (can_switch && enabler->switcher >= 0 && !is_read)
		ask(enabler, slot, now);
	else if (is_forbidden || advise(enabler, slot, age_of(slot, now)))
		settle(slot);
	else
		slot->deadline = now + RETRY;
}

void runtime_enabler_poll(struct runtime_enabler *enabler, uint64_t now)
{
	size_t kept = 0;

	for (EACH(slot, &enabler->slots)) {
		bool is_idle = slot->process && (slot->state == SLOT_ON || slot->state == SLOT_DUE);

		if (slot->session >= 0 && !is_idle)
			receive(enabler, slot, now);
		if (is_due(enabler, slot, now))
			attempt(enabler, slot, now);
		if (slot->process || slot->session >= 0)
			enabler->slots.items[kept++] = *slot;
	}
	enabler->slots.count = kept;
}

bool runtime_enabler_is_starting(const struct runtime_enabler *enabler)
{
	for (EACH(slot, &enabler->slots))
		if (slot->state == SLOT_ASKED && !slot->obstacle)
			return true;
	return false;
}

uint64_t runtime_enabler_deadline(const struct runtime_enabler *enabler, uint64_t now)
{
	for (size_t i = 0; enabler->launch && i < enabler->slots.count; i++) {
		const struct runtime_slot *slot = &enabler->slots.items[i];

		if (slot->session >= 0 && (slot->state == SLOT_DUE || slot->state == SLOT_ASKED))
			return now + LAUNCH_RETRY;
	}
	return UINT64_MAX;
}

static void await_end(struct runtime_enabler *enabler, struct runtime_slot *slot, uint64_t since)
{
	uint64_t deadline = since + (slot->is_stopped ? STOPPED_PATIENCE : CLOSE_PATIENCE);

	while (slot->session >= 0 &&
	       message_await(slot->session, clock_before(deadline, worker_now())))
		receive(enabler, slot, 0);
	if (slot->session < 0)
		return;
	if (slot->state == SLOT_ASKED)
		report_failure(slot, "on", SWITCH_SILENT);
	if (slot->state != SLOT_SETTLED)
		log_line("process %d is %s; a jitprof-switch process stays until it continues, to "
			 "switch off %s's code descriptions and remove our files",
			 slot->pid,
			 slot->is_stopped ? "stopped" : "frozen, or waits for a file system",
			 slot->runtime->name);
	end_session(enabler, slot);
}

void runtime_enabler_close(struct runtime_enabler *enabler)
{
	uint64_t now = worker_now();

	for (EACH(slot, &enabler->slots)) {
		slot->is_stopped = slot->session >= 0 && slot->process &&
				   proc_refresh(&slot->process->proc) &&
				   slot->process->proc.is_stopped;
		let_go(enabler, slot);
	}
	for (EACH(slot, &enabler->slots))
		await_end(enabler, slot, now);
	enabler->slots.count = 0;
}
