/* One request and its reply, over a Unix socket on which a target listens. */
#pragma once

#include "proc/proc.h"

#define CHANNEL_TIMEOUT_SECONDS 10

/*
 * Connects, as the process's own user, to the socket behind an O_PATH descriptor. Fails with
 * errno set, also if the listener turns out to be some other process.
 */
int channel_connect(const struct proc *proc, int handle);

/*
 * Returns the size of the reply, which ends when `size` bytes have come or the target hangs up. It
 * waits while the process lives: one that is frozen acts on the request when it continues.
 */
ssize_t channel_exchange(struct proc *proc, int fd, const void *request, size_t request_size,
			 void *reply, size_t size);
