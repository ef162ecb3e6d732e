#include "control/launch_cleanup.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/message.h"
#include "base/text.h"
#include "base/worker.h"
#include "control/leftover_remover.h"

/* Room for some thousands of notices, while the remover waits for a disk. */
#define BACKLOG_BYTES (4 * MIB)

/* A process that the remover has been told of. */
struct watched_process {
	struct process *process;
	bool writes_in_place; /* in its working directory */
	char *directory;      /* the last that we sent; or NULL */
};

/* Whether the launch has asked the runtime for files. NULL stands for any runtime. */
static bool was_asked(const struct launch_plan *plan, const struct runtime *runtime)
{
	for (EACH(note, &plan->notes))
		if (note->addition && note->runtime->leftovers[0].prefix &&
		    (!runtime || note->runtime == runtime))
			return true;
	return false;
}

static bool writes_in_place(const struct runtime *runtime)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtime->leftovers); i++)
		if (runtime->leftovers[i].prefix && !runtime->leftovers[i].directory)
			return true;
	return false;
}

static void notify(struct launch_cleanup *cleanup, const struct process *process,
		   struct leftover_notice *notice)
{
	size_t size = offsetof(struct leftover_notice, directory) + strlen(notice->directory) + 1;

	notice->serial = process->serial;
	notice->proc = process->proc;
	if (!message_send(cleanup->remover, notice, size, process->proc.root))
		cleanup->has_lost_notices = true;
}

static void notify_of_directory(struct launch_cleanup *cleanup, struct watched_process *watched,
				const char *path, size_t length)
{
	struct leftover_notice notice = { .kind = LEFTOVER_DIRECTORY };

	snprintf(notice.directory, sizeof(notice.directory), "%.*s", (int)length, path);
	free(watched->directory);
	watched->directory = alloc_string(notice.directory);
	notify(cleanup, watched->process, &notice);
}

static void follow_directory(struct launch_cleanup *cleanup, struct watched_process *watched)
{
	char path[PATH_MAX];

	if (watched->writes_in_place && watched->process->ended == PROCESS_RUNNING &&
	    proc_working_directory(&watched->process->proc, path, sizeof(path)) &&
	    (!watched->directory || strcmp(path, watched->directory) != 0))
		notify_of_directory(cleanup, watched, path, strlen(path));
}

static void add_own_logs(struct process *process, const struct leftover_claim *claim)
{
	for (size_t i = 0; i < ARRAY_SIZE(claim->runtime->leftovers); i++) {
		const struct leftover *leftover = &claim->runtime->leftovers[i];

		if (claim->ours & 1U << i)
			own_logs_add(&process->jit.own,
				     alloc_printf("%s/%s%d%s",
						  leftover->directory ? leftover->directory : "*",
						  leftover->prefix, process->proc.inner_pid,
						  leftover->suffix));
	}
}

/* Returns whether a claim had come. */
static bool take_claim(struct launch_cleanup *cleanup)
{
	struct leftover_claim claim;

	if (message_receive(cleanup->remover, &claim, sizeof(claim), NULL) != sizeof(claim))
		return false;
	for (EACH(watched, &cleanup->watched))
		if (watched->process->serial == claim.serial)
			add_own_logs(watched->process, &claim);
	return true;
}

void launch_cleanup_poll(struct launch_cleanup *cleanup)
{
	while (cleanup->remover >= 0 && take_claim(cleanup))
		;
	for (EACH(watched, &cleanup->watched))
		follow_directory(cleanup, watched);
}

static void pass_on_remarks(struct launch_plan *plan, const struct runtime *runtime)
{
	for (EACH(note, &plan->notes)) {
		if (note->runtime == runtime && note->remark) {
			log_line("%s", note->remark);
			note->remark = NULL;
		}
	}
}

