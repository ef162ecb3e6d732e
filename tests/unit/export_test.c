#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/calendar.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "export/credentials.h"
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

/* `rest` is what follows the name. The caller frees the result. */
static char *read_password(const char *rest)
{
	CLEANUP(credentials_deinit) struct credentials credentials = { 0 };
	char *const *password = &credentials.values[CREDENTIAL_PASSWORD];
	AUTO_CLOSE int fd = scratch_file();
	AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", fd);
	struct error error;

	dprintf(fd, "JITPROF_PUSH_USER=ann\r\nJITPROF_PUSH_PASSWORD%s\r\n", rest);
	assert_true(credentials_load(&credentials, path, &error));
	return alloc_string(*password ? *password : "");
}

TEST(a_comment_may_follow_a_credential_and_a_secret_may_hold_a_hash)
{
	static const char *const cases[][2] = {
		{ "=word # until May", "word" },     { "=word\t#until May", "word" },
		{ "=two words  #", "two words" },    { "=wo#rd", "wo#rd" },
		{ "=word# # a=b", "word#" },	     { "=#word", "#word" },
		{ " = #word # note", "#word" },	     { "=\"wo # rd\"", "wo # rd" },
		{ "='wo # rd' # Ann's", "wo # rd" }, { "=\"word\" # was \"old\"", "word" },
		{ "=\"wo\"#rd\"", "wo\"#rd" },	     { "=\"word # note", "\"word" },
		{ "= # to be filled in", "" },	     { "=\"\" # to be filled in", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *password = read_password(cases[i][0]);

		assert_string_equal(password, cases[i][1]);
	}
}

TEST(a_value_is_a_part_of_its_line_and_whole_if_it_has_no_blank_or_quote)
{
	static const char characters[] = "a#=\\ \t\"'";
	uint64_t seed = 1;

	for (int round = 0; round < 300; round++) {
		char text[8] = "=";

		for (size_t i = random_below(&seed, sizeof(text) - 1); i; i--)
			text[i] = characters[random_below(&seed, strlen(characters))];

		AUTO_FREE char *password = read_password(text);

		assert_non_null(strstr(text + 1, password));
		if (!strpbrk(text, " \t\"'"))
			assert_string_equal(password, text + 1);
	}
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
    T(a_comment_may_follow_a_credential_and_a_secret_may_hold_a_hash),
    T(a_value_is_a_part_of_its_line_and_whole_if_it_has_no_blank_or_quote),
    T(the_event_log_follows_one_pid_after_it_has_wrapped))
