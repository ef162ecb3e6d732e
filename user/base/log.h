/* Messages on stderr, one line each. They may quote a target, so they are cleaned first. */
#pragma once

#include <stdbool.h>

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Logs unless `*warned` is set, and sets it: for conditions that last or recur. */
#define log_once(warned, ...) (*(warned) ? (void)0 : (*(warned) = true, log_line(__VA_ARGS__)))
