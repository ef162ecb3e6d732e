#include "base/calendar.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#define DIGITS "0123456789"
/* Nanoseconds since 1970 fit in 64 bits until long after this. */
#define MAX_SECONDS 1e10

/* Digits, with or without a fraction. */
static bool read_number(const char **text, long double *value)
{
	size_t length = strspn(*text, DIGITS ".");
	char *end;

	*value = strtold(*text, &end);
	if (!length || end != *text + length || *value > MAX_SECONDS)
		return false;
	*text = end;
	return true;
}

static uint64_t to_nanoseconds(long double seconds)
{
	return (uint64_t)(seconds * SECOND + 0.5L);
}

bool calendar_read_span(const char *text, uint64_t *span)
{
	static const struct {
		const char *name;
		long double seconds;
	} units[] = { { "ms", 0.001L }, { "s", 1 },	 { "m", 60 }, { "h", 3600 },
		      { "d", 86400 },	{ "w", 604800 }, { "", 1 } };
	long double total = 0, value;

	do {
		size_t i = 0;

		if (!read_number(&text, &value))
			return false;
		while (!text_after(text, units[i].name))
			i++;
		/* The 30 of 1h30 could be meant as minutes. */
		if (!*units[i].name && total)
			return false;
		text += strlen(units[i].name);
		total += value * units[i].seconds;
	} while (*text);
	*span = to_nanoseconds(MIN(total, MAX_SECONDS));
	return total <= MAX_SECONDS;
}

/* Tries the layouts in turn, and returns what follows the first that fits; or NULL. */
static const char *read_layout(const char *text, const char *const *layouts, struct tm *fields)
{
	for (; isdigit((unsigned char)*text) && *layouts; layouts++) {
		struct tm tried = *fields;
		const char *rest = strptime(text, *layouts, &tried);

		if (rest) {
			*fields = tried;
			return rest;
		}
	}
	return NULL;
}

/* `text` is what follows the seconds: a fraction, and a zone. */
static bool finish_time(const char *text, struct tm fields, uint64_t *time)
{
	int day = fields.tm_mday;
	long double fraction = 0;
	struct tm zone = { 0 };

	if (*text == '.' && !read_number(&text, &fraction))
		return false;

	const char *rest = *text ? strptime(text, "%z", &zone) : text;

	fields.tm_isdst = -1;

	time_t seconds = *text ? timegm(&fields) - zone.tm_gmtoff : mktime(&fields);

	*time = (uint64_t)seconds * SECOND + to_nanoseconds(fraction);
	/* The library would take 30 February for a day in March. */
	return rest && !*rest && seconds >= 0 && seconds < (time_t)MAX_SECONDS &&
	       fields.tm_mday == day;
}

static bool read_time_of_day(const char *text, uint64_t now, uint64_t *time)
{
	static const char *const layouts[] = { "%H:%M:%S", "%H:%M", NULL };
	const uint64_t day = 86400 * SECOND;

	/* In another zone, it may be tomorrow already. */
	for (uint64_t date = now + day; date + 2 * day >= now && date >= day; date -= day) {
		time_t seconds = (time_t)(date / SECOND);
		struct tm fields;

		localtime_r(&seconds, &fields);
		fields.tm_sec = 0;

		const char *rest = read_layout(text, layouts, &fields);

		if (rest && finish_time(rest, fields, time) && *time <= now)
			return true;
	}
	return false;
}

bool calendar_read_time(const char *text, uint64_t now, uint64_t *time)
{
	static const char *const layouts[] = {
		"%Y-%m-%dT%H:%M:%S",
		"%Y-%m-%dT%H:%M",
		"%Y-%m-%d %H:%M:%S",
		"%Y-%m-%d %H:%M",
		"%Y-%m-%d",
		"%Y%m%dT%H%M%S",
		NULL,
	};
	const char *relative = text_after(text, "now") ? text_after(text, "now") : text,
		   *rest = text;
	struct tm fields = { 0 };
	long double seconds;
	uint64_t span = 0;

	if (*relative == '-' || (relative != text && !*relative)) {
		if (*relative && !calendar_read_span(relative + 1, &span))
			return false;
		*time = clock_before(now, span);
		return true;
	}
	/* Eight digits could as well be a date. */
	if (read_number(&rest, &seconds) && !*rest) {
		*time = to_nanoseconds(seconds);
		return strlen(text) != 8 || strchr(text, '.');
	}
	rest = read_layout(text, layouts, &fields);
	return rest ? finish_time(rest, fields, time) : read_time_of_day(text, now, time);
}
