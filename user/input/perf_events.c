#include "input/perf_events.h"

#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

#define MODIFIERS "ukhIGHpPSDWebR"

struct perf_event_name perf_event_name(struct perf_text event)
{
	struct perf_event_name name;
	char *text = name.text;

	snprintf(text, sizeof(name.text), "%.*s", (int)MIN(event.length, sizeof(name.text)),
		 event.length ? event.start : "");
	if (text_after(text, "cpu_core/") || text_after(text, "cpu_atom/")) {
		const char *inner = strchr(text, '/') + 1;
		size_t length = strcspn(inner, "/");

		memmove(text, inner, length);
		text[length] = '\0';
	}

	char *colon = strrchr(text, ':');

	if (colon && !colon[1 + strspn(colon + 1, MODIFIERS)])
		*colon = '\0';
	return name;
}

bool perf_event_is_clock(const struct perf_event_name *name)
{
	return text_after(name->text, "cpu-clock") || text_after(name->text, "task-clock");
}

bool perf_event_is_cpu_time(const struct perf_event_name *name)
{
	return perf_event_is_clock(name) || text_after(name->text, "cycles") ||
	       text_after(name->text, "cpu-cycles");
}
