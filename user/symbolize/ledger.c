#include "symbolize/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"

#define CAPACITY 8192

/* `age` 0 is the newest. */
static struct event *at_age(const struct ledger *ledger, size_t age)
{
	return &ledger->ring[(ledger->added - 1 - age) % CAPACITY];
}

void ledger_deinit(struct ledger *ledger)
{
	for (size_t age = 0; age < ledger->count; age++)
		free((char *)at_age(ledger, age)->mapping.path);
	free(ledger->ring);
	*ledger = (struct ledger){ 0 };
}

void ledger_add(struct ledger *ledger, const struct event *event)
{
	/* Written at once, so that memory does not creep up as the ring fills. */
	if (!ledger->ring)
		explicit_bzero(ledger->ring = alloc_zeroed(CAPACITY, sizeof(*event)),
			       CAPACITY * sizeof(*event));
	ledger->added++;
	ledger->count = MIN(ledger->added, CAPACITY);

	struct event *slot = at_age(ledger, 0);

	free((char *)slot->mapping.path);
	*slot = *event;
	if (event->mapping.path)
		slot->mapping.path = alloc_string(event->mapping.path);
}

const struct event *ledger_birth(const struct ledger *ledger, pid_t pid, uint64_t time)
{
	for (size_t age = 0; age < ledger->count; age++) {
		const struct event *event = at_age(ledger, age);

		if (event->pid == pid && event->time <= time && event_is_birth(event))
			return event;
	}
	return NULL;
}

const struct event *ledger_next(const struct ledger *ledger, pid_t pid, uint64_t time,
				const struct event *previous)
{
	size_t age = 0;

	if (previous)
		age = (ledger->added - 1 - (size_t)(previous - ledger->ring)) % CAPACITY;
	while (!previous && age < ledger->count && at_age(ledger, age)->time > time)
		age++;
	while (age-- > 0)
		if (at_age(ledger, age)->pid == pid)
			return at_age(ledger, age);
	return NULL;
}
