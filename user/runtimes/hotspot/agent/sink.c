#include "runtimes/hotspot/agent/sink.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/macros.h"
#include "machine.h"
#include "runtimes/hotspot/agent/thread.h"

#define RESERVE_STEP (64 * KIB)
/* With less space than this, describing everything again would only fill it. */
#define ROOM_TO_RESUME MIB

struct __attribute__((packed)) loss_notice {
	struct jitdump_prefix prefix;
	struct jitdump_load load;
	char name[1];
};

/* Returns whether there is space for `size` bytes and a notice, or no means of telling. */
static bool reserve(struct sink *sink, size_t size)
{
	uint64_t end = ALIGN_UP(sink->size + size + sizeof(struct loss_notice), RESERVE_STEP);

	if (end <= sink->reserved)
		return true;
	while (fallocate(sink->fd, FALLOC_FL_KEEP_SIZE, (off_t)sink->size,
			 (off_t)(end - sink->size))) {
		if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
			return false;
		if (errno != EINTR)
			break;
	}
	sink->reserved = end;
	return true;
}

/* What is half written keeps its whole size, lest a reader take the next record for its end. */
static bool append(struct sink *sink, const void *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t put = pwrite(sink->fd, (const uint8_t *)data + done, size - done,
				     (off_t)(sink->size + done));

		if (put > 0)
			done += (size_t)put;
		else if (put == 0 || errno != EINTR)
			break;
	}
	sink->size += done ? size : 0;
	return done == size;
}

static bool write_header(struct sink *sink)
{
	const struct jitdump_header header = {
		.magic = JITDUMP_MAGIC,
		.version = 1,
		.total_size = sizeof(header),
		.elf_mach = ARCH_ELF_MACHINE,
		.pid = (uint32_t)getpid(),
		.timestamp = records_now(),
	};

	return append(sink, &header, sizeof(header));
}

static bool write_notice(struct sink *sink)
{
	const struct loss_notice notice = {
		.prefix = { .id = JITDUMP_LOAD,
			    .total_size = sizeof(notice),
			    .timestamp = sink->interrupted },
		.load = { .pid = (uint32_t)getpid(),
			  .vma = sink->code_start,
			  .code_addr = sink->code_start,
			  .code_size = MIN(sink->code_end - sink->code_start, UINT32_MAX),
			  .code_index = JITDUMP_INDEX_OF_LOSS },
	};

	return (sink->size || write_header(sink)) && append(sink, &notice, sizeof(notice));
}

void sink_write(struct sink *sink, const struct records *records)
{
	pthread_mutex_lock(&sink->mutex);
	sink->code_start = MIN(sink->code_start, records->code_start);
	sink->code_end = MAX(sink->code_end, records->code_end);
	if (sink->state == SINK_WRITING &&
	    (records->failed || !sink->size || !reserve(sink, records->size) ||
	     !append(sink, records->data, records->size))) {
		sink->state = SINK_INTERRUPTED;
		sink->interrupted = records_now();
		write_notice(sink);
	}
	pthread_mutex_unlock(&sink->mutex);
}

bool sink_resume(struct sink *sink)
{
	pthread_mutex_lock(&sink->mutex);

	/* The notice again: the first may have failed, and there is more code by now. */
	bool resumes = sink->state == SINK_INTERRUPTED && reserve(sink, ROOM_TO_RESUME) &&
		       write_notice(sink);

	if (resumes)
		sink->state = SINK_WRITING;
	pthread_mutex_unlock(&sink->mutex);
	return resumes;
}

static void close_sink(struct sink *sink)
{
	pthread_mutex_lock(&sink->mutex);
	if (sink->fd >= 0)
		close(sink->fd);
	close(sink->lock);
	sink->state = SINK_CLOSED;
	pthread_mutex_unlock(&sink->mutex);
}

static void *await_departure(void *context)
{
	struct sink *sink = context;

	prctl(PR_SET_NAME, THREAD_NAME);
	while (flock(sink->lock, LOCK_EX) && errno == EINTR)
		;
	close_sink(sink);
	return NULL;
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
	*sink = (struct sink){
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.fd = -1,
		.code_start = UINTPTR_MAX,
		.lock = open(place, O_WRONLY | O_NOFOLLOW | O_CLOEXEC),
	};
	if (sink->lock < 0)
		sink->lock = open(place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (sink->lock < 0)
		return false;
	if (flock(sink->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		sink->fd = open_dump(sink->lock);
	/* Without a header, the first records interrupt the dump. */
	if (sink->fd >= 0)
		write_header(sink);
	if (sink->fd >= 0 && thread_start(await_departure, sink))
		return true;
	close_sink(sink);
	return false;
}
