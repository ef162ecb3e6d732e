/*
 * Linked with jitprof in place of its sampler, this writes all that a recording sees to the file
 * that RECORDING names.
 *
 * Memory is kept in blocks of RECORDING_BLOCK bytes, so that a replay may read a little
 * differently.
 */
#define sampler_start start_for_real
#define sampler_stop stop_for_real
#define sampler_read_samples read_samples_for_real
#define sampler_read_events read_events_for_real
#define sampler_kernel_name find_kernel_name
#include "sampler/sampler.c" // NOLINT(bugprone-suspicious-include)
#undef sampler_start
#undef sampler_stop
#undef sampler_read_samples
#undef sampler_read_events
#undef sampler_kernel_name

#include <err.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "format.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static struct {
	FILE *out;
	pid_t thread; /* that runs the loop */
	size_t block_size;
	struct idmap blocks; /* by process and address, the hash of the last version, made odd */
	sample_handler *on_sample;
	event_handler *on_event;
} recorder;

__attribute__((constructor)) static void open_recording(void)
{
	const char *path = getenv("RECORDING"), *block_size = getenv("RECORDING_BLOCK");

	if (!path || !block_size)
		errx(1, "set RECORDING to a file, and RECORDING_BLOCK to a number of bytes");
	recorder.out = fopen(path, "we");
	if (!recorder.out)
		err(1, "cannot write %s", path);
	recorder.block_size = strtoul(block_size, NULL, 10);
	recorder.thread = gettid();
}

static void put(enum record_kind kind, uint64_t first, uint64_t second, const void *bytes,
		size_t size)
{
	fwrite(&(struct record){ kind, (uint32_t)size, first, second }, sizeof(struct record), 1,
	       recorder.out);
	fwrite(bytes, 1, size, recorder.out);
	fwrite(&(uint64_t){ 0 }, 1, -size % 8, recorder.out);
}

static void put_time(enum record_kind kind)
{
	put(kind, worker_now(), 0, "", 0);
}

/* Gives the caller the very bytes that are kept. */
static ssize_t read_memory(int fd, uint64_t pid, char *out, size_t size, uint64_t address)
{
	size_t skip = address % recorder.block_size, done = 0;
	size_t whole = ALIGN_UP(skip + size, recorder.block_size);
	AUTO_FREE char *bytes = alloc_bytes(whole);
	ssize_t got = syscall(SYS_pread64, fd, bytes, whole, address - skip);

	for (; (ssize_t)done < got; done += recorder.block_size) {
		uint64_t start = address - skip + done, key = start ^ pid << 47;
		uintptr_t hash = (uintptr_t)intern_hash(bytes + done, recorder.block_size) << 1 | 1;

		if (idmap_get(&recorder.blocks, key) != (void *)hash)
			put(RECORD_MEMORY, pid, start, bytes + done, recorder.block_size);
		idmap_set(&recorder.blocks, key, (void *)hash);
	}
	if (got <= 0)
		return got;
	memcpy(out, bytes + skip, MIN(size, done - skip));
	return (ssize_t)MIN(size, done - skip);
}

/* A log grows, so a replay must get each part of it no sooner than the recording did. */
static ssize_t read_log(int fd, const char *path, char *out, size_t size, uint64_t offset)
{
	ssize_t got = syscall(SYS_pread64, fd, out, size, offset);
	AUTO_FREE char *bytes = alloc_bytes(strlen(path) + 1 + size);
	char *end = mempcpy(stpcpy(bytes, path) + 1, out, (size_t)MAX(got, 0));

	put(RECORD_LOG_BYTES, offset, 0, bytes, (size_t)(end - bytes));
	return got;
}

ssize_t pread(int fd, void *out, size_t size, off_t offset)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (gettid() != recorder.thread || readlink(link, path, sizeof(path) - 1) < 0)
		return syscall(SYS_pread64, fd, out, size, offset);
	if (text_after(path, "/proc/") && text_ends_with(path, "/mem"))
		return read_memory(fd, strtoul(path + strlen("/proc/"), NULL, 10), out, size,
				   (uint64_t)offset);
	if (text_ends_with(path, ".dump") || text_ends_with(path, ".map"))
		return read_log(fd, path, out, size, (uint64_t)offset);
	put(RECORD_FILE_READ, (uint64_t)offset, size, path, strlen(path));
	return syscall(SYS_pread64, fd, out, size, offset);
}

ssize_t pread64(int fd, void *out, size_t size, off_t offset) __attribute__((alias("pread")));

void sampler_start(struct sampler *sampler)
{
	put_time(RECORD_START);
	start_for_real(sampler);
}

void sampler_stop(struct sampler *sampler)
{
	stop_for_real(sampler);
	put_time(RECORD_STOP);
}

static void keep_sample(const struct sample *sample, void *context)
{
	put(RECORD_SAMPLE, 0, 0, sample, sample_size(sample));
	recorder.on_sample(sample, context);
}

bool sampler_read_samples(struct sampler *sampler, size_t most, sample_handler *handler,
			  void *context)
{
	recorder.on_sample = handler;
	read_samples_for_real(sampler, SIZE_MAX, keep_sample, context);
	put_time(RECORD_BATCH);
	return false;
}

static void keep_event(const struct event *event, void *context)
{
	const struct proc_mapping *mapping = &event->mapping;
	const char *path = event->kind == EVENT_MAP ? mapping->path : "";
	size_t size = sizeof(struct recorded_event) + strlen(path) + 1;
	AUTO_FREE struct recorded_event *kept = alloc_bytes(size);

	*kept = (struct recorded_event){ event->kind,
					 event->time,
					 event->since,
					 (uint64_t)event->pid,
					 (uint64_t)event->parent,
					 mapping->start,
					 mapping->end,
					 mapping->offset,
					 mapping->inode,
					 mapping->is_executable,
					 mapping->is_shared };
	memcpy(kept->path, path, strlen(path) + 1);
	put(RECORD_EVENT, 0, 0, kept, size);
	recorder.on_event(event, context);
}

void sampler_read_events(struct sampler *sampler, uint64_t until, event_handler *handler,
			 void *context)
{
	recorder.on_event = handler;
	read_events_for_real(sampler, until, keep_event, context);
}

struct kernel_name sampler_kernel_name(struct sampler *sampler, uint64_t address, uint64_t time)
{
	struct kernel_name name = find_kernel_name(sampler, address, time);

	if (name.text)
		put(RECORD_KERNEL_NAME, address, 0, name.text, strlen(name.text) + 1);
	return name;
}
