#include "base/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/message.h"

#define SOCKET (STDERR_FILENO + 1)

static void replace_with_null(int fd)
{
	int null = open("/dev/null", O_RDWR);

	dup2(null, fd);
	if (null != fd)
		close(null);
}

void child_close_stderr(void)
{
	replace_with_null(STDERR_FILENO);
}

__attribute__((noreturn)) static void run(const char *name, child_work *work, void *context,
					  int socket)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, name);
	dup2(socket, SOCKET);
	close_range(SOCKET + 1, ~0U, 0);
	replace_with_null(STDIN_FILENO);
	replace_with_null(STDOUT_FILENO);
	(void)!chdir("/");
	work(SOCKET, context);
	/* A thread that is stuck would keep these open past the exit. */
	close(STDERR_FILENO);
	close(SOCKET);
	_exit(EXIT_SUCCESS);
}

int child_start(const char *name, child_work *work, void *context, struct error *error)
{
	int ends[2], status = 0;

	if (!message_pair(ends)) {
		error_set(error, "cannot make a socket: %m; raise the limit on open files");
		return -1;
	}

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t middle = fork();

	/* The process in the middle exits at once, and leaves the child for init to reap. */
	if (!middle) {
		pid_t child = fork();

		if (!child)
			run(name, work, context, theirs);
		_exit(child < 0 ? errno : 0);
	}
	if (middle > 0 && (waitpid(middle, &status, 0) < 0 || !(errno = WEXITSTATUS(status))))
		return take_fd(&ours);
	error_set(error, "cannot start a process: %m; raise the limit on processes");
	return -1;
}
