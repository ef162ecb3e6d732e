#include "runtime/probe.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "base/worker.h"

#define PATIENCE (5 * SECOND)
#define KILL_PATIENCE SECOND

static bool is_called(const char *path, const char *name)
{
	const char *version = text_after(text_basename(path), name);

	return version && !version[strspn(version, "0123456789.")];
}

char *probe_find(const struct launch_plan *plan, const char *name)
{
	const char *command = plan->arguments.items[0];

	if (is_called(command, name))
		return launch_search_path(plan, command);

	AUTO_FREE char *path = launch_search_path(plan, command);
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
	AUTO_CLOSE int fd = real ? file_open_regular(real, NULL) : -1;
	char line[256] = "";

	if (file_read_some(fd, 0, line, sizeof(line) - 1) && text_after(line, "#!")) {
		char *interpreter = line + 2 + strspn(line + 2, " \t");

		interpreter[strcspn(interpreter, " \t\r\n")] = '\0';
		if (is_called(interpreter, name))
			return alloc_string(interpreter);
	}
	return launch_search_path(plan, name);
}

static void become_probe(const struct launch_plan *plan, const char *const *arguments, int output)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    dup2(output, STDERR_FILENO) >= 0 && user_become(plan->user))
		execve(arguments[0], (char *const *)arguments, plan->environment.items);
	_exit(127);
}

static bool await_readable(int fd, uint64_t deadline)
{
	return message_await(fd, clock_before(deadline, worker_now()));
}

/* Returns whether the output came to its end, in time and within `size`. */
static bool read_output(int fd, char *output, size_t size, uint64_t deadline)
{
	size_t length = 0;
	ssize_t got = 1;

	while (got > 0 && length < size - 1 && await_readable(fd, deadline)) {
		got = read(fd, output + length, size - 1 - length);
		length += got > 0 ? (size_t)got : 0;
	}
	output[length] = '\0';
	return got == 0;
}

bool probe_run(const struct launch_plan *plan, const char *const *arguments, char *output,
	       size_t size)
{
	int ends[2], status = -1;

	output[0] = '\0';
	if (pipe2(ends, O_CLOEXEC))
		return false;

	AUTO_CLOSE int reader = ends[0];
	pid_t child = fork();

	if (!child)
		become_probe(plan, arguments, ends[1]);
	close(ends[1]);
	if (child < 0)
		return false;

	AUTO_CLOSE int ended = (int)syscall(SYS_pidfd_open, child, 0);
	uint64_t deadline = worker_now() + PATIENCE;

	/* A probe can close its output and stay, and a hung file system can outlast a kill. */
	if (!read_output(reader, output, size, deadline) || !await_readable(ended, deadline)) {
		kill(child, SIGKILL);
		await_readable(ended, worker_now() + KILL_PATIENCE);
	}
	waitpid(child, &status, WNOHANG);
	return status == 0;
}
