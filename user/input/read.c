#include "input/read.h"

#include "base/cleanup.h"
#include "input/folded.h"
#include "input/other_formats.h"
#include "input/perf_samples.h"
#include "input/pprof.h"

/* Every pprof file has field numbers and small values near its start, and text has neither. */
static bool is_binary(const struct stream *stream)
{
	size_t size = MIN(stream->bytes.count, 256), controls = 0;

	for (size_t i = 0; i < size; i++)
		controls += (unsigned char)stream->bytes.items[i] < '\t';
	return controls >= 2;
}

static bool is_utf16(const struct stream *stream)
{
	return stream->bytes.count >= 2 && (!memcmp(stream->bytes.items, "\xff\xfe", 2) ||
					    !memcmp(stream->bytes.items, "\xfe\xff", 2));
}

static bool read_stream(const struct input *input, struct stream *stream, struct error *error)
{
	if (input->must_be_pprof || is_binary(stream))
		return pprof_read(input, stream, error);
	if (perf_samples_recognise(stream))
		return perf_samples_read(input, stream, error);
	return folded_read(input, stream, error);
}

bool input_read(const struct input *input, int fd, struct error *error)
{
	CLEANUP(stream_deinit) struct stream stream;
	struct profile *profile = input->profile;

	/* Whatever a full profile wrote must fit again. */
	profile->max_bytes += profile->max_bytes / 8;
	if (!stream_init(&stream, fd, input->path, error))
		return false;
	if (is_utf16(&stream))
		return error_fail(error, "%s is in UTF-16; save it as UTF-8", input->path);

	const char *other = other_format_recognise(&stream);

	if (other)
		return error_fail(error, "%s is %s", input->path, other);
	if (!read_stream(input, &stream, error))
		return false;
	if (input->stored_bytes)
		*input->stored_bytes += stream.size;
	return true;
}
