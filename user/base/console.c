#include "base/console.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/child.h"
#include "base/cleanup.h"
#include "base/macros.h"
#include "base/message.h"
#include "base/stall.h"
#include "base/text.h"

#define MAX_UNSENT (64 * KIB)
#define LONGEST_MESSAGE (16 * KIB)
/* A message that starts so is a status. An empty one asks for a reply once all has been written. */
#define ERASE_LINE "\r\033[K"

struct relay {
	ARRAY(char) unsent;
	unsigned lost;
	bool shows_status;
	bool owes_reply;
};

static void take_message(struct relay *relay, const char *text)
{
	const char *status = text_after(text, ERASE_LINE);

	if (!*text) {
		relay->owes_reply = true;
	} else if (relay->unsent.count > MAX_UNSENT) {
		relay->lost += !status;
	} else if (!status || !*status || !relay->unsent.count) {
		if (relay->shows_status && !status)
			array_append(&relay->unsent, ERASE_LINE, strlen(ERASE_LINE));
		array_append(&relay->unsent, text, strlen(text));
		relay->shows_status = status && *status;
	}
}

/* What cannot be written at all, as once the reader has gone, is dropped. */
static void write_some(struct relay *relay)
{
	if (!relay->unsent.count)
		return;

	ssize_t done =
		write(STDERR_FILENO, relay->unsent.items, MIN(relay->unsent.count, PIPE_BUF));
	size_t taken = done >= 0 ? (size_t)done : errno == EAGAIN ? 0 : relay->unsent.count;

	array_remove(&relay->unsent, 0, taken);
	if (relay->unsent.count || !relay->lost)
		return;

	AUTO_FREE char *line = alloc_printf(
		"jitprof: %u messages were lost; keep reading standard error\n", relay->lost);

	relay->lost = 0;
	take_message(relay, line);
}

static void run_relay(int socket, void *unused)
{
	struct relay relay = { 0 };
	char text[LONGEST_MESSAGE];

	(void)unused;
	while (socket >= 0 || relay.unsent.count) {
		struct pollfd fds[] = {
			{ .fd = socket, .events = POLLIN },
			{ .fd = relay.unsent.count ? STDERR_FILENO : -1, .events = POLLOUT },
		};

		poll(fds, ARRAY_SIZE(fds), -1);
		if (fds[1].revents) {
			write_some(&relay);
		} else if (fds[0].revents) {
			ssize_t size = message_receive(socket, text, sizeof(text) - 1, NULL);

			text[MAX(size, 0)] = '\0';
			if (size > 0)
				take_message(&relay, text);
			else
				socket = -1;
		}
		if (relay.owes_reply && !relay.unsent.count)
			relay.owes_reply = !message_send(socket, "", 1, -1);
	}
	array_free(&relay.unsent);
}

bool console_init(struct console *console, struct error *error)
{
	struct stat status;

	*console = (struct console){ .real = -1 };
	if (fstat(STDERR_FILENO, &status) || S_ISREG(status.st_mode))
		return true;

	AUTO_CLOSE int socket = child_start("jitprof-stderr", run_relay, NULL, error);

	if (socket < 0)
		return false;
	console->real = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (console->real < 0)
		return error_fail(error,
				  "cannot keep standard error: %m; raise the limit on files");
	dup2(socket, STDERR_FILENO);
	return true;
}

void console_flush(struct console *console)
{
	struct pollfd reply = { .fd = STDERR_FILENO, .events = POLLIN };
	char byte;

	if (console->real >= 0 && !console->is_stalled)
		console->is_stalled = !message_send(STDERR_FILENO, "", 1, -1) ||
				      poll(&reply, 1, STALL_SECONDS * 1000) <= 0 ||
				      message_receive(STDERR_FILENO, &byte, 1, NULL) != 1;
}

void console_deinit(struct console *console)
{
	console_flush(console);
	if (console->real >= 0 && !console->is_stalled)
		dup2(console->real, STDERR_FILENO);
	cleanup_fd(&console->real);
}

/* A job in the background must not draw over the prompt. */
static bool can_draw(const struct console *console)
{
	const char *terminal = getenv("TERM");

	if (!isatty(console->real) || (terminal && strcmp(terminal, "dumb") == 0))
		return false;

	pid_t foreground = tcgetpgrp(console->real);

	return foreground <= 0 || foreground == getpgrp();
}

void console_status(const struct console *console, const char *format, ...)
{
	struct winsize window = { 0 };
	char line[256];
	va_list args;

	if (!can_draw(console))
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);

	/* A line that wraps cannot be erased. */
	ioctl(console->real, TIOCGWINSZ, &window);
	dprintf(STDERR_FILENO, ERASE_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79, line);
}

void console_clear_status(const struct console *console)
{
	console_status(console, "%s", "");
}
