#include "base/log.h"

#include <stdarg.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/stall.h"
#include "base/text.h"

#define MOST_SUBJECTS 10

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *clean = text_format_clean(format, args);

	va_end(args);

	AUTO_FREE char *line = alloc_printf("jitprof: %s\n", clean);

	stall_write(STDERR_FILENO, line, strlen(line));
}

enum log_turn log_take_turn(struct intern *seen, const char *subject)
{
	uint32_t count = intern_count(seen);

	if (count > MOST_SUBJECTS || intern_add_string(seen, subject) < count)
		return LOG_NOTHING;
	return count < MOST_SUBJECTS ? LOG_THIS_ONE : LOG_THAT_THERE_ARE_MORE;
}
