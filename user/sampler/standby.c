#include "sampler/standby.h"

#include <string.h>
#include <sys/timerfd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "proc/user.h"

/* The ring is sized for ten times this. */
#define LATE (10 * MILLISECOND)
#define MAX_BYTES (64 * MIB)

struct kept_sample {
	struct kept_sample *next;
	uint64_t bytes[];
};

static void set_timer(const struct standby *standby, uint64_t first, uint64_t interval)
{
	const struct itimerspec times = { .it_value = clock_to_timespec(first),
					  .it_interval = clock_to_timespec(interval) };

	timerfd_settime(standby->timer, 0, &times, NULL);
}

static void *run(void *context)
{
	struct standby *standby = context;
	uint64_t expirations;

	user_shed_admin();
	for (bool is_stopping = false; !is_stopping;) {
		if (read(standby->timer, &expirations, sizeof(expirations)) < 0 && errno != EINTR)
			break;
		worker_lock(&standby->worker);
		is_stopping = standby->worker.is_stopping;
		if (!is_stopping)
			standby->has_events |= standby->rescue(standby);
		worker_unlock(&standby->worker);
	}
	return NULL;
}

bool standby_start(struct standby *standby, bool (*rescue)(struct standby *standby),
		   struct error *error)
{
	*standby = (struct standby){ .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
				     .rescue = rescue };
	if (standby->timer < 0)
		return error_fail(error, "cannot create a timer: %m; free some memory");
	standby_arm(standby);
	if (worker_start(&standby->worker, run, standby, error))
		return true;
	cleanup_fd(&standby->timer);
	return false;
}

static struct kept_sample *free_first(struct standby *standby)
{
	struct kept_sample *next = standby->first->next;

	chunk_pool_give_back(&standby->memory, standby->first);
	return next;
}

void standby_stop(struct standby *standby)
{
	if (!standby->worker.is_started)
		return;
	worker_lock(&standby->worker);
	standby->worker.is_stopping = true;
	worker_unlock(&standby->worker);
	set_timer(standby, 1, 0);
	worker_join(&standby->worker);
	cleanup_fd(&standby->timer);
	while (standby->first)
		standby->first = free_first(standby);
}

void standby_arm(struct standby *standby)
{
	set_timer(standby, LATE, LATE);
}

bool standby_disarm(struct standby *standby)
{
	set_timer(standby, 0, 0);
	worker_lock(&standby->worker);

	bool has_taken = standby->first || standby->has_events;

	worker_unlock(&standby->worker);
	return has_taken;
}

size_t standby_room(const struct standby *standby)
{
	return MAX_BYTES - MIN(standby->memory.bytes, MAX_BYTES);
}

void standby_keep(const struct sample *sample, void *context)
{
	struct standby *standby = context;
	struct kept_sample *kept =
		chunk_pool_take(&standby->memory, sizeof(*kept) + sample_size(sample));

	kept->next = NULL;
	memcpy(kept->bytes, sample, sample_size(sample));
	*(standby->first ? &standby->last->next : &standby->first) = kept;
	standby->last = kept;
}

void standby_hand_over(struct standby *standby, sample_handler *handler, void *context)
{
	for (; standby->first; standby->first = free_first(standby))
		handler((const struct sample *)standby->first->bytes, context);
	standby->has_events = false;
}
