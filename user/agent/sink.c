#include "agent/sink.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool write_all(int fd, const uint8_t *data, size_t size)
{
	while (size) {
		ssize_t done = write(fd, data, size);

		if (done < 0 && errno == EINTR)
			continue;
		if (done <= 0)
			return false;
		data += done;
		size -= (size_t)done;
	}
	return true;
}

bool sink_write(struct sink *sink, const struct records *records)
{
	pthread_mutex_lock(&sink->mutex);

	bool written = sink->fd >= 0 &&
		       (records->failed || write_all(sink->fd, records->data, records->size));

	pthread_mutex_unlock(&sink->mutex);
	return written;
}

static void close_sink(struct sink *sink)
{
	pthread_mutex_lock(&sink->mutex);
	if (sink->fd >= 0)
		close(sink->fd);
	close(sink->lock);
	sink->fd = -1;
	pthread_mutex_unlock(&sink->mutex);
}

static void *await_departure(void *context)
{
	struct sink *sink = context;

	prctl(PR_SET_NAME, "jitprof agent");
	while (flock(sink->lock, LOCK_EX) && errno == EINTR)
		;
	close_sink(sink);
	return NULL;
}

static bool start_watching(struct sink *sink)
{
	sigset_t all, old;
	pthread_t thread;

	/* The JVM's signal handlers expect threads of its own. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);

	bool started = !pthread_create(&thread, NULL, await_departure, sink);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (started)
		pthread_detach(thread);
	return started;
}

static int open_dump(int place)
{
	char name[32];

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());

	int fd = openat(place, name, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return errno == ENOTDIR ? fcntl(place, F_DUPFD_CLOEXEC, 0) : -1;

	/* The marker, by which profilers find a dump. */
	(void)!mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	return fd;
}

bool sink_open(struct sink *sink, const char *place)
{
	const struct jitdump_header header = { JITDUMP_MAGIC, 1, sizeof(header),
					       EM_X86_64,     0, (uint32_t)getpid(),
					       records_now(), 0 };

	*sink = (struct sink){ PTHREAD_MUTEX_INITIALIZER, -1,
			       open(place, O_WRONLY | O_NOFOLLOW | O_CLOEXEC) };
	if (sink->lock < 0)
		sink->lock = open(place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (sink->lock < 0)
		return false;
	if (flock(sink->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		sink->fd = open_dump(sink->lock);
	if (sink->fd >= 0 && write_all(sink->fd, (const uint8_t *)&header, sizeof(header)) &&
	    start_watching(sink))
		return true;
	close_sink(sink);
	return false;
}
