/*
 * Linked with jitprof in place of its sampler, this runs it on the recording that recordings.py has
 * unpacked in the folder REPLAY, with no root, no kernel's help and no runtime.
 *
 * That folder stands in for /proc, and time passes only while jitprof waits. A read of a target's
 * memory gets each block as it was last seen by then, or else as it was first seen.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/idmap.h"
#include "base/intern.h"
#include "base/macros.h"
#include "base/text.h"
#include "format.h"
#include "sampler/sampler.h"

#define DESCRIPTORS 1024

struct sampler {
	const char *folder;
	const struct record *next; /* of the samples and the memory */
	const struct record *next_event;
	const struct record *end;
	uint64_t now;
	uint64_t clock_offsets[CLOCK_BOOTTIME + 1];
	size_t block_size;
	struct idmap blocks; /* their records, by process and address */
	struct idmap kernel_names;
	struct idmap logs;	    /* that have been begun, by the hash of their paths */
	uint64_t pids[DESCRIPTORS]; /* of the descriptors that are for memory */
	uint64_t reads;
	uint64_t missed_reads;
};

static struct sampler replay;

static const struct record *after(const struct record *record)
{
	return (const void *)(record->bytes + ALIGN_UP(record->size, 8));
}

static uint64_t block_key(uint64_t pid, uint64_t address)
{
	return address ^ pid << 47;
}

__attribute__((constructor)) static void open_recording(void)
{
	AUTO_FREE char *path = alloc_printf("%s/records", replay.folder = getenv("REPLAY"));
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	const char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);

	replay.next = replay.next_event = (const void *)bytes;
	replay.end = (const void *)(bytes + size);
	for (const struct record *record = replay.next; record < replay.end;
	     record = after(record)) {
		uint64_t key = block_key(record->first, record->second);

		if (record->kind == RECORD_START) {
			replay.now = record->first;
		} else if (record->kind == RECORD_CLOCKS) {
			replay.clock_offsets[CLOCK_REALTIME] = record->first;
			replay.clock_offsets[CLOCK_BOOTTIME] = record->second;
		} else if (record->kind == RECORD_KERNEL_NAME) {
			idmap_set(&replay.kernel_names, record->first, (void *)record->bytes);
		} else if (record->kind == RECORD_MEMORY && !idmap_get(&replay.blocks, key)) {
			idmap_set(&replay.blocks, key, (void *)record);
			replay.block_size = record->size;
		}
	}
}

int clock_gettime(clockid_t id, struct timespec *time)
{
	*time = clock_to_timespec(replay.now + replay.clock_offsets[id]);
	return 0;
}

/* The kernel would take a deadline on that clock to have passed. */
int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t id, const struct timespec *end)
{
	return pthread_join(thread, result);
}

