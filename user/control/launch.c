#include "control/launch.h"

#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/message.h"
#include "runtime/runtime.h"

#define NOT_RUNNABLE 126
#define NOT_FOUND 127
#define DEEPEST_SCRATCH 8

static bool make_scratch(struct launch_plan *plan, struct error *error)
{
	/* The first that lets the JVM agent run, or failing that the first at all. */
	static const char *const places[] = { "/tmp", "/var/tmp", "/dev/shm" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(places); i++) {
		const char *place = places[i % ARRAY_SIZE(places)];
		AUTO_CLOSE int handle = open(place, O_PATH | O_CLOEXEC);
		char *path = alloc_printf("%s/jitprof-XXXXXX", place);

		if ((i >= ARRAY_SIZE(places) || file_system_runs_code(handle)) && mkdtemp(path)) {
			plan->scratch = path;
			plan->scratch_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
			return true;
		}
		free(path);
	}
	return error_fail(error, "cannot make a directory in /tmp: %m; free some space there, or "
				 "use --no-enable");
}

/* What is created there from now on is for its owner alone, where the file system has ACLs. */
static void make_new_files_private(int directory)
{
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[3];
	} acl = {
		{ POSIX_ACL_XATTR_VERSION },
		{ { ACL_USER_OBJ, ACL_READ | ACL_WRITE | ACL_EXECUTE },
		  { ACL_GROUP_OBJ },
		  { ACL_OTHER } },
	};

	fsetxattr(directory, "system.posix_acl_default", &acl, sizeof(acl), 0);
}

static bool ask_for_logs(struct launch_plan *plan, struct error *error)
{
	if (!make_scratch(plan, error))
		return false;
	for (runtime_set set = RUNTIMES_ALL; (plan->current = runtime_next(&set));) {
		const struct late_switch *late = plan->current->late_switch;

		if (plan->current->prepare_launch)
			plan->current->prepare_launch(plan);
		if (late && late->prepare_launch)
			late->prepare_launch(plan);
	}
	make_new_files_private(plan->scratch_fd);

	/* Not before root has finished there. PHP runs what it finds, so no one else may write. */
	if (fchown(plan->scratch_fd, plan->user.uid, plan->user.gid) ||
	    fchmod(plan->scratch_fd, 0755))
		return error_fail(error,
				  "cannot give %s to the command's user: %m; use --no-enable",
				  plan->scratch);
	return true;
}

static void run_child(const struct launch_plan *plan, int channel)
{
	char go;

	if (read(channel, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	environ = plan->environment.items;
	if (user_become(plan->user))
		execvp(plan->arguments.items[0], plan->arguments.items);
	(void)!write(channel, &errno, sizeof(errno));
	_exit(errno == ENOENT ? NOT_FOUND : NOT_RUNNABLE);
}

bool launch_init(struct launch *launch, char *const *arguments, bool asks_for_logs,
		 struct error *error)
{
	int ends[2];

	*launch = (struct launch){ .channel = -1, .status = W_EXITCODE(EXIT_FAILURE, 0) };
	launch_plan_init(&launch->plan, arguments, user_behind_sudo());
	launch->plan.asks_for_logs = asks_for_logs;

	/* If it were ignored, the kernel would throw away our children's exit statuses. */
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);

	if (asks_for_logs && !ask_for_logs(&launch->plan, error))
		return false;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_fail(error, "cannot start the command: %m; raise the limit on files");
	launch->channel = ends[0];
	launch->pid = fork();
	if (!launch->pid) {
		signal(SIGCHLD, on_child);
		close(ends[0]);
		run_child(&launch->plan, ends[1]);
	}
	close(ends[1]);
	/* The JVM agent writes while this is held. */
	flock(launch->plan.scratch_fd, LOCK_SH);
	return launch->pid > 0 ||
	       error_fail(error, "cannot start the command: %m; raise the limit on processes");
}

/* Blocks until the command has ended. */
static void reap(struct launch *launch)
{
	cleanup_fd(&launch->channel);
	if (launch->pid > 0)
		waitpid(launch->pid, &launch->status, 0);
	launch->pid = 0;
}

bool launch_release(struct launch *launch, int cancel, struct error *error)
{
	struct pollfd awaited[] = { { .fd = launch->channel, .events = POLLIN },
				    { .fd = cancel, .events = POLLIN } };
	int cause;

	/* The child's end closes by itself if exec() succeeds. */
	if (send(launch->channel, "", 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(poll(awaited, ARRAY_SIZE(awaited), -1)) <= 0 || !awaited->revents ||
	    read(launch->channel, &cause, sizeof(cause)) != sizeof(cause))
		return true;
	reap(launch);
	errno = cause;
	return error_fail(error, "cannot run %s: %m; %s", launch->plan.arguments.items[0],
			  cause == ENOENT ? "give its full path, since sudo has a PATH of its own"
					  : "check that the command's user may execute it");
}

static void empty_directory(int parent, const char *name, int depth)
{
	AUTO_CLOSEDIR DIR *directory = depth < DEEPEST_SCRATCH ? file_list(parent, name) : NULL;

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
		    !unlinkat(dirfd(directory), entry->d_name, 0))
			continue;
		empty_directory(dirfd(directory), entry->d_name, depth + 1);
		unlinkat(dirfd(directory), entry->d_name, AT_REMOVEDIR);
	}
}

/* As the directory's owner, who could have put anything in it, even a mount that hangs. */
static void remove_as_owner(int socket, void *context)
{
	const struct launch_plan *plan = context;
	struct rights rights = rights_of_user(plan->user);
	SAVED_RIGHTS(saved);

	(void)socket;
	child_close_stderr();
	if (!rights_assume(&rights, &saved))
		return;
	empty_directory(AT_FDCWD, plan->scratch, 0);
	rmdir(plan->scratch);
}

static void remove_scratch(struct launch_plan *plan)
{
	AUTO_CLOSE int remover = child_start("jitprof-clean", remove_as_owner, plan, NULL);

	if (remover < 0 || !message_await(remover, LAUNCH_REMOVAL_PATIENCE))
		log_line("%s could not be removed in time; remove it if it is still there",
			 plan->scratch);
}

void launch_deinit(struct launch *launch)
{
	reap(launch);
	if (launch->plan.scratch && launch->keeps_scratch)
		log_line("processes that the command started are still running; remove %s, and any "
			 "dumps of theirs, when they end",
			 launch->plan.scratch);
	else if (launch->plan.scratch)
		remove_scratch(&launch->plan);
	launch_plan_deinit(&launch->plan);
}
