#include "jit/tail.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"

#define CHUNK_SIZE (128 * KIB)
#define IDLE_CAPACITY (8 * KIB)

/* Each tail has a read lock on a byte that no file reaches, so that others can tell it is there. */
static struct flock presence(short type)
{
	return (struct flock){ .l_type = type, .l_start = INT64_MAX - 1, .l_len = 1 };
}

bool tail_is_shared(const struct tail *tail)
{
	struct flock lock = presence(F_WRLCK);

	return fcntl(tail->fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

void tail_init(struct tail *tail, int fd)
{
	struct flock lock = presence(F_RDLCK);

	*tail = (struct tail){ .fd = fd };
	fcntl(fd, F_OFD_SETLK, &lock);
	array_reserve(&tail->buffer, 1);
	file_stat(fd, &tail->status);
}

void tail_deinit(struct tail *tail)
{
	tail_close(tail);
	array_free(&tail->buffer);
}

struct tail_mark tail_mark(const struct tail *tail)
{
	return (struct tail_mark){
		.status = tail->status,
		.offset = tail->end,
		.first = tail->first,
		.last = tail->last,
	};
}

struct tail_mark tail_mark_end(int fd)
{
	struct tail_mark mark = { 0 };

	file_stat(fd, &mark.status);
	mark.offset = (uint64_t)mark.status.st_size;

	size_t size = MIN(mark.offset, sizeof(mark.first.bytes));

	mark.first.size = file_read_some(fd, 0, mark.first.bytes, size);
	mark.last.size = file_read_some(fd, mark.offset - size, mark.last.bytes, size);
	return mark;
}

void tail_resume(struct tail *tail, const struct tail_mark *mark)
{
	tail->status = mark->status;
	tail->end = mark->offset;
	tail->first = mark->first;
	tail->last = mark->last;
}

static void compact(struct tail *tail)
{
	if (!tail->consumed)
		return;
	tail->buffer.count -= tail->consumed;
	memmove(tail->buffer.items, tail->buffer.items + tail->consumed, tail->buffer.count);
	tail->consumed = 0;
}

static uint8_t *make_room(struct tail *tail, size_t size)
{
	compact(tail);
	array_reserve(&tail->buffer, tail->buffer.count + size);
	return tail->buffer.items + tail->buffer.count;
}

/* Most tails are idle most of the time, and there can be one for every process. */
static void release_room(struct tail *tail)
{
	if (tail->buffer.capacity <= IDLE_CAPACITY ||
	    tail->buffer.count - tail->consumed > IDLE_CAPACITY)
		return;
	compact(tail);
	tail->buffer.items = alloc_resize(tail->buffer.items, IDLE_CAPACITY, 1);
	tail->buffer.capacity = IDLE_CAPACITY;
}

void tail_close(struct tail *tail)
{
	cleanup_fd(&tail->fd);
	array_free(&tail->unflushed);
	array_free(&tail->kept);
	/* One byte is enough to show that the stream was cut. */
	tail->consumed = MAX(tail->consumed + 1, tail->buffer.count) - 1;
	release_room(tail);
}

/* Takes into the window `size` bytes that were put where make_room() said. */
static void extend(struct tail *tail, size_t size)
{
	const uint8_t *data = tail->buffer.items + tail->buffer.count;
	struct tail_excerpt *first = &tail->first, *last = &tail->last;

	if (tail->end == first->size) {
		size_t taken = MIN(size, sizeof(first->bytes) - first->size);

		memcpy(first->bytes + first->size, data, taken);
		first->size += taken;
	}

	size_t fresh = MIN(size, sizeof(last->bytes));
	size_t kept = MIN(last->size, sizeof(last->bytes) - fresh);

	memmove(last->bytes, last->bytes + last->size - kept, kept);
	memcpy(last->bytes + kept, data + size - fresh, fresh);
	last->size = kept + fresh;

	tail->buffer.count += size;
	tail->end += size;
}

static bool file_differs(int fd, uint64_t offset, const struct tail_excerpt *excerpt)
{
	uint8_t bytes[sizeof(excerpt->bytes)];

	return memcmp(bytes, excerpt->bytes, file_read_some(fd, offset, bytes, excerpt->size)) != 0;
}

/* A file can be truncated and grow past its old size between two looks. */
static bool was_rewritten(const struct tail *tail, const struct stat *status)
{
	if (file_is_unchanged(status, &tail->status))
		return false;
	return status->st_size < tail->status.st_size || file_differs(tail->fd, 0, &tail->first) ||
	       file_differs(tail->fd, tail->end - tail->last.size, &tail->last);
}

/* Drops the window and carries on from `offset`. */
static void tail_seek(struct tail *tail, uint64_t offset)
{
	tail->buffer.count = tail->consumed = tail->last.size = 0;
	tail->end = offset;
}

enum tail_event tail_fill(struct tail *tail)
{
	struct stat status;

	tail->is_unreadable = tail->fd >= 0 && !file_stat(tail->fd, &status);
	if (tail->fd < 0 || tail->is_unreadable)
		return TAIL_IDLE;

	bool rewritten = was_rewritten(tail, &status);

	tail->status = status;
	if (rewritten) {
		tail_seek(tail, 0);
		tail->first.size = tail->unflushed.count = tail->kept.count = tail->reclaimed = 0;
		return TAIL_RESTARTED;
	}
	if ((uint64_t)status.st_size <= tail->end) {
		release_room(tail);
		return TAIL_IDLE;
	}

	size_t size = MIN((uint64_t)status.st_size - tail->end, CHUNK_SIZE);

	size = file_read_some(tail->fd, tail->end, make_room(tail, size), size);
	extend(tail, size);
	tail->is_unreadable = !size;
	return size ? TAIL_GREW : TAIL_IDLE;
}

void tail_skip(struct tail *tail, uint64_t size)
{
	if (size <= tail->end - tail_offset(tail))
		tail_consume(tail, size);
	else
		tail_seek(tail, tail_offset(tail) + size);
}

void tail_skip_hole(struct tail *tail)
{
	for (struct cursor window = tail_window(tail); cursor_left(&window);)
		if (cursor_u8(&window))
			return;

	off_t data = lseek(tail->fd, (off_t)tail->end, SEEK_DATA);

	if (data < 0 && errno == ENXIO)
		data = tail->status.st_size;
	/* What follows the hole may itself start with zeros, so stop a little short. */
	if (data > 0 && (uint64_t)data > tail->end + CHUNK_SIZE)
		tail_seek(tail, (uint64_t)data - 64);
}

bool tail_add_unflushed(struct tail *tail, uint64_t offset, const uint8_t *data, size_t size)
{
	if (offset > tail->end || offset + size <= tail->end)
		return false;
	tail->unflushed.count = 0;
	array_append(&tail->unflushed, data, size);
	tail->unflushed_offset = offset;

	size_t known = tail->end - offset;

	memcpy(make_room(tail, size - known), data + known, size - known);
	extend(tail, size - known);
	return true;
}

bool tail_reread(const struct tail *tail, uint64_t offset, void *out, size_t size)
{
	size_t done = file_read_some(tail->fd, offset, out, size);
	uint64_t at = offset + done;

	if (done == size)
		return true;
	if (at < tail->unflushed_offset ||
	    offset + size > tail->unflushed_offset + tail->unflushed.count)
		return false;
	memcpy((uint8_t *)out + done, tail->unflushed.items + (at - tail->unflushed_offset),
	       size - done);
	return true;
}
