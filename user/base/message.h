/* Messages between jitprof's own processes. Each keeps its bounds, and can carry a descriptor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

bool message_pair(int ends[2]);

/* `fd` may be -1. The receiver gets a copy of it. */
bool message_send(int socket, const void *data, size_t size, int fd);

/*
 * Returns the message's size, 0 once the other end has closed, or -1. `*fd`, if given, gets the
 * descriptor that came with the message, or -1.
 */
ssize_t message_receive(int socket, void *out, size_t size, int *fd);

/* Returns whether a message, or the other end's closing, came within `patience` nanoseconds. */
bool message_await(int socket, uint64_t patience);

/* Sends a request and receives its reply. If none comes in good time, the socket is shut down. */
ssize_t message_exchange(int socket, const void *request, size_t request_size, int sent_fd,
			 void *reply, size_t reply_size, int *received_fd);
