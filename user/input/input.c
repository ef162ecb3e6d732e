#include "input/input.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/runtime.h"

#define SEARCHED_BYTES (4 * KIB)
#define MAGIC(bytes, description) bytes, description, sizeof(bytes) - 1
#define ARCHIVE "an archive, and not gzip; unpack it"
#define UTF16 "in UTF-16; save it as UTF-8"
#define PERF_REPORT "the text of perf report; give that of perf script"
#define GO_TEXT "Go's profile as text; fetch it without debug=1"
#define FOLD_WITH(tool) "; fold it with FlameGraph's stackcollapse" tool

bool input_add_stack(const struct input *input, struct stack stack)
{
	struct profile *profile = input->profile;

	if (stack.samples > PROFILE_SAMPLES_MAX - profile->samples)
		return false;
	if (stack.samples)
		profile_add_stack(profile, stack);
	profile->is_wall |= profile->waiting_samples > 0;
	return true;
}

uint64_t input_footprint(const struct input *input)
{
	return profile_footprint(input->profile) + 2 * input->profile->names.arena.bytes;
}

void input_add_choice(struct input_choices *choices, const char *name)
{
	size_t used = strlen(choices->text), room = sizeof(choices->text) - used;

	if ((size_t)snprintf(choices->text + used, room, "%s%s", used ? ", " : "", name) >= room)
		memcpy(choices->text + sizeof(choices->text) - sizeof("..."), "...", sizeof("..."));
}

bool input_lacks_value(const struct input *input, const char *choices, struct error *error)
{
	return error_fail(error, "%s has no value '%s'; give --value one of: %s", input->path,
			  input->value, choices);
}

static bool is_state(const char *name)
{
	static const char *const states[] = { STATE_NAMES };

	for (size_t i = 1; name[0] == '[' && i < ARRAY_SIZE(states); i++) {
		const char *rest = text_after(name + 1, states[i]);

		if (rest && !strcmp(rest, "]"))
			return true;
	}
	return false;
}

void input_classify(struct frame_source *frame)
{
	const char *name = frame->function;

	if (frame->kind == FRAME_NATIVE && !strcmp(name, TRUNCATED_NAME))
		frame->kind = FRAME_TRUNCATED;
	else if (frame->kind == FRAME_NATIVE && is_state(name))
		frame->kind = FRAME_STATE;
	else
		frame->is_unnamed = name[0] == '[' && text_ends_with(name, "]");
	frame->is_unnamed |= frame_kind_is_code(frame->kind) && runtime_is_interpreter(name);
	if (frame->kind == FRAME_NATIVE && !strcmp(name, INLINED_NAME))
		frame->kind = FRAME_INLINED;
}

/* Files that people take for profiles. Each has a format, a semicolon and the cure. */
static const struct foreign_format other_formats[] = {
	{ MAGIC("\xff\xfe", UTF16) },
	{ MAGIC("\xfe\xff", UTF16) },
	{ MAGIC("PERFILE2", "perf's own data; pipe perf script -i FILE into jitprof report -") },
	{ MAGIC("DTiJ\1", "a jitdump, which has names and no samples; read it with jitprof dump") },
	{ MAGIC("\177ELF", "a program or a core; " STREAM_CURE) },
	{ MAGIC("\x28\xb5\x2f\xfd", ARCHIVE) },
	{ MAGIC("\3757zXZ", ARCHIVE) },
	{ MAGIC("BZh91AY&SY", ARCHIVE) },
	{ MAGIC("PK\3\4", ARCHIVE) },
	{ MAGIC("# callgrind format", "Callgrind's output, which has no stacks; " STREAM_CURE) },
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

static bool has_sign(const struct stream *stream, const struct foreign_format *format,
		     bool is_magic)
{
	const char *start = stream->bytes.items;
	size_t size = MIN(stream->bytes.count, SEARCHED_BYTES);

	if (!format->sign || is_magic != (format->magic_size > 0))
		return false;
	return is_magic ? size >= format->magic_size &&
				  !memcmp(start, format->sign, format->magic_size)
			: memmem(start, size, format->sign, strlen(format->sign)) != NULL;
}

/* A sound profile could hold a sign that is no magic number, so that is only for an unsound one. */
static const char *find_other_format(const struct stream *stream, bool by_magic)
{
	FOR_EACH_RUNTIME(runtime)
		for (size_t i = 0; i < ARRAY_SIZE(runtime->formats); i++)
			if (has_sign(stream, &runtime->formats[i], by_magic))
				return runtime->formats[i].description;
	for (size_t i = 0; i < ARRAY_SIZE(other_formats); i++)
		if (has_sign(stream, &other_formats[i], by_magic))
			return other_formats[i].description;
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
			       .likely_format = find_other_format(stream, false) };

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

	const char *other = find_other_format(&stream, true);

	if (other)
		return error_fail(error, "%s is %s", input->path, other);
	if (!read_stream(input, &stream, error))
		return false;
	if (input->stored_bytes)
		*input->stored_bytes += stream.size;
	return true;
}
