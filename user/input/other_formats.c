#include "input/other_formats.h"

#include "base/macros.h"
#include "runtime/runtime.h"

#define SEARCHED_BYTES (4 * KIB)
#define ARCHIVE "an archive, and not gzip; unpack it"
#define PERF_REPORT "the text of perf report; give that of perf script"
#define GO_TEXT "Go's profile as text; fetch it without debug=1"
#define FOLD_WITH(tool) "; fold it with FlameGraph's stackcollapse" tool

struct sign {
	const char *text;
	const char *format;
};

const char *other_format_recognise(const struct stream *stream)
{
	static const struct sign magics[] = {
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

const char *other_format_guess(const struct stream *stream)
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
