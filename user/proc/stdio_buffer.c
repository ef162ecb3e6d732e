#include "proc/stdio_buffer.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "proc/files.h"

#define MAX_STREAMS 4096
#define MAX_BUFFER (16 * MIB)
#define STREAM_MAGIC 0xfbad
#define TRIES 3

/* The start of glibc's FILE on 64-bit machines, which its ABI has frozen. */
struct stream {
	uint32_t flags;
	uint64_t read_pointers[3];
	uint64_t write_base;
	uint64_t write_ptr;
	uint64_t write_end;
	uint64_t buf_base;
	uint64_t buf_end;
	uint64_t backup_pointers[3];
	uint64_t markers;
	uint64_t chain;
	int32_t fileno;
};

void stdio_buffer_deinit(struct stdio_buffer *buffer)
{
	array_free(&buffer->bytes);
}

static bool read_stream(struct proc *proc, uint64_t address, struct stream *stream)
{
	return proc_read_memory(proc, address, stream, sizeof(*stream)) == sizeof(*stream) &&
	       stream->flags >> 16 == STREAM_MAGIC;
}

static bool writes_to(const struct proc *proc, const struct stream *stream, const struct stat *file)
{
	struct stat status;

	return proc_stat_fd(proc, stream->fileno, &status) && file_is_same(&status, file);
}

bool stdio_buffer_attach(struct stdio_buffer *buffer, struct proc *proc, uint64_t list, int fd)
{
	struct stream stream;
	struct stat file;
	uint64_t address;

	if (!file_stat(fd, &file) ||
	    proc_read_memory(proc, list, &address, sizeof(address)) != sizeof(address))
		return false;
	for (int i = 0; i < MAX_STREAMS && address && read_stream(proc, address, &stream); i++) {
		if (writes_to(proc, &stream, &file)) {
			buffer->stream = address;
			return true;
		}
		address = stream.chain;
	}
	errno = ENOENT;
	return false;
}

/*
 * Between the return of write() and the resetting of the pointers, the buffer still shows bytes
 * that are already in the file. A run of one value, such as padding, can match by chance.
 */
static bool was_just_flushed(const struct stdio_buffer *buffer, const struct stream *stream, int fd)
{
	const uint8_t *bytes = buffer->bytes.items;
	size_t size = buffer->bytes.count;

	if (!size || size > buffer->offset)
		return false;
	if (stream->write_ptr != stream->buf_end && !memcmp(bytes, bytes + 1, size - 1))
		return false;

	AUTO_FREE uint8_t *written = alloc_bytes(size);

	return file_read(fd, buffer->offset - size, written, size) && !memcmp(written, bytes, size);
}

static bool take_snapshot(struct stdio_buffer *buffer, struct proc *proc, int fd)
{
	struct stream before, after;
	struct stat file, file_after;
	uint64_t position;

	if (!file_stat(fd, &file) || !read_stream(proc, buffer->stream, &before) ||
	    !writes_to(proc, &before, &file)) {
		buffer->stream = 0;
		return false;
	}

	uint64_t size = before.write_ptr - before.write_base;

	if (size > MAX_BUFFER ||
	    proc_read_memory(proc, before.write_base, array_reserve(&buffer->bytes, size), size) !=
		    size)
		return false;
	buffer->bytes.count = size;
	buffer->offset = (uint64_t)file.st_size;

	/* In the middle of a write() the file has grown, but the position has not moved. */
	return read_stream(proc, buffer->stream, &after) && after.write_base == before.write_base &&
	       after.write_ptr >= before.write_ptr &&
	       proc_fd_position(proc, before.fileno, &position) && position == buffer->offset &&
	       file_stat(fd, &file_after) && file_after.st_size == file.st_size &&
	       !was_just_flushed(buffer, &before, fd);
}

bool stdio_buffer_is_empty(const struct stdio_buffer *buffer, struct proc *proc)
{
	struct stream stream;

	return buffer->stream && read_stream(proc, buffer->stream, &stream) &&
	       stream.write_ptr == stream.write_base;
}

bool stdio_buffer_read(struct stdio_buffer *buffer, struct proc *proc, int fd)
{
	for (int i = 0; i < TRIES && buffer->stream; i++)
		if (take_snapshot(buffer, proc, fd))
			return true;
	return false;
}
