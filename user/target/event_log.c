#include "target/event_log.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"

#define CAPACITY 8192

/* `age` 0 is the newest. */
static struct event *at_age(const struct event_log *event_log, size_t age)
{
	return &event_log->ring[(event_log->added - 1 - age) % CAPACITY];
}

void event_log_deinit(struct event_log *event_log)
{
	for (size_t age = 0; age < event_log->count; age++)
		free((char *)at_age(event_log, age)->mapping.path);
	free(event_log->ring);
	*event_log = (struct event_log){ 0 };
}

void event_log_add(struct event_log *event_log, const struct event *event)
{
	/* Written at once, so that memory does not creep up as the ring fills. */
	if (!event_log->ring)
		explicit_bzero(event_log->ring = alloc_zeroed(CAPACITY, sizeof(*event)),
			       CAPACITY * sizeof(*event));
	event_log->added++;
	event_log->count = MIN(event_log->added, CAPACITY);

	struct event *slot = at_age(event_log, 0);

	free((char *)slot->mapping.path);
	*slot = *event;
	if (event->mapping.path)
		slot->mapping.path = alloc_string(event->mapping.path);
}

const struct event *event_log_birth(const struct event_log *event_log, pid_t pid, uint64_t time)
{
	for (size_t age = 0; age < event_log->count; age++) {
		const struct event *event = at_age(event_log, age);

		if (event->pid == pid && event->time <= time && event_is_birth(event))
			return event;
	}
	return NULL;
}

const struct event *event_log_next(const struct event_log *event_log, pid_t pid, uint64_t time,
				   const struct event *previous)
{
	size_t age = 0;

	if (previous)
		age = (event_log->added - 1 - (size_t)(previous - event_log->ring)) % CAPACITY;
	while (!previous && age < event_log->count && at_age(event_log, age)->time > time)
		age++;
	while (age-- > 0)
		if (at_age(event_log, age)->pid == pid)
			return at_age(event_log, age);
	return NULL;
}
