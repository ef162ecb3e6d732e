#include "control/leftover_remover.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/socket.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/macros.h"
#include "base/message.h"
#include "base/worker.h"
#include "proc/files.h"

/* We hear of a program's mappings before exec() has set up its environment. */
#define EXEC_PATIENCE (500 * MILLISECOND)
#define EXEC_POLL MILLISECOND
#define EXIT_POLL (200 * MILLISECOND)
#define MAX_DIRECTORIES 1024

/* One runtime in one process. */
struct writer {
	uint64_t serial;
	const struct runtime *runtime;
	struct proc proc;
	uint64_t earliest_write;
	bool is_unseen; /* it was gone before jitprof looked */
	leftover_set ours;
	uint64_t undecided_until; /* 0 once `ours` is final */
	struct intern directories;
};

struct remover {
	int socket;
	const struct launch_plan *plan;
	ARRAY(struct writer) writers;
};

static bool holds_nothing(const struct leftover *leftover, int handle)
{
	int fd = file_reopen_regular(handle, "a log", NULL);
	AUTO_FCLOSE FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	return file && leftover->holds_nothing(file);
}

static void remove_file(const struct writer *writer, const struct leftover *leftover, int directory,
			const char *name)
{
	AUTO_CLOSE int handle = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (handle >= 0 && !fstat(handle, &status) && S_ISREG(status.st_mode) &&
	    clock_from_timespec(status.st_mtim) >= writer->earliest_write &&
	    (!leftover->holds_nothing || holds_nothing(leftover, handle)))
		unlinkat(directory, name, 0);
}

static void remove_matches(const struct writer *writer, const struct leftover *leftover,
			   const char *path)
{
	AUTO_CLOSE int handle = proc_resolve(&writer->proc, path, O_DIRECTORY);
	AUTO_FREE char *pattern =
		alloc_printf("%s%d%s", leftover->prefix, writer->proc.inner_pid, leftover->suffix);

	if (!strchr(pattern, '*')) {
		remove_file(writer, leftover, handle, pattern);
		return;
	}

	AUTO_CLOSEDIR DIR *directory = file_list(handle, ".");

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (!fnmatch(pattern, entry->d_name, 0))
			remove_file(writer, leftover, handle, entry->d_name);
}

static void remove_files(const struct remover *remover, const struct writer *writer)
{
	struct rights rights = writer->proc.rights;
	SAVED_RIGHTS(saved);

	/* It has an ancestor's rights, which may be from before the command gave up root's. */
	if (writer->is_unseen && !rights.user.uid)
		rights = rights_of_user(remover->plan->user);
	if (!rights_assume(&rights, &saved))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(writer->runtime->leftovers); i++) {
		const struct leftover *leftover = &writer->runtime->leftovers[i];

		if (!(writer->ours & 1U << i))
			continue;
		if (leftover->directory)
			remove_matches(writer, leftover, leftover->directory);
		for (uint32_t j = 0; !leftover->directory && j < intern_count(&writer->directories);
		     j++)
			remove_matches(writer, leftover, intern_data(&writer->directories, j));
	}
}

static void add_directory(struct writer *writer, const char *path)
{
	if (intern_count(&writer->directories) < MAX_DIRECTORIES)
		intern_add_string(&writer->directories, path);
}

static void forget(struct remover *remover, size_t index)
{
	struct writer *writer = &remover->writers.items[index];

	intern_deinit(&writer->directories);
	proc_close(&writer->proc);
	array_remove(&remover->writers, index, 1);
}

/* Takes on what jitprof last saw of the process, which may have gone since. */
static void assume(struct writer *writer, const struct leftover_notice *notice, int root)
{
	struct proc seen = notice->proc;

	seen.root = root;
	seen.helper = NULL;
	proc_close(&writer->proc);
	proc_assume(&writer->proc, seen.pid, &seen);
}

static void settle(const struct remover *remover, struct writer *writer)
{
	const struct leftover_claim claim = {
		.serial = writer->serial,
		.runtime = writer->runtime,
		.ours = writer->ours,
	};

	writer->undecided_until = 0;
	message_send(remover->socket, &claim, sizeof(claim), -1);
}

