#include "sampler/perf_buffer.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/macros.h"

#define LARGEST_RECORD (PATH_MAX + 256)
#define BEFORE_SYMBOL_NAME 16
/* The kernel's next tick ends a pause. A longer one means that the CPU slept through its ticks. */
#define LONGEST_THROTTLE (10 * MILLISECOND)

/* The end of every record. */
struct record_trailer {
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
};

void perf_batch_deinit(struct perf_batch *batch)
{
	for (EACH(event, &batch->events))
		free((char *)event->mapping.path);
	array_free(&batch->events);
	array_free(&batch->throttles);
	array_free(&batch->kernel_changes);
	batch->bytes = 0;
}

static void add_kernel_change(struct perf_batch *batch, struct kernel_change change)
{
	*array_add(&batch->kernel_changes) = change;
	batch->bytes += sizeof(change);
}

void perf_batch_add(struct perf_batch *batch, const struct event *event)
{
	if (event->kind == EVENT_LOST)
		add_kernel_change(batch, (struct kernel_change){ 0, UINT64_MAX, event->time });
	*array_add(&batch->events) = *event;
	batch->bytes += sizeof(*event) + (event->mapping.path ? strlen(event->mapping.path) : 0);
}

bool perf_buffer_map(struct perf_buffer *buffer, int fd, size_t size)
{
	void *page =
		mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	*buffer = (struct perf_buffer){ .page = page == MAP_FAILED ? NULL : page };
	return buffer->page;
}

void perf_buffer_unmap(struct perf_buffer *buffer)
{
	if (buffer->page)
		munmap(buffer->page, buffer->page->data_offset + buffer->page->data_size);
	buffer->page = NULL;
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

static void end_throttle(struct perf_throttle *throttle, uint64_t time, struct perf_batch *batch)
{
	if (!throttle->start)
		return;
	throttle->span = MIN(clock_before(time, throttle->start), LONGEST_THROTTLE);
	*array_add(&batch->throttles) = *throttle;
	batch->bytes += sizeof(*throttle);
	throttle->start = 0;
}

static struct record_trailer trailer_of(const struct perf_event_header *header)
{
	struct cursor body = cursor_over(header + 1, header->size - sizeof(*header));
	struct record_trailer trailer = { 0 };

	/* Linux makes such a record longer for each other profiler, with junk after the trailer. */
	if (header->type == PERF_RECORD_KSYMBOL) {
		cursor_take(&body, BEFORE_SYMBOL_NAME);
		cursor_take(&body, 7 - strlen(cursor_string(&body)) % 8);
	} else {
		cursor_take(&body, cursor_left(&body) - sizeof(trailer));
	}
	cursor_copy(&body, &trailer, sizeof(trailer));
	return trailer;
}

static void parse_record(struct perf_buffer *buffer, const struct perf_event_header *header,
			 struct perf_batch *batch)
{
	struct cursor body = cursor_over(header + 1, header->size - sizeof(*header));
	struct record_trailer trailer = trailer_of(header);

	if (header->type == PERF_RECORD_KSYMBOL) {
		uint64_t address = cursor_u64(&body);

		add_kernel_change(
			batch, (struct kernel_change){ address, cursor_u32(&body), trailer.time });
		return;
	}

	struct event event = { .time = trailer.time, .pid = (pid_t)cursor_u32(&body) };

	event.parent = (pid_t)cursor_u32(&body);
	if (header->type == PERF_RECORD_THROTTLE)
		buffer->throttle =
			(struct perf_throttle){ .start = trailer.time, .pid = (pid_t)trailer.pid };
	if (header->type == PERF_RECORD_UNTHROTTLE)
		end_throttle(&buffer->throttle, trailer.time, batch);
	/* A process outside our namespace has no pid. */
	if (event.pid <= 0)
		return;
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
	default:
		return;
	}
	perf_batch_add(batch, &event);
}

void perf_buffer_read(struct perf_buffer *buffer, uint64_t now, struct perf_batch *batch)
{
	struct perf_event_mmap_page *page = buffer->page;
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	uint64_t first = page->data_tail,
		 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	uint64_t whole[(UINT16_MAX + 1) / sizeof(uint64_t)];

	if (first == head)
		return;
	for (uint64_t tail = first; tail < head;) {
		size_t offset = tail % page->data_size, room = page->data_size - offset;
		const struct perf_event_header *header = (const void *)(data + offset);

		if (header->size > room) {
			memcpy(mempcpy(whole, header, room), data, header->size - room);
			header = (const void *)whole;
		}
		/* Near the end, a small record may have fitted after a large one was dropped. */
		if (tail - first + LARGEST_RECORD <= page->data_size)
			buffer->complete_until = trailer_of(header).time;
		parse_record(buffer, header, batch);
		tail += header->size;
	}
	__atomic_store_n(&page->data_tail, head, __ATOMIC_SEQ_CST);

	/* It may have filled up while we read. */
	if (__atomic_load_n(&page->data_head, __ATOMIC_SEQ_CST) - first + LARGEST_RECORD >
	    page->data_size)
		perf_batch_add(batch, &(struct event){ .kind = EVENT_LOST,
						       .time = now,
						       .since = MIN(buffer->complete_until, now) });
}
