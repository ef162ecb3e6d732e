/*
 * A process for work that a target can block for good.
 *
 * A thread will not do: one that waits for a file system may not be killable, and then jitprof
 * could not exit. A child is never waited for, takes no signals, and holds none of our descriptors
 * but stderr. It should return from its work once its socket has been closed.
 */
#pragma once

#include "base/error.h"

/* `context` is the child's own copy, as of the start. The descriptors in it are closed. */
typedef void child_work(int socket, void *context);

/*
 * Returns our end of a message socket to the child, or -1. `name` is what ps(1) shows. No other
 * thread may be running: a lock that it held would stay locked in the child.
 */
int child_start(const char *name, child_work *work, void *context, struct error *error);

/* For a child that may outlive jitprof: lets whoever reads our messages see their end. */
void child_close_stderr(void);
