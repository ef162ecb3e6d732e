#include "sampler/perf.h"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/macros.h"

#define BUFFER_SIZE (256 * KIB)

static size_t mapping_size(void)
{
	return BUFFER_SIZE + (size_t)getpagesize();
}

static int open_event(unsigned cpu, unsigned frequency, bool is_prompt)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SECOND / frequency,
		.sample_type = PERF_SAMPLE_TIME,
		.disabled = 1,
		.exclude_idle = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		/* A short-lived process's files are easiest to open while it lives. */
		.watermark = 1,
		.wakeup_watermark = is_prompt ? 1 : BUFFER_SIZE / 4,
	};

	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool add_cpu(struct perf *perf, unsigned cpu, unsigned frequency, bool is_prompt,
		    int program)
{
	AUTO_CLOSE int fd = open_event(cpu, frequency, is_prompt);

	if (fd < 0)
		return errno == ENODEV; /* offline */

	void *buffer = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (buffer == MAP_FAILED)
		return false;

	struct perf_cpu *added = array_add(&perf->cpus);

	*added = (struct perf_cpu){ take_fd(&fd), buffer };
	return !epoll_ctl(perf->epoll, EPOLL_CTL_ADD, added->fd,
			  &(struct epoll_event){ .events = EPOLLIN }) &&
	       !ioctl(added->fd, PERF_EVENT_IOC_SET_BPF, program) &&
	       !ioctl(added->fd, PERF_EVENT_IOC_ENABLE, 0);
}

bool perf_init(struct perf *perf, unsigned cpu_count, unsigned frequency, bool is_prompt,
	       int program, struct error *error)
{
	*perf = (struct perf){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
	for (unsigned cpu = 0; cpu < cpu_count; cpu++) {
		if (add_cpu(perf, cpu, frequency, is_prompt, program))
			continue;
		error_set(error, "cannot open the CPU clock event on CPU %u: %m; %s", cpu,
			  errno == EACCES || errno == EPERM
				  ? "run with sudo or CAP_SYS_ADMIN, or set "
				    "kernel.perf_event_paranoid to 2; in a container, allow "
				    "perf_event_open"
				  : "use a kernel built with CONFIG_PERF_EVENTS");
		return false;
	}
	return true;
}

void perf_deinit(struct perf *perf)
{
	for (size_t i = 0; i < perf->cpus.count; i++) {
		munmap(perf->cpus.items[i].buffer, mapping_size());
		close(perf->cpus.items[i].fd);
	}
	for (size_t i = 0; i < perf->pending.count; i++)
		free((char *)perf->pending.items[i].mapping.path);
	array_free(&perf->cpus);
	array_free(&perf->pending);
	cleanup_fd(&perf->epoll);
}

static void parse_mapping(struct cursor *body, struct proc_mapping *mapping)
{
	mapping->start = cursor_u64(body);
	mapping->end = mapping->start + cursor_u64(body);
	mapping->offset = cursor_u64(body);
	cursor_u64(body); /* the device */
	mapping->inode = cursor_u64(body);
	cursor_u64(body); /* the inode's generation */
	mapping->is_executable = cursor_u32(body) & PROT_EXEC;
	mapping->is_shared = cursor_u32(body) & MAP_SHARED;
	mapping->path = alloc_string(cursor_string(body));
}

static void parse_record(struct perf *perf, const struct perf_event_header *header)
{
	struct cursor body = cursor_over(header + 1, header->size - sizeof(*header));
	struct event event = { .pid = (pid_t)cursor_u32(&body) };

	event.parent = (pid_t)cursor_u32(&body);
	/* A process outside our namespace has no pid. */
	if (event.pid <= 0 && header->type != PERF_RECORD_LOST &&
	    header->type != PERF_RECORD_THROTTLE)
		return;
	memcpy(&event.time, body.end - sizeof(event.time), sizeof(event.time));
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		event.kind = EVENT_MAP;
		parse_mapping(&body, &event.mapping);
		break;
	case PERF_RECORD_COMM:
		if (!(header->misc & PERF_RECORD_MISC_COMM_EXEC))
			return;
		event.kind = EVENT_EXEC;
		break;
	case PERF_RECORD_FORK:
		if (event.pid == event.parent) /* a thread */
			return;
		event.kind = EVENT_FORK;
		break;
	case PERF_RECORD_EXIT:
		event.kind = EVENT_EXIT;
		break;
	case PERF_RECORD_LOST:
		event.kind = EVENT_LOST;
		break;
	case PERF_RECORD_THROTTLE:
		perf->throttles++;
		return;
	default:
		return;
	}
	*array_add(&perf->pending) = event;
}

static void read_buffer(struct perf *perf, struct perf_event_mmap_page *buffer)
{
	const uint8_t *data = (const uint8_t *)buffer + buffer->data_offset;
	uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
	uint64_t whole[(UINT16_MAX + 1) / sizeof(uint64_t)];

	for (uint64_t tail = buffer->data_tail; tail < head;) {
		size_t offset = tail % BUFFER_SIZE, room = BUFFER_SIZE - offset;
		const struct perf_event_header *header = (const void *)(data + offset);

		if (header->size > room) {
			memcpy(mempcpy(whole, header, room), data, header->size - room);
			header = (const void *)whole;
		}
		parse_record(perf, header);
		tail += header->size;
	}
	__atomic_store_n(&buffer->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_events(const void *a, const void *b)
{
	return COMPARE(((const struct event *)a)->time, ((const struct event *)b)->time);
}

void perf_read_events(struct perf *perf, uint64_t until, event_handler *handler, void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < perf->cpus.count; i++)
		read_buffer(perf, perf->cpus.items[i].buffer);
	array_sort(&perf->pending, compare_events);

	/* A later event may depend on one that reached another CPU's buffer after we read that. */
	for (size_t i = 0; i < perf->pending.count; i++) {
		const struct event *event = &perf->pending.items[i];

		if (event->time > until) {
			perf->pending.items[kept++] = *event;
			continue;
		}
		handler(event, context);
		free((char *)event->mapping.path);
	}
	perf->pending.count = kept;
}
