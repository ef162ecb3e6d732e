#include "base/log.h"

#include <stdarg.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/stall.h"
#include "base/text.h"

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *clean = text_format_clean(format, args);

	va_end(args);

	AUTO_FREE char *line = alloc_printf("jitprof: %s\n", clean);

	stall_write(STDERR_FILENO, line, strlen(line));
}
