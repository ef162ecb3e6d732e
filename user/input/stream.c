#include "input/stream.h"

#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"

#define PIECE_SIZE (256 * KIB)
/* A stream that is no longer than this is decompressed only once. */
#define KEPT_BYTES (16 * MIB)
#define LARGEST_COPY (1024 * MIB)
#define FIRST_MEMORY (256 * MIB)
/* Our own pprof comes nearest with a recursion of 16,384 frames, at about 700. */
#define MEMORY_PER_BYTE 768
#define GZIP_WINDOW (16 + MAX_WBITS)

static bool cannot_read(const struct stream *stream, struct error *error)
{
	return error_fail(error, "cannot read %s: %m; " STREAM_CURE, stream->path);
}

static bool copy_piece(struct stream *stream, const void *piece, size_t size, struct error *error)
{
	if (stream->size > LARGEST_COPY)
		return error_fail(error, "%s is over the limit of %zu MiB for a pipe; give a file",
				  stream->path, LARGEST_COPY / MIB);
	return file_write(stream->copy, piece, size) ||
	       error_fail(error, "cannot hold %s in memory: %m; give a file", stream->path);
}

/* Tops up the inflater's input, if it has less than a gzip's magic number. */
static bool read_raw(struct stream *stream, struct error *error)
{
	z_stream *inflater = &stream->inflater;

	if (inflater->avail_in >= 2 || stream->is_drained)
		return true;
	if (inflater->avail_in)
		stream->raw[0] = *inflater->next_in;
	inflater->next_in = stream->raw;
	for (ssize_t got = 1; got && inflater->avail_in < PIECE_SIZE;
	     inflater->avail_in += (uInt)got) {
		uint8_t *room = stream->raw + inflater->avail_in;

		got = read(stream->fd, room, PIECE_SIZE - inflater->avail_in);
		if (got < 0)
			return cannot_read(stream, error);
		stream->size += stream->is_rewound ? 0 : (uint64_t)got;
		if (stream->copy >= 0 && !copy_piece(stream, room, (size_t)got, error))
			return false;
		stream->is_drained = !got;
	}
	return true;
}

static bool is_at_member(const z_stream *inflater)
{
	return inflater->avail_in >= 2 && !memcmp(inflater->next_in, "\x1f\x8b", 2);
}

/* As for gzip(1), whatever follows the last member is ignored. */
static bool inflate_piece(struct stream *stream, struct error *error)
{
	z_stream *inflater = &stream->inflater;

	while (inflater->avail_out) {
		if (!read_raw(stream, error))
			return false;
		if (!stream->is_in_member && !is_at_member(inflater))
			break;

		int status = inflate(inflater, Z_NO_FLUSH);

		if (status != Z_OK && status != Z_STREAM_END)
			return error_fail(error,
					  "%s is cut short or corrupt, as gzip; copy it again",
					  stream->path);
		stream->is_in_member = status == Z_OK;
		if (status == Z_STREAM_END)
			inflateReset(inflater);
	}
	return true;
}

static bool pass_piece(struct stream *stream, struct error *error)
{
	z_stream *inflater = &stream->inflater;

	if (!read_raw(stream, error))
		return false;
	memcpy(inflater->next_out, inflater->next_in, inflater->avail_in);
	inflater->avail_out -= inflater->avail_in;
	inflater->avail_in = 0;
	return true;
}

bool stream_fill(struct stream *stream, struct error *error)
{
	z_stream *inflater = &stream->inflater;

	if (stream->used && (stream->dropped || stream->used > KEPT_BYTES || stream->origin < 0)) {
		array_remove(&stream->bytes, 0, stream->used);
		stream->dropped += stream->used;
		stream->used = 0;
	}
	array_reserve(&stream->bytes, stream->bytes.count + PIECE_SIZE + 1);
	inflater->next_out = (uint8_t *)stream->bytes.items + stream->bytes.count;
	inflater->avail_out = PIECE_SIZE;
	if (!(stream->is_gzip ? inflate_piece : pass_piece)(stream, error))
		return false;
	stream->bytes.count += PIECE_SIZE - inflater->avail_out;
	stream->ended = inflater->avail_out == PIECE_SIZE;
	return true;
}

bool stream_init(struct stream *stream, int fd, const char *path, struct error *error)
{
	*stream = (struct stream){
		.path = path,
		.fd = fd,
		.origin = lseek(fd, 0, SEEK_CUR),
		.copy = -1,
		.raw = alloc_bytes(PIECE_SIZE),
	};
	if (inflateInit2(&stream->inflater, GZIP_WINDOW) != Z_OK)
		alloc_fail();
	if (stream->origin < 0) {
		stream->origin = 0;
		stream->copy = memfd_create("input", MFD_CLOEXEC);
		if (stream->copy < 0)
			return cannot_read(stream, error);
	}
	if (!read_raw(stream, error))
		return false;
	stream->is_gzip = is_at_member(&stream->inflater);
	return stream_fill(stream, error);
}

void stream_deinit(struct stream *stream)
{
	inflateEnd(&stream->inflater);
	cleanup_fd(&stream->fd);
	cleanup_fd(&stream->copy);
	array_free(&stream->bytes);
	free(stream->raw);
}

uint64_t stream_allowance(uint64_t size)
{
	return FIRST_MEMORY + size * MEMORY_PER_BYTE;
}

bool stream_may_take(const struct stream *stream, uint64_t memory, struct error *error)
{
	return memory <= stream_allowance(stream->size) ||
	       error_fail(error,
			  "%s expands beyond the limit of %zu MiB, and %d bytes for each of its "
			  "own; %s",
			  stream->path, FIRST_MEMORY / MIB, MEMORY_PER_BYTE,
			  stream->is_gzip ? "if you trust it, decompress it" : "write it again");
}

bool stream_rewind(struct stream *stream, struct error *error)
{
	stream->used = 0;
	stream->is_rewound = true;
	if (!stream->dropped)
		return true;
	if (stream->copy >= 0) {
		close(stream->fd);
		stream->fd = take_fd(&stream->copy);
	}
	stream->bytes.count = stream->dropped = stream->inflater.avail_in = 0;
	stream->ended = stream->is_drained = false;
	return lseek(stream->fd, stream->origin, SEEK_SET) >= 0 || cannot_read(stream, error);
}

void stream_forgo_rewinding(struct stream *stream)
{
	cleanup_fd(&stream->copy);
	stream->origin = -1;
}
