/*
 * Standard error during a recording, whose reader must never hold up sampling.
 *
 * Descriptor 2 becomes a socket to a process that passes messages on, keeps a bounded amount while
 * the reader takes none, and counts the rest. On a terminal it also keeps a line of status.
 */
#pragma once

#include "base/error.h"

struct console {
	int real;	 /* what descriptor 2 was; -1 if that is a file, which needs no relay */
	bool is_stalled; /* its reader has been given up on */
};

bool console_init(struct console *console, struct error *error);

/* First flushes. If that succeeds, descriptor 2 becomes what it was. */
void console_deinit(struct console *console);

/* Waits until the messages so far have been written, but no longer than STALL_SECONDS. */
void console_flush(struct console *console);

/* Draws a line that the next message or status replaces. Does nothing off a terminal. */
__attribute__((format(printf, 2, 3))) void console_status(const struct console *console,
							  const char *format, ...);
void console_clear_status(const struct console *console);
