#include "input/read.h"

#include "base/cleanup.h"
#include "runtime/runtime.h"

#define SEARCHED_BYTES (4 * KIB)
#define ARCHIVE "an archive, and not gzip; unpack it"
#define UTF16 "in UTF-16; save it as UTF-8"
#define PERF_REPORT "the text of perf report; give that of perf script"
#define GO_TEXT "Go's profile as text; fetch it without debug=1"
#define FOLD_WITH(tool) "; fold it with FlameGraph's stackcollapse" tool

/* Files that people take for profiles, and that we do not read. */
struct sign {
	const char *text;
	const char *format; /* then a semicolon and the cure */
};

/* By a magic number. Returns NULL if there is none. */
static const char *recognise_other_format(const struct stream *stream)
{
	static const struct sign magics[] = {
		{ "\xff\xfe", UTF16 },
		{ "\xfe\xff", UTF16 },
		{ "PERFILE2", "perf's own data; pipe perf script -i FILE into jitprof report -" },
		{ "DTiJ\1",
		  "a jitdump, which has names and no samples; read it with jitprof dump" },
		{ "\177ELF", "a program or a core; " STREAM_CURE },
		{ "\x28\xb5\x2f\xfd", ARCHIVE },
		{ "\3757zXZ", ARCHIVE },
		{ "BZh91AY&SY", ARCHIVE },
		{ "PK\3\4", ARCHIVE },
		{ "# callgrind format", "Callgrind's output, which has no stacks; " STREAM_CURE },
	};
	const char *start = stream->bytes.items;
	size_t size = stream->bytes.count;

	FOR_EACH_RUNTIME(runtime)
		for (const struct foreign_format *own = runtime->formats;
		     own < runtime->formats + ARRAY_SIZE(runtime->formats); own++)
			if (own->magic_size && size >= own->magic_size &&
			    !memcmp(start, own->sign, own->magic_size))
				return own->description;
	for (const struct sign *magic = magics; magic < magics + ARRAY_SIZE(magics); magic++)
		if (size >= strlen(magic->text) && !memcmp(start, magic->text, strlen(magic->text)))
			return magic->format;
	return NULL;
}

/* By what a sound profile could hold too, so this is only for one that proves unsound. */
static const char *guess_other_format(const struct stream *stream)
{
	static const struct sign signs[] = {
		{ "<svg", "a flame graph in SVG; give the profile that it was drawn from" },
		{ "<html", "an HTML page; " STREAM_CURE },
		{ "speedscope.app", "speedscope's JSON; " STREAM_CURE },
		{ "\"callFrame\"", "a .cpuprofile; " STREAM_CURE },
		{ "# Overhead", PERF_REPORT },
		{ "# Children ", PERF_REPORT },
		{ " TOTAL ", "a table of functions; " STREAM_CURE },
		{ " profile: ", GO_TEXT },
		{ "\ncycles/second=", GO_TEXT },
		{ "goroutine ", "a dump of goroutines; fetch it without debug=2" },
		{ "@[", "bpftrace's output" FOLD_WITH("-bpftrace.pl") },
		{ "\n    -    ", "the output of BCC's tools; run them with -f" },
		{ "FUNCTION:NAME", "DTrace's output" FOLD_WITH(".pl") },
		{ "{\"", "JSON; " STREAM_CURE },
		{ "\": ", "JSON; " STREAM_CURE },
	};
	size_t size = MIN(stream->bytes.count, SEARCHED_BYTES);

	FOR_EACH_RUNTIME(runtime)
		for (const struct foreign_format *own = runtime->formats;
		     own < runtime->formats + ARRAY_SIZE(runtime->formats); own++)
			if (own->sign && !own->magic_size &&
			    memmem(stream->bytes.items, size, own->sign, strlen(own->sign)))
				return own->description;
	for (const struct sign *sign = signs; sign < signs + ARRAY_SIZE(signs); sign++)
		if (memmem(stream->bytes.items, size, sign->text, strlen(sign->text)))
			return sign->format;
	return NULL;
}

/* Every pprof file has field numbers and small values near its start, and text has neither. */
static bool is_binary(const struct stream *stream)
{
	size_t size = MIN(stream->bytes.count, 256), controls = 0;

	for (size_t i = 0; i < size; i++)
		controls += (unsigned char)stream->bytes.items[i] < '\t';
	return controls >= 2;
}

static bool read_stream(const struct input *input, struct stream *stream, struct error *error)
{
	if (input->must_be_pprof || is_binary(stream))
		return pprof_read(input, stream, error);

	struct lines lines = { .stream = stream,
			       .error = error,
			       .likely_format = guess_other_format(stream) };

	stream_forgo_rewinding(stream);
	return perf_samples_recognise(stream) ? perf_samples_read(input, &lines, error)
					      : folded_read(input, &lines, error);
}

bool input_read(const struct input *input, int fd, struct error *error)
{
	CLEANUP(stream_deinit) struct stream stream;
	struct profile *profile = input->profile;

	/* Whatever a full profile wrote must fit again. */
	profile->max_bytes += profile->max_bytes / 8;
	if (!stream_init(&stream, fd, input->path, error))
		return false;

	const char *other = recognise_other_format(&stream);

	if (other)
		return error_fail(error, "%s is %s", input->path, other);
	if (!read_stream(input, &stream, error))
		return false;
	if (input->stored_bytes)
		*input->stored_bytes += stream.size;
	return true;
}
