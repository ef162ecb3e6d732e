#include "input/folded.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"

/* We never compress folded stacks. Those that are not compressed have no limit. */
#define MAX_DECOMPRESSED (256 * MIB)
#define LONGEST_LINE (16 * MIB)
#define REPORTED_LINES 5

struct reader {
	const struct input *input;
	uint64_t line_number;
	uint64_t good_lines;
	uint64_t bad_lines;
};

static bool strip_suffix(char *name, const char *suffix)
{
	if (!text_ends_with(name, suffix))
		return false;
	name[strlen(name) - strlen(suffix)] = '\0';
	return true;
}

static uint32_t read_frame(struct profile *profile, char *name)
{
	struct frame_source frame = { .kind = FRAME_NATIVE, .function = name };

	if (strip_suffix(name, "_[j]"))
		frame.kind = FRAME_JIT;
	else if (strip_suffix(name, "_[k]"))
		frame.kind = FRAME_KERNEL;
	input_classify(&frame);
	return profile_add_frame(profile, &frame);
}

/* Returns why the line is malformed, or NULL. */
static const char *read_stack(const struct input *input, char *line)
{
	char *end = strchr(line, '\0');
	size_t depth = 1;

	while (end > line && isblank((unsigned char)end[-1]))
		*--end = '\0';
	while (end > line && isdigit((unsigned char)end[-1]))
		end--;

	uint64_t samples = strtoull(end, NULL, 10);

	if (!*end || end == line || !isblank((unsigned char)end[-1]))
		return "it does not end with a space and a whole number of samples";
	while (end > line && isblank((unsigned char)end[-1]))
		*--end = '\0';
	line += strspn(line, " \t");
	for (const char *at = line; (at = strchr(at, ';')); at++)
		depth++;
	if (depth > INPUT_DEPTH_MAX)
		return "it has more than the limit of 65536 frames";

	AUTO_FREE uint32_t *frames = alloc_zeroed(depth, sizeof(*frames));

	for (size_t i = 0; i < depth; i++)
		frames[i] = read_frame(input->profile, strsep(&line, ";"));

	struct stack stack = { .frames = frames, .depth = depth, .samples = samples };

	return input_add_stack(input, stack) ? NULL : "its count is too large";
}

static void read_line(struct reader *reader, char *line)
{
	const char *rest = text_after(line, TEXT_BOM);

	line += rest ? rest - line : 0;
	reader->line_number++;
	if (!line[strspn(line, " \t")])
		return;

	const char *fault = read_stack(reader->input, line);

	reader->good_lines += !fault;
	if (fault && reader->bad_lines++ < REPORTED_LINES)
		log_line("%s: line %" PRIu64 " skipped: %s", reader->input->path,
			 reader->line_number, fault);
}

/* Lines end with LF, CRLF or CR. */
static void read_lines(struct reader *reader, struct stream *stream)
{
	char *line = stream->bytes.items + stream->used;
	char *end = stream->bytes.items + stream->bytes.count;

	*end = '\0';
	for (char *at = line; at < end; at++) {
		at += strcspn(at, "\r\n");
		if (at < end && !*at) {
			*at = ' ';
			continue;
		}
		/* The line may go on, or its CR may be half of a CRLF. */
		if (at + (*at == '\r') >= end && !stream->ended)
			break;

		bool is_crlf = at[0] == '\r' && at[1] == '\n';

		*at = '\0';
		read_line(reader, line);
		at += is_crlf;
		line = MIN(at + 1, end);
	}
	stream->used = (size_t)(line - stream->bytes.items);
}

/* A bomb is found soonest if nothing is parsed before its end. */
static bool decompress_all(struct stream *stream, struct error *error)
{
	while (!stream->ended) {
		if (!stream_fill(stream, error))
			return false;
		if (stream->bytes.count > MAX_DECOMPRESSED)
			return error_fail(
				error,
				"%s holds more than the limit of %zu MiB of text; decompress it",
				stream->path, MAX_DECOMPRESSED / MIB);
	}
	return true;
}

bool folded_read(const struct input *input, struct stream *stream, struct error *error)
{
	struct reader reader = { .input = input };
	const char *path = input->path;

	stream_forgo_rewinding(stream);
	if (stream->is_gzip && !decompress_all(stream, error))
		return false;
	for (read_lines(&reader, stream); !stream->ended; read_lines(&reader, stream)) {
		if (stream->bytes.count - stream->used > LONGEST_LINE)
			return error_fail(error,
					  "%s: line %" PRIu64 " is over the limit of %zu MiB; "
					  "give a pprof or folded file",
					  path, reader.line_number + 1, LONGEST_LINE / MIB);
		if (!stream_fill(stream, error))
			return false;
	}
	if (reader.bad_lines && !reader.good_lines)
		return error_fail(
			error, "%s holds no stack; give pprof, or lines such as \"a;b 12\"", path);
	if (reader.bad_lines > REPORTED_LINES)
		log_line("%s: %" PRIu64 " lines skipped in all", path, reader.bad_lines);
	return true;
}
