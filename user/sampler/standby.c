#include "sampler/standby.h"

#include <sys/timerfd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "proc/user.h"

/* The ring is sized for ten times this. */
#define LATE (10 * MILLISECOND)
#define MAX_BYTES (64 * MIB)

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
	while (standby->kept.first)
		sample_list_drop_first(&standby->kept, &standby->bytes);
}

void standby_arm(struct standby *standby)
{
	set_timer(standby, LATE, LATE);
}

bool standby_disarm(struct standby *standby)
{
	set_timer(standby, 0, 0);
	worker_lock(&standby->worker);

	bool has_taken = standby->kept.first || standby->has_events;

	worker_unlock(&standby->worker);
	return has_taken;
}

size_t standby_room(const struct standby *standby)
{
	return MAX_BYTES - MIN(standby->bytes, MAX_BYTES);
}

void standby_keep(const struct sample *sample, void *context)
{
	struct standby *standby = context;

	sample_list_add(&standby->kept, &standby->bytes, sample);
}

void standby_hand_over(struct standby *standby, sample_handler *handler, void *context)
{
	for (; standby->kept.first; sample_list_drop_first(&standby->kept, &standby->bytes))
		handler(sample_of(standby->kept.first), context);
	standby->has_events = false;
}