static void on_runtime(struct tracker_observer *observer, struct process *process,
		       const struct runtime *runtime)
{
	struct launch_cleanup *cleanup = CONTAINER_OF(observer, struct launch_cleanup, observer);
	struct leftover_notice notice = {
		.kind = LEFTOVER_STARTED,
		.forked_from = process->family.parent ? process->family.parent->serial : 0,
		.runtime = runtime,
		.is_command = process->previous && process->previous->is_launcher,
		.earliest_write = jit_files_earliest_write(&process->jit),
	};

	if (was_asked(&cleanup->launch->plan, runtime)) {
		struct watched_process *watched = array_add(&cleanup->watched);

		*watched = (struct watched_process){ .process = process,
						     .writes_in_place = writes_in_place(runtime) };
		notify(cleanup, process, &notice);
		follow_directory(cleanup, watched);
	}
	if (cleanup->launch->plan.scratch)
		own_logs_add(&process->jit.own,
			     alloc_printf("%s/*", cleanup->launch->plan.scratch));
	pass_on_remarks(&cleanup->launch->plan, runtime);
}

/* A process may have moved, or gone, before we looked. It started where its dump is, or we are. */
static void notify_of_start(struct launch_cleanup *cleanup, struct watched_process *watched)
{
	const struct jit_index *index = &watched->process->jit.index;
	char ours[PATH_MAX];

	if (index->dumps.count) {
		const char *dump = index->dumps.items[0]->reader.path;

		notify_of_directory(cleanup, watched, dump, (size_t)(text_basename(dump) - dump));
	} else if (!watched->directory && getcwd(ours, sizeof(ours))) {
		notify_of_directory(cleanup, watched, ours, strlen(ours));
	}
}

static void on_release(struct tracker_observer *observer, struct process *process)
{
	struct launch_cleanup *cleanup = CONTAINER_OF(observer, struct launch_cleanup, observer);
	struct leftover_notice notice = { .kind = process->has_successor ? LEFTOVER_SUPERSEDED
									 : LEFTOVER_ENDED };
	bool is_running = !process->is_launcher && process->ended == PROCESS_RUNNING &&
			  proc_refresh(&process->proc);
	size_t count = cleanup->watched.count;

	cleanup->launch->keeps_scratch |= is_running;
	for (size_t i = count; i-- > 0;) {
		struct watched_process *watched = &cleanup->watched.items[i];

		if (watched->process != process)
			continue;
		if (watched->writes_in_place)
			notify_of_start(cleanup, watched);
		free(watched->directory);
		array_remove(&cleanup->watched, i, 1);
	}
	if (cleanup->watched.count < count && !is_running)
		notify(cleanup, process, &notice);
}

bool launch_cleanup_init(struct launch_cleanup *cleanup, struct launch *launch, struct error *error)
{
	const int backlog = BACKLOG_BYTES;

	*cleanup = (struct launch_cleanup){
		.observer = { .on_runtime = on_runtime, .on_release = on_release },
		.launch = launch,
		.remover = -1,
	};
	if (!launch || !was_asked(&launch->plan, NULL))
		return true;
	cleanup->remover = child_start("jitprof-clean", leftover_remover_run, &launch->plan, error);
	if (cleanup->remover < 0)
		return false;
	fcntl(cleanup->remover, F_SETFL, O_NONBLOCK);
	setsockopt(cleanup->remover, SOL_SOCKET, SO_SNDBUFFORCE, &backlog, sizeof(backlog));
	return true;
}

/* Returns whether the remover acted on every notice in time. */
static bool await_removal(struct launch_cleanup *cleanup)
{
	uint64_t deadline = worker_now() + LAUNCH_REMOVAL_PATIENCE;

	shutdown(cleanup->remover, SHUT_WR);
	while (message_await(cleanup->remover, clock_before(deadline, worker_now())))
		if (!take_claim(cleanup))
			return !cleanup->has_lost_notices;
	return false;
}

void launch_cleanup_deinit(struct launch_cleanup *cleanup)
{
	if (cleanup->remover >= 0 && !await_removal(cleanup))
		log_line("some of the command's dumps and logs may be left; check that its file "
			 "systems are answering, and remove them");
	cleanup_fd(&cleanup->remover);
	array_free(&cleanup->watched);
}
