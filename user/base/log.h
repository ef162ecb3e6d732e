/* Messages on stderr, one line each. They may quote a target, so they are cleaned first. */
#pragma once

#include <stdbool.h>

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Logs unless `*said` is set, and sets it: for conditions that last or recur. */
#define log_once(said, ...) (*(said) ? (void)0 : (*(said) = true, log_line(__VA_ARGS__)))

/* Draws a line that the next message or status replaces. Does nothing off a terminal. */
__attribute__((format(printf, 1, 2))) void log_status(const char *format, ...);
void log_clear_status(void);
