#include "runtimes/hotspot/agent/gc_guard.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runtimes/hotspot/agent/records.h"

#define NAME " (Service Thread) "
/* The service thread names itself, so a collection at start-up can come too early to find it. */
#define MAX_SEARCHES 4
/* In nanoseconds. Another agent's callback can keep the thread busy for any length of time. */
#define LONGEST_WAIT 200000000
#define NAP 20000
#define DRAINING_TIME 10000000000

/* Returns the state of `thread`, such as 'R' or 'S', if it is the service thread; otherwise 0. */
static char read_state(int thread)
{
	char path[48], stat[48] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	(void)!read(fd, stat, sizeof(stat) - 1);
	close(fd);

	const char *name = strstr(stat, NAME);

	if (!name)
		return 0;
	return name[strlen(NAME)];
}

/* Threads are listed from the oldest, so the service thread precedes any other of its name. */
static int find_thread(void)
{
	DIR *threads = opendir("/proc/self/task");
	int found = 0;

	if (!threads)
		return 0;
	for (const struct dirent *entry; !found && (entry = readdir(threads));) {
		int thread = (int)strtol(entry->d_name, NULL, 10);

		if (read_state(thread))
			found = thread;
	}
	closedir(threads);
	return found;
}

void gc_guard_wait(struct gc_guard *guard)
{
	uint64_t started = records_now(), ends = guard->ends;

	if (ends && started > ends)
		return;
	if (!guard->thread && guard->searches < MAX_SEARCHES) {
		guard->thread = find_thread();
		guard->searches++;
	}
	while (guard->thread && read_state(guard->thread) == 'R' &&
	       records_now() - started < LONGEST_WAIT)
		nanosleep(&(struct timespec){ .tv_nsec = NAP }, NULL);
}

void gc_guard_retire(struct gc_guard *guard)
{
	guard->ends = records_now() + DRAINING_TIME;
}
