/*
 * Errors that carry a message.
 *
 * A function that can fail takes a `struct error *` last and returns false, NULL or -1 after
 * filling it. The message is one line for a person: the cause, then "; ", then the cure.
 * One that only calls error_set() also takes NULL, from a caller that needs no message.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>

struct error {
	int code; /* errno when the error was set, for callers that expect some failures */
	char message[1024];
};

/* A message that quotes a lack of descriptors gets the cure for it, in place of its own. */
__attribute__((format(printf, 2, 3))) void error_set(struct error *error, const char *format, ...);

/* For `return error_fail(...)`. A macro, so that static analysis sees the result. */
#define error_fail(...) (error_set(__VA_ARGS__), false)
