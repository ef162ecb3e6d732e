/*
 * Writing to a pipe, a socket or a terminal, whose reader may have stalled.
 *
 * A write waits for as long as the reader likes, until the process is told to end: that is, until
 * SIGINT or SIGTERM is blocked and pending, or stall_limit_waits() has been called. From then on, a
 * reader that takes nothing for STALL_SECONDS is given up on.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STALL_SECONDS 2

/* For the thread that has read a signal, which is then no longer pending. It holds in all. */
void stall_limit_waits(void);

/* Writes everything, or sets errno: to ETIME if it gave up on the reader. */
bool stall_write(int fd, const void *data, size_t size);
