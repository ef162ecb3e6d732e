#include "input/lines.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/macros.h"
#include "base/text.h"

#define LONGEST_LINE (16 * MIB)

/* Lines end with LF, CRLF or CR. Returns NULL if the stream holds no whole one yet. */
static char *take_line(struct stream *stream)
{
	char *line = stream->bytes.items + stream->used, *at = line;
	char *end = stream->bytes.items + stream->bytes.count;

	*end = '\0';
	while ((at += strcspn(at, "\r\n")) < end && !*at)
		*at = ' ';
	/* The line may go on, or its CR may be half of a CRLF. */
	if (line == end || (at + (*at == '\r') >= end && !stream->ended))
		return NULL;
	stream->used =
		(size_t)(MIN(at + 1 + (at[0] == '\r' && at[1] == '\n'), end) - stream->bytes.items);
	while (at > line && isblank((unsigned char)at[-1]))
		at--;
	*at = '\0';
	return text_after(line, TEXT_BOM) ? line + strlen(TEXT_BOM) : line;
}

bool line_is_comment(const char *line)
{
	return line[0] == '#' && (!line[1] || line[1] == ' ');
}

char *lines_next(struct lines *lines)
{
	struct stream *stream = lines->stream;

	while (!lines->has_failed) {
		char *line = take_line(stream);

		lines->number += line != NULL;
		if (line || stream->ended)
			return line;
		if (stream->bytes.count - stream->used > LONGEST_LINE)
			lines->has_failed = !error_fail(
				lines->error,
				"%s: line %" PRIu64 " is over the limit of %zu MiB; " STREAM_CURE,
				stream->path, lines->number + 1, LONGEST_LINE / MIB);
		else
			lines->has_failed = !stream_fill(stream, lines->error);
	}
	return NULL;
}

void lines_skip(struct lines *lines, uint64_t number, const char *fault)
{
	if (lines->skipped < LINES_REPORTED) {
		lines->first_skipped[lines->skipped].number = number;
		lines->first_skipped[lines->skipped].fault = fault;
	}
	lines->skipped++;
}

bool lines_finish(struct lines *lines)
{
	const char *path = lines->stream->path;

	if (lines->likely_format &&
	    (lines->has_failed ? !lines->good : lines->skipped > lines->good))
		return error_fail(lines->error, "%s looks like %s", path, lines->likely_format);
	if (lines->has_failed)
		return false;
	if (lines->skipped > lines->good)
		return error_fail(lines->error,
				  "%s holds no stack on %" PRIu64 " of its %" PRIu64
				  " lines, as on line %" PRIu64 ": %s; " STREAM_CURE,
				  path, lines->skipped, lines->skipped + lines->good,
				  lines->first_skipped[0].number, lines->first_skipped[0].fault);
	for (size_t i = 0; i < MIN(lines->skipped, LINES_REPORTED); i++)
		log_line("%s: line %" PRIu64 " skipped: %s", path, lines->first_skipped[i].number,
			 lines->first_skipped[i].fault);
	if (lines->skipped > LINES_REPORTED)
		log_line("%s: %" PRIu64 " lines skipped in all", path, lines->skipped);
	return true;
}
