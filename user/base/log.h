/* Messages on stderr, one line each. They may quote a target, so they are cleaned first. */
#pragma once

#include <stdbool.h>

#include "base/intern.h"

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Logs unless `*warned` is set, and sets it: for conditions that last or recur. */
#define log_once(warned, ...) (*(warned) ? (void)0 : (*(warned) = true, log_line(__VA_ARGS__)))

enum log_turn {
	LOG_NOTHING,
	LOG_THIS_ONE,
	LOG_THAT_THERE_ARE_MORE,
};

/* For a warning that is given once for each of the first few subjects. `seen` remembers those. */
enum log_turn log_take_turn(struct intern *seen, const char *subject);
