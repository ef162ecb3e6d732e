#include "record/switchboard.h"

#include "base/cleanup.h"
#include "base/log.h"

/* How long after its start a process may still be about to open its dump, or its socket. */
#define DUMP_GRACE SECOND
#define SWITCH_GRACE (10 * SECOND)
#define RETRY (100 * MILLISECOND)
#define SETTLED UINT64_MAX

/* One runtime in one process. */
struct line {
	struct process *process;
	const struct runtime *runtime;
	uint64_t next_try;
	char *obstacle; /* the last reason to wait */
	void *session;
};

static void on_runtime(struct tracker_observer *observer, struct process *process,
		       const struct runtime *runtime)
{
	struct switchboard *board = CONTAINER_OF(observer, struct switchboard, observer);

	/* A fork has none of the runtime's threads, and its parent speaks for it. */
	if (!process->parent)
		*array_add(&board->lines) = (struct line){ process, runtime };
}

static void report_failure(const struct line *line, const char *verb, const char *why)
{
	log_line("cannot switch %s %s's code descriptions in process %d: %s", verb,
		 line->runtime->name, line->process->proc.pid, why);
}

static void close_line(struct line *line)
{
	struct error error;

	if (line->session &&
	    !line->runtime->late_switch->turn_off(line->session, &line->process->proc, &error))
		report_failure(line, "off", error.message);
	if (line->next_try != SETTLED && line->obstacle)
		report_failure(line, "on", line->obstacle);
	free(line->obstacle);
}

static void on_release(struct tracker_observer *observer, struct process *process, bool is_pid_free)
{
	struct switchboard *board = CONTAINER_OF(observer, struct switchboard, observer);
	size_t kept = 0;

	(void)is_pid_free;
	for (size_t i = 0; i < board->lines.count; i++) {
		if (board->lines.items[i].process == process)
			close_line(&board->lines.items[i]);
		else
			board->lines.items[kept++] = board->lines.items[i];
	}
	board->lines.count = kept;
}

void switchboard_init(struct switchboard *board, bool may_enable, bool is_wide)
{
	*board = (struct switchboard){ { on_runtime, on_release }, may_enable, is_wide };
}

void switchboard_deinit(struct switchboard *board)
{
	switchboard_close(board);
	array_free(&board->lines);
	idmap_deinit(&board->advised);
}

void switchboard_close(struct switchboard *board)
{
	for (size_t i = 0; i < board->lines.count; i++)
		close_line(&board->lines.items[i]);
	board->lines.count = 0;
}

/* These two return whether the matter is settled. */

static bool switch_on(struct line *line, uint64_t age)
{
	const struct late_switch *method = line->runtime->late_switch;
	struct process *process = line->process;
	const struct switch_target *target = process_as_target(process);
	struct error error;
	enum switch_state state = method->check(target, &error);
	int dump = -1;

	if (state == SWITCH_USERS)
		return true;
	if (state == SWITCH_STARTING && age < SWITCH_GRACE) {
		free(line->obstacle);
		line->obstacle = alloc_string(error.message);
		return false;
	}
	if (state == SWITCH_OFF)
		line->session = method->turn_on(target, &dump, &error);
	if (!line->session) {
		report_failure(line, "on", error.message);
		return true;
	}
	log_line("switched on %s's code descriptions in process %d through %s, until we leave "
		 "(--no-enable forbids this)",
		 line->runtime->name, process->proc.pid, method->method);
	AUTO_FREE char *name = alloc_printf("the dump of process %d", process->proc.pid);

	jit_files_adopt(&process->jit, dump, name);
	jit_files_poll(&process->jit, true);
	return true;
}

static bool advise(struct switchboard *board, const struct line *line, uint64_t age)
{
	if (jit_files_any(&line->process->jit) ||
	    idmap_get(&board->advised, (uintptr_t)line->runtime))
		return true;
	if (age < DUMP_GRACE)
		return false;
	jit_files_poll(&line->process->jit, true);
	if (jit_files_any(&line->process->jit))
		return true;

	AUTO_FREE char *advice = runtime_restart_advice(line->runtime, &line->process->proc);

	log_line("process %d: %s", line->process->proc.pid, advice);
	idmap_set(&board->advised, (uintptr_t)line->runtime, board);
	return true;
}

void switchboard_poll(struct switchboard *board, uint64_t now)
{
	for (size_t i = 0; i < board->lines.count; i++) {
		struct line *line = &board->lines.items[i];
		const struct jit_writer *writer = &line->process->jit.writer;
		uint64_t age = clock_before(now, MAX(writer->started, writer->executed));

		if (now < line->next_try || line->process->ended != PROCESS_RUNNING ||
		    (board->is_wide && !line->process->sampled))
			continue;
		if (line->runtime->late_switch ? !board->may_enable || switch_on(line, age)
					       : advise(board, line, age))
			line->next_try = SETTLED;
		else
			line->next_try = now + RETRY;
	}
}
