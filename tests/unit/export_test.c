#include <stdlib.h>

#include "base/calendar.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "export/push_queue.h"
#include "target/event_log.h"
#include "unit.h"

#define MIDNIGHT 1772323200ULL /* 2026-03-01T00:00:00Z */

TEST(times_as_people_write_them)
{
	static const struct {
		const char *text;
		int seconds;
	} cases[] = {
		{ "2026-03-01T00:00:00Z", 0 },
		{ "2026-03-01 01:00", 0 },
		{ "2026-03-01T02:00+0200", 0 },
		{ "2026-02-28T23:00:01-01:00", 1 },
		{ "2026-03-01", -3600 },
		{ "1772323260", 60 },
		{ "now", 7200 },
		{ "-1h30m", 1800 },
		{ "now-90", 7110 },
		{ "02:10", 4200 },
		{ "03:10", 7800 - 86400 },
		{ "00:10Z", 600 },
	};
	static const char *const refused[] = {
		"",
		"-",
		"nowish",
		"2026-02-30",
		"2026-03-01T25:00",
		"2026-03-01x",
		"20260301",
		"1772323200000",
		"1e9",
		"-1h30",
		"-5 m",
		"0x10",
		"+15m",
		"1960-01-01",
	};
	uint64_t now = (MIDNIGHT + 7200) * SECOND, time;

	setenv("TZ", "CET-1", true);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(calendar_read_time(cases[i].text, now, &time));
		assert_int_equal(time, (MIDNIGHT + cases[i].seconds) * SECOND);
	}
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		if (calendar_read_time(refused[i], now, &time))
			fail_msg("took '%s'", refused[i]);
}

TEST(a_push_queue_with_no_directory_is_bounded_and_counts_its_drops)
{
	struct push_queue push_queue;

	push_queue_init(&push_queue, -1);
	for (uint64_t start = 1; start <= 20; start++)
		push_queue_add(&push_queue, start, (struct pyroscope_requests){ .bytes = MIB });
	assert_int_equal(push_queue.bytes, PUSH_QUEUE_MAX_BYTES);
	assert_int_equal(push_queue.dropped, 4);
	assert_int_equal(push_queue.windows.items[0].start, 5);
	push_queue_deinit(&push_queue);
}

TEST(the_event_log_follows_one_pid_after_it_has_wrapped)
{
	struct event_log event_log = { 0 };

	for (uint64_t time = 1; time <= 20000; time++)
		event_log_add(&event_log,
			      &(struct event){ .kind = time % 100 < 10 ? EVENT_EXEC : EVENT_MAP,
					       .time = time,
					       .pid = (pid_t)(time % 10),
					       .mapping.path = "path" });
	assert_null(event_log_birth(&event_log, 3, 1000));
	assert_int_equal(event_log_next(&event_log, 3, 19973, NULL)->time, 19983);

	const struct event *event = event_log_birth(&event_log, 3, 15050);

	for (uint64_t time = 15003; time < 20000;
	     time += 10, event = event_log_next(&event_log, 3, 0, event))
		assert_int_equal(event->time, time);
	assert_null(event);
	event_log_deinit(&event_log);
}

RUN(T(times_as_people_write_them),
    T(a_push_queue_with_no_directory_is_bounded_and_counts_its_drops),
    T(the_event_log_follows_one_pid_after_it_has_wrapped))
