#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

/* A job in the background must not draw over the prompt. */
static bool can_draw(void)
{
	const char *terminal = getenv("TERM");
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
		return false;
	return foreground <= 0 || foreground == getpgrp();
}

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *clean = text_format_clean(format, args);

	va_end(args);
	fprintf(stderr, "%sjitprof: %s\n", can_draw() ? ERASE_LINE : "", clean);
}

void log_status(const char *format, ...)
{
	struct winsize window = { 0 };
	char line[256];
	va_list args;

	if (!can_draw())
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);

	/* A line that wraps cannot be erased. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	fprintf(stderr, ERASE_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79, line);
}

void log_clear_status(void)
{
	if (can_draw())
		fputs(ERASE_LINE, stderr);
}