long syscall(long number, ...)
{
	static long (*real)(long, ...);
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	/* No target ends. */
	if (number == SYS_pidfd_open)
		return eventfd(0, EFD_CLOEXEC);
	if (!real)
		real = dlsym(RTLD_NEXT, "syscall");
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int openat(int directory, const char *path, int flags, ...)
{
	const char *pid = text_after(path, "/proc/");
	bool is_redirected =
		(pid && !text_after(pid, "self")) || text_after(path, "/usr/lib/debug");
	AUTO_FREE char *own = alloc_printf("%s%s", is_redirected ? replay.folder : "", path);
	int fd = (int)syscall(SYS_openat, directory, own, flags, 0644);
	char number[16] = "";

	/* The file that stands for a process's memory holds its pid. */
	if (fd >= 0 && !strcmp(path, "mem") && read(fd, number, sizeof(number) - 1) > 0)
		replay.pids[fd] = strtoul(number, NULL, 10);
	return fd;
}

int open(const char *path, int flags, ...)
{
	return openat(AT_FDCWD, path, flags);
}

int close(int fd)
{
	if (fd >= 0 && fd < DESCRIPTORS)
		replay.pids[fd] = 0;
	return (int)syscall(SYS_close, fd);
}

ssize_t pread(int fd, void *out, size_t size, off_t offset)
{
	size_t done = 0;

	if (fd < 0 || fd >= DESCRIPTORS || !replay.pids[fd])
		return syscall(SYS_pread64, fd, out, size, offset);
	while (replay.block_size && done < size) {
		uint64_t address = (uint64_t)offset + done, skip = address % replay.block_size;
		const struct record *block =
			idmap_get(&replay.blocks, block_key(replay.pids[fd], address - skip));
		size_t part = MIN(size - done, replay.block_size - skip);

		if (!block)
			break;
		memcpy((char *)out + done, block->bytes + skip, part);
		done += part;
	}
	replay.reads++;
	replay.missed_reads += !done;
	errno = done ? errno : EIO;
	return done ? (ssize_t)done : -1;
}

void sampler_destroy(struct sampler *sampler)
{
	fprintf(stderr, "replay: %lu reads of memory, %lu of them not recorded\n", sampler->reads,
		sampler->missed_reads);
}

static uint64_t time_of_next_batch(const struct sampler *sampler)
{
	for (const struct record *record = sampler->next; record < sampler->end;
	     record = after(record))
		if (record->kind == RECORD_BATCH)
			return record->first;
	return UINT64_MAX;
}

bool sampler_wait(struct sampler *sampler, bool for_events, int fd, uint64_t span)
{
	sampler->now = MAX(MIN(sampler->now + span, time_of_next_batch(sampler)), sampler->now);
	return false;
}

static void apply_read(struct sampler *sampler, const struct record *record)
{
	if (record->kind == RECORD_MEMORY)
		idmap_set(&sampler->blocks, block_key(record->first, record->second),
			  (void *)record);
	if (record->kind != RECORD_LOG_BYTES)
		return;

	AUTO_FREE char *path = alloc_printf("%s/root%s", sampler->folder, record->bytes);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	size_t skip = strlen(record->bytes) + 1;

	/* An earlier replay has left the whole log there. */
	if ((!record->first && !idmap_get(&sampler->logs, intern_hash(path, strlen(path))) &&
	     ftruncate(fd, 0)) ||
	    pwrite(fd, record->bytes + skip, record->size - skip, (off_t)record->first) < 0)
		abort();
	idmap_set(&sampler->logs, intern_hash(path, strlen(path)), sampler);
}

struct sampler *sampler_create(const struct sampler_options *options, struct error *error)
{
	for (const struct record *record = replay.next; record->kind != RECORD_BATCH;
	     record = after(record))
		apply_read(&replay, record);
	return &replay;
}

/* What was read after a batch comes with it. */
bool sampler_read_samples(struct sampler *sampler, size_t most, sample_handler *handler,
			  void *context)
{
	/* A log is polled only once at any one time. */
	sampler->now++;
	while (time_of_next_batch(sampler) <= sampler->now) {
		const struct record *record = sampler->next;

		for (; record->kind != RECORD_BATCH; record = after(record))
			if (record->kind == RECORD_SAMPLE)
				handler((const void *)record->bytes, context);
		for (record = after(record);
		     record < sampler->end && record->kind != RECORD_SAMPLE &&
		     record->kind != RECORD_BATCH;
		     record = after(record))
			apply_read(sampler, record);
		sampler->next = record;
	}
	return false;
}

void sampler_read_events(struct sampler *sampler, uint64_t until, event_handler *handler,
			 void *context)
{
	for (; sampler->next_event < sampler->next;
	     sampler->next_event = after(sampler->next_event)) {
		const struct recorded_event *kept = (const void *)sampler->next_event->bytes;

		if (sampler->next_event->kind == RECORD_EVENT)
			handler(&(struct event){ kept->kind,
						 kept->time,
						 kept->since,
						 (pid_t)kept->pid,
						 (pid_t)kept->parent,
						 { kept->start, kept->end, kept->offset,
						   kept->inode, kept->is_executable,
						   kept->is_shared, kept->path } },
				context);
	}
}

struct kernel_name sampler_kernel_name(struct sampler *sampler, uint64_t address, uint64_t time)
{
	return (struct kernel_name){ idmap_get(&sampler->kernel_names, address), true };
}

#include "unit/inert_sampler.h"

bool sampler_set_capture(struct sampler *sampler, pid_t pid, const struct capture_settings *capture)
{
	return true;
}

void sampler_clear_capture(struct sampler *sampler, pid_t pid)
{
}

void sampler_stop(struct sampler *sampler)
{
}

struct sampler_losses sampler_losses(const struct sampler *sampler)
{
	return (struct sampler_losses){ 0 };
}

uint64_t sampler_take_dropped(struct sampler *sampler)
{
	return 0;
}