static void add_writer(struct remover *remover, const struct leftover_notice *notice, int root)
{
	struct writer writer = {
		.serial = notice->serial,
		.runtime = notice->runtime,
		.earliest_write = notice->earliest_write,
		.is_unseen = notice->proc.leader < 0,
		.ours = leftover_choose_unseen(remover->plan, notice->runtime, notice->is_command),
		.undecided_until = worker_now() + EXEC_PATIENCE,
	};

	if (!proc_open(&writer.proc, notice->proc.pid, NULL) ||
	    writer.proc.start_ticks != notice->proc.start_ticks) {
		assume(&writer, notice, root);
		writer.undecided_until = 0;
	}
	for (EACH(other, &remover->writers)) {
		/* A fork has its parent's settings, and may soon exec() or overwrite them. */
		if (other->serial == notice->forked_from && other->runtime == writer.runtime &&
		    !other->undecided_until) {
			writer.ours = other->ours;
			settle(remover, &writer);
		}
	}
	*array_add(&remover->writers) = writer;
}

static void take_notice(struct remover *remover, const struct leftover_notice *notice, int root)
{
	if (notice->kind == LEFTOVER_STARTED) {
		add_writer(remover, notice, root);
		return;
	}
	for (size_t i = remover->writers.count; i-- > 0;) {
		struct writer *writer = &remover->writers.items[i];

		if (writer->serial != notice->serial)
			continue;
		if (notice->kind == LEFTOVER_DIRECTORY) {
			add_directory(writer, notice->directory);
			continue;
		}
		assume(writer, notice, root);
		if (notice->kind == LEFTOVER_ENDED)
			remove_files(remover, writer);
		forget(remover, i);
	}
}

/* Returns whether any process's settings are still to be read. */
static bool decide(struct remover *remover)
{
	bool is_pending = false;

	for (EACH(writer, &remover->writers)) {
		if (!writer->undecided_until)
			continue;
		if (leftover_choose(remover->plan, writer->runtime, &writer->proc, &writer->ours))
			settle(remover, writer);
		else if (!proc_refresh(&writer->proc) || worker_now() >= writer->undecided_until)
			writer->undecided_until = 0;
		else
			is_pending = true;
	}
	return is_pending;
}

static void take_notices(struct remover *remover)
{
	struct leftover_notice notice;

	for (;;) {
		AUTO_CLOSE int root = -1;

		if (!message_await(remover->socket, decide(remover) ? EXEC_POLL : UINT64_MAX))
			continue;

		ssize_t size = message_receive(remover->socket, &notice, sizeof(notice), &root);

		/* If jitprof dies with a claim unread, the reset comes before its notices. */
		if (size > 0)
			take_notice(remover, &notice, root);
		else if (!size || errno != ECONNRESET)
			return;
	}
}

/* Whether a later program with the same pid has the use of the files' names. */
static bool is_superseded(const struct remover *remover, size_t index)
{
	const struct writer *writer = &remover->writers.items[index];

	for (size_t i = index + 1; i < remover->writers.count; i++)
		if (remover->writers.items[i].proc.pid == writer->proc.pid &&
		    remover->writers.items[i].runtime == writer->runtime)
			return true;
	return false;
}

/* With jitprof gone, nobody tells us of exits or of changes of directory. */
static void look_for_exits(struct remover *remover)
{
	char directory[PATH_MAX];

	decide(remover);
	for (size_t i = 0; i < remover->writers.count;) {
		struct writer *writer = &remover->writers.items[i];

		if (is_superseded(remover, i) || !(writer->ours || writer->undecided_until)) {
			forget(remover, i);
		} else if (!proc_refresh(&writer->proc)) {
			remove_files(remover, writer);
			forget(remover, i);
		} else {
			if (proc_working_directory(&writer->proc, directory, sizeof(directory)))
				add_directory(writer, directory);
			i++;
		}
	}
}

void leftover_remover_run(int socket, void *plan)
{
	const struct timespec interval = clock_to_timespec(EXIT_POLL);
	struct remover remover = { .socket = socket, .plan = plan };

	child_close_stderr();
	take_notices(&remover);
	look_for_exits(&remover);
	shutdown(socket, SHUT_RDWR);
	while (remover.writers.count) {
		nanosleep(&interval, NULL);
		look_for_exits(&remover);
	}
	array_free(&remover.writers);
}
