/* For LD_PRELOAD. Holds up jitprof's loop for as long as a file named "hold" exists. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

/* The loop calls this once in each round, to look for signals. */
int epoll_wait(int epoll, struct epoll_event *events, int count, int timeout)
{
	while (!access("hold", F_OK)) {
		close(open("held", O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
		usleep(10000);
	}
	return epoll_pwait(epoll, events, count, timeout, NULL);
}
