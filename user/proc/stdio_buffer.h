/*
 * Reading what a process has written to a glibc stream but not yet to the file.
 *
 * The process is neither stopped nor changed, so it can flush at any moment. A snapshot counts
 * only if the file, the descriptor's position and the stream all stood still around it.
 */
#pragma once

#include "base/array.h"
#include "proc/proc.h"

/* A zeroed one is unattached. */
struct stdio_buffer {
	uint64_t stream; /* the address of its FILE */
	uint64_t offset; /* in the file, at which `bytes` will land */
	ARRAY(uint8_t) bytes;
};

void stdio_buffer_deinit(struct stdio_buffer *buffer);

/*
 * Looks for the stream that writes to the file that we have open as `fd`. `list` is the address
 * of the process's _IO_list_all. On failure errno is ENOENT if there is no such stream.
 */
bool stdio_buffer_attach(struct stdio_buffer *buffer, struct proc *proc, uint64_t list, int fd);

/* Whether the stream is there and holds nothing. It costs far less than a snapshot. */
bool stdio_buffer_is_empty(const struct stdio_buffer *buffer, struct proc *proc);

/* Fills `offset` and `bytes`. Fails during a flush; detaches if the stream has gone. */
bool stdio_buffer_read(struct stdio_buffer *buffer, struct proc *proc, int fd);
