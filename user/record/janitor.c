#include "record/janitor.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "proc/files.h"
#include "proc/strings.h"

#define EXEC_PATIENCE 500 /* milliseconds */

/* Files that are ours to remove once their process has ended. */
struct claim {
	const struct process *process;
	const struct leftover *leftover;
};

/* Returns whether there were any. */
static bool put_strings(FILE *out, const struct proc *proc, const char *file)
{
	CLEANUP(proc_strings_deinit) struct proc_strings strings = proc_read_strings(proc, file);

	for (const char *string = NULL; (string = proc_strings_next(&strings, string));)
		fprintf(out, "%s ", string);
	return strings.size;
}

/* We hear of a program's mappings before exec() has set up its environment. */
static bool put_own_wishes(FILE *out, struct proc *proc)
{
	for (int tries = 0; !put_strings(out, proc, "environ"); tries++) {
		if (tries == EXEC_PATIENCE || !proc_refresh(proc))
			return false;
		nanosleep(&(struct timespec){ .tv_nsec = MILLISECOND }, NULL);
	}
	return put_strings(out, proc, "cmdline");
}

/* For a process that has already gone. Only the command itself is sure to have had no others. */
static bool put_planned_wishes(FILE *out, const struct launch_plan *plan,
			       const struct process *process)
{
	if (!process->previous || !process->previous->is_launcher)
		return false;
	for (char **word = plan->arguments.items; *word; word++)
		fprintf(out, "%s ", *word);
	for (char **entry = plan->environment.items; *entry; entry++)
		fprintf(out, "%s ", *entry);
	return true;
}

/*
 * The process's arguments and environment, less what we added; NULL if we added nothing, or cannot
 * tell. A script on the way may have asked for a dump, which the launch could not know.
 */
static char *read_users_wishes(const struct launch_plan *plan, struct process *process,
			       const struct runtime *runtime)
{
	bool added = false;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;

	bool is_known =
		put_own_wishes(out, &process->proc) || put_planned_wishes(out, plan, process);

	fclose(out);

	for (size_t i = 0; i < plan->notes.count; i++) {
		const struct launch_note *note = &plan->notes.items[i];
		char *ours = note->addition ? strstr(text, note->addition) : NULL;

		added |= note->runtime == runtime && note->addition;
		if (ours)
			memset(ours, ' ', strlen(note->addition));
	}
	if (added && is_known)
		return text;
	free(text);
	return NULL;
}

static bool is_requested(const struct leftover *leftover, const char *wishes)
{
	for (const char *const *request = leftover->requests; *request; request++)
		if (strstr(wishes, *request))
			return true;
	return false;
}

static void on_runtime(struct tracker_observer *observer, struct process *process,
		       const struct runtime *runtime)
{
	struct janitor *janitor = CONTAINER_OF(observer, struct janitor, observer);
	struct launch_plan *plan = &janitor->launch->plan;
	AUTO_FREE char *wishes = read_users_wishes(plan, process, runtime);

	for (size_t i = 0; i < plan->notes.count; i++) {
		struct launch_note *note = &plan->notes.items[i];

		if (note->runtime == runtime && note->remark) {
			log_line("%s", note->remark);
			free(note->remark);
			note->remark = NULL;
		}
	}
	for (size_t i = 0; wishes && i < ARRAY_SIZE(runtime->leftovers); i++)
		if (runtime->leftovers[i].prefix && !is_requested(&runtime->leftovers[i], wishes))
			*array_add(&janitor->claims) =
				(struct claim){ process, &runtime->leftovers[i] };
}

static int open_directory(const struct claim *claim)
{
	const struct jit_index *index = &claim->process->jit.index;

	if (claim->leftover->directory)
		return proc_resolve(&claim->process->proc, claim->leftover->directory, O_DIRECTORY);
	if (!index->dumps.count)
		return -1;

	const char *dump = index->dumps.items[0]->reader.path;
	AUTO_FREE char *path = alloc_printf("%.*s", (int)(text_basename(dump) - dump), dump);

	return proc_resolve(&claim->process->proc, path, O_DIRECTORY);
}

static void remove_file(const struct process *process, int directory, const char *name)
{
	CLEANUP(user_restore) struct user saved;
	struct stat status;

	if (user_borrow((struct user){ process->proc.uid, process->proc.gid }, &saved) &&
	    !fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISREG(status.st_mode) &&
	    !jit_files_predates(&process->jit, &status))
		unlinkat(directory, name, 0);
}

static void remove_files(const struct claim *claim)
{
	AUTO_CLOSE int handle = open_directory(claim);
	AUTO_FREE char *pattern =
		alloc_printf("%s%d%s", claim->leftover->prefix, claim->process->proc.inner_pid,
			     claim->leftover->suffix);

	if (!strchr(pattern, '*')) {
		remove_file(claim->process, handle, pattern);
		return;
	}

	AUTO_CLOSEDIR DIR *directory = file_list(handle, ".");

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (!fnmatch(pattern, entry->d_name, 0))
			remove_file(claim->process, handle, entry->d_name);
}

static void on_release(struct tracker_observer *observer, struct process *process, bool is_pid_free)
{
	struct janitor *janitor = CONTAINER_OF(observer, struct janitor, observer);
	bool is_running = !process->is_launcher && process->ended == PROCESS_RUNNING &&
			  proc_refresh(&process->proc);
	size_t kept = 0;

	janitor->launch->keeps_scratch |= is_running;
	for (size_t i = 0; i < janitor->claims.count; i++) {
		const struct claim *claim = &janitor->claims.items[i];

		if (claim->process != process)
			janitor->claims.items[kept++] = *claim;
		else if (!is_running && is_pid_free)
			remove_files(claim);
	}
	janitor->claims.count = kept;
}

void janitor_init(struct janitor *janitor, struct launch *launch)
{
	*janitor = (struct janitor){ { on_runtime, on_release }, launch };
}

void janitor_deinit(struct janitor *janitor)
{
	array_free(&janitor->claims);
}
