#include "sampler/perf.h"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/macros.h"

#define BUFFER_MIN (32 * KIB)
#define BUFFER_MAX (256 * KIB)
#define ALL_BUFFERS (16 * MIB)
#define PENDING_MAX (16 * MIB)
#define RETRY_INTERVAL SECOND

struct perf_cpu {
	int fd; /* -1 while it is offline */
	struct perf_buffer buffer;
};

static size_t choose_buffer_size(void)
{
	size_t online = (size_t)sysconf(_SC_NPROCESSORS_ONLN), size = BUFFER_MAX;

	while (size > MAX(BUFFER_MIN, (size_t)getpagesize()) && size * online > ALL_BUFFERS)
		size /= 2;
	return size;
}

static int open_event(const struct perf_options *options, unsigned cpu, size_t buffer_size)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = options->period,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.disabled = 1,
		.exclude_idle = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.ksymbol = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		/* A short-lived process's files are easiest to open while it lives. */
		.watermark = 1,
		.wakeup_watermark = options->is_prompt ? 1 : (uint32_t)buffer_size / 4,
	};

	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void close_cpu(struct perf_cpu *cpu)
{
	perf_buffer_unmap(&cpu->buffer);
	cleanup_fd(&cpu->fd);
}

/* Succeeds, with no event, if the CPU is offline. */
static bool open_cpu(struct perf *perf, unsigned number, size_t buffer_size, struct error *error)
{
	struct perf_cpu *cpu = &perf->cpus.items[number];

	cpu->fd = open_event(&perf->options, number, buffer_size);
	if (cpu->fd < 0 && errno == ENODEV)
		return true;
	if (cpu->fd >= 0 && perf_buffer_map(&cpu->buffer, cpu->fd, buffer_size) &&
	    !epoll_ctl(perf->epoll, EPOLL_CTL_ADD, cpu->fd,
		       &(struct epoll_event){ .events = EPOLLIN }) &&
	    !ioctl(cpu->fd, PERF_EVENT_IOC_SET_BPF, perf->options.program) &&
	    !ioctl(cpu->fd, PERF_EVENT_IOC_ENABLE, 0))
		return true;
	error_set(error, "cannot open the CPU clock event on CPU %u: %m; %s", number,
		  errno == EACCES || errno == EPERM
			  ? "run with sudo or CAP_SYS_ADMIN, or set "
			    "kernel.perf_event_paranoid to 2; in a container, allow "
			    "perf_event_open"
			  : "use a kernel built with CONFIG_PERF_EVENTS");
	close_cpu(cpu);
	return false;
}

bool perf_init(struct perf *perf, const struct perf_options *options, struct error *error)
{
	size_t buffer_size = choose_buffer_size();

	*perf = (struct perf){ .options = *options, .epoll = epoll_create1(EPOLL_CLOEXEC) };
	if (perf->epoll < 0)
		return error_fail(error, "cannot wait for events: %m; free some memory");
	clock_init(&perf->clock);
	perf->followed = clock_now(&perf->clock);
	for (unsigned number = 0; number < options->cpus.possible; number++) {
		*array_add(&perf->cpus) = (struct perf_cpu){ .fd = -1 };
		if (!open_cpu(perf, number, buffer_size, error))
			return false;
	}
	return true;
}

void perf_deinit(struct perf *perf)
{
	for (EACH(cpu, &perf->cpus))
		close_cpu(cpu);
	array_free(&perf->cpus);
	perf_batch_deinit(&perf->pending);
	cleanup_fd(&perf->epoll);
}

/* Nothing marks the event of a CPU that has been offline, but its time stands still. */
static bool is_alive(const struct perf_cpu *cpu)
{
	struct {
		uint64_t count;
		uint64_t time_enabled;
	} first, second;

	return read(cpu->fd, &first, sizeof(first)) == sizeof(first) &&
	       read(cpu->fd, &second, sizeof(second)) == sizeof(second) &&
	       second.time_enabled != first.time_enabled;
}

static void warn_of_cpu(struct perf *perf, unsigned number, const struct error *error)
{
	if (error->code == EACCES)
		log_once(&perf->warned_cpu,
			 "CPU %u came online, but sampling it needs CAP_SYS_ADMIN, which jitprof "
			 "has given up; "
			 "restart jitprof, or set kernel.perf_event_paranoid to 2",
			 number);
	else
		log_once(&perf->warned_cpu, "a CPU that came online is not sampled: %s",
			 error->message);
}

/* Returns whether some CPU has been online with no event. */
static bool reopen_cpus(struct perf *perf, uint64_t now)
{
	size_t buffer_size = choose_buffer_size();
	bool has_missed = false;
	struct error error;

	perf->retry = 0;
	for (unsigned number = 0; number < perf->cpus.count; number++) {
		struct perf_cpu *cpu = &perf->cpus.items[number];

		if (cpu->fd >= 0 && is_alive(cpu))
			continue;
		if (cpu->fd >= 0)
			perf_buffer_read(&cpu->buffer, now, &perf->pending);
		close_cpu(cpu);
		if (!open_cpu(perf, number, buffer_size, &error)) {
			warn_of_cpu(perf, number, &error);
			perf->retry = now + RETRY_INTERVAL;
		}
		has_missed |= cpu->fd >= 0;
	}
	return has_missed || perf->retry;
}

void perf_follow_cpus(struct perf *perf, bool has_changed, uint64_t now)
{
	if (perf->retry && now < perf->retry && !has_changed)
		return;
	if ((has_changed || perf->retry) && reopen_cpus(perf, now))
		perf_batch_add(&perf->pending, &(struct event){ .kind = EVENT_LOST,
								.time = now,
								.since = perf->followed });
	perf->followed = now;
}

static void read_buffers(struct perf *perf, uint64_t now)
{
	for (EACH(cpu, &perf->cpus))
		if (cpu->fd >= 0)
			perf_buffer_read(&cpu->buffer, now, &perf->pending);
}

bool perf_empty_buffers(struct perf *perf)
{
	size_t before = perf->pending.bytes;

	if (before < PENDING_MAX)
		read_buffers(perf, clock_now(&perf->clock));
	return perf->pending.bytes > before;
}

static int compare_events(const void *a, const void *b)
{
	return COMPARE(((const struct event *)a)->time, ((const struct event *)b)->time);
}

void perf_take_batch(struct perf *perf, uint64_t until, struct perf_batch *batch)
{
	read_buffers(perf, until);
	*batch = perf->pending;
	perf->pending = (struct perf_batch){ 0 };
	array_sort(&batch->events, compare_events);

	/* A later event may depend on one that reached another CPU's buffer after we read that. */
	while (batch->events.count && batch->events.items[batch->events.count - 1].time > until)
		perf_batch_add(&perf->pending, &batch->events.items[--batch->events.count]);
}
