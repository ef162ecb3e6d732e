#include "base/clock.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

uint64_t clock_read(clockid_t id)
{
	struct timespec time;

	clock_gettime(id, &time);
	return clock_from_timespec(time);
}

int64_t clock_namespace_offset(int proc)
{
	char text[128], *end;

	if (!file_read_text(proc, "timens_offsets", text, sizeof(text)))
		return 0;

	const char *numbers = text_after(text, "monotonic");

	if (!numbers)
		return 0;

	int64_t seconds = strtoll(numbers, &end, 10);

	return seconds * (int64_t)SECOND + strtoll(end, NULL, 10);
}

void clock_init(struct clock *clock)
{
	AUTO_CLOSE int proc = open("/proc/self", O_PATH | O_CLOEXEC);

	clock->offset = clock_namespace_offset(proc);
	clock->started = clock_now(clock);
	clock->first_wall_offset = clock_wall_offset(clock);
}

uint64_t clock_now(const struct clock *clock)
{
	return clock_read(CLOCK_MONOTONIC) - (uint64_t)clock->offset;
}

uint64_t clock_wall(void)
{
	return clock_read(CLOCK_REALTIME);
}

int64_t clock_wall_offset(const struct clock *clock)
{
	return (int64_t)(clock_wall() - clock_now(clock));
}

uint64_t clock_convert(const struct clock *clock, clockid_t source, uint64_t reading)
{
	uint64_t current = clock_read(source), now = clock_now(clock);

	if (reading > current)
		return now + (reading - current);
	return clock_before(now, current - reading);
}
