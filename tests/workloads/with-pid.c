/* with-pid PID COMMAND...: runs a command under a chosen pid. */
#include <err.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (uintptr_t)&pid,
					.set_tid_size = 1 };
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));

	if (!child)
		execvp(argv[2], argv + 2);
	if (child <= 0)
		err(1, "%s", argv[2]);
	wait(NULL);
	return 0;
}
