#include "input/input.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define CHUNK_SIZE (256 * KIB)
#define LONGEST_LINE (16 * MIB)
#define REPORTED_LINES 5

struct source {
	const struct input *input;
	gzFile file;
	ARRAY(char) bytes; /* read, and not yet used */
	bool ended;
	uint64_t line_number;
	uint64_t good_lines;
	uint64_t bad_lines;
};

bool input_add_stack(const struct input *input, const uint32_t *frames, size_t depth,
		     uint64_t samples)
{
	struct profile *profile = input->profile;

	if (samples > INPUT_SAMPLES_MAX - profile->samples)
		return false;
	if (samples)
		profile_add_stack(profile, (struct stack){ frames, depth, samples });
	return true;
}

void input_classify(struct frame_source *frame)
{
	const char *name = frame->function;

	if (frame->kind == FRAME_NATIVE && !strcmp(name, TRUNCATED_NAME))
		frame->kind = FRAME_TRUNCATED;
	else
		frame->is_unnamed = name[0] == '[' && text_ends_with(name, "]");
}

static bool fill(struct source *source, struct error *error)
{
	const char *path = source->input->path;
	char *room = array_reserve(&source->bytes, source->bytes.count + CHUNK_SIZE + 1);
	int got = gzread(source->file, room + source->bytes.count, CHUNK_SIZE), code;

	gzerror(source->file, &code);
	if (code == Z_ERRNO)
		return error_fail(error, "cannot read %s: %m; give a pprof or folded file", path);
	if (got < 0 || code != Z_OK)
		return error_fail(error, "%s is cut short or corrupt, as gzip; copy it again",
				  path);
	source->bytes.count += (size_t)got;
	source->ended = got == 0;
	return true;
}

static void read_line(struct source *source, char *line)
{
	const char *rest = text_after(line, TEXT_BOM);

	line += rest ? rest - line : 0;
	source->line_number++;
	if (!line[strspn(line, " \t")])
		return;

	const char *fault = folded_read_line(source->input, line);

	source->good_lines += !fault;
	if (fault && source->bad_lines++ < REPORTED_LINES)
		log_line("%s: line %" PRIu64 " skipped: %s", source->input->path,
			 source->line_number, fault);
}

/* Lines end with LF, CRLF or CR. */
static void read_lines(struct source *source)
{
	char *line = source->bytes.items, *end = line + source->bytes.count;

	*end = '\0';
	for (char *at = line; at < end; at++) {
		at += strcspn(at, "\r\n");
		if (at < end && !*at) {
			*at = ' ';
			continue;
		}
		/* The line may go on, or its CR may be half of a CRLF. */
		if (at + (*at == '\r') >= end && !source->ended)
			break;

		bool is_crlf = at[0] == '\r' && at[1] == '\n';

		*at = '\0';
		read_line(source, line);
		at += is_crlf;
		line = MIN(at + 1, end);
	}
	source->bytes.count = (size_t)(end - line);
	memmove(source->bytes.items, line, source->bytes.count);
}

static bool read_folded(struct source *source, struct error *error)
{
	const char *path = source->input->path;

	for (read_lines(source); !source->ended; read_lines(source)) {
		if (source->bytes.count > LONGEST_LINE)
			return error_fail(error,
					  "%s: line %" PRIu64 " is over the limit of %zu MiB; "
					  "give a pprof or folded file",
					  path, source->line_number + 1, LONGEST_LINE / MIB);
		if (!fill(source, error))
			return false;
	}
	if (source->bad_lines && !source->good_lines)
		return error_fail(
			error, "%s holds no stack; give pprof, or lines such as \"a;b 12\"", path);
	if (source->bad_lines > REPORTED_LINES)
		log_line("%s: %" PRIu64 " lines skipped in all", path, source->bad_lines);
	return true;
}

/* Every pprof file has field numbers and small values near its start, and text has neither. */
static bool is_binary(const struct source *source)
{
	size_t size = MIN(source->bytes.count, 256), controls = 0;

	for (size_t i = 0; i < size; i++)
		controls += (unsigned char)source->bytes.items[i] < '\t';
	return controls >= 2;
}

static bool read_source(struct source *source, struct error *error)
{
	if (!fill(source, error))
		return false;
	if (source->bytes.count >= 2 && (!memcmp(source->bytes.items, "\xff\xfe", 2) ||
					 !memcmp(source->bytes.items, "\xfe\xff", 2)))
		return error_fail(error, "%s is in UTF-16; save it as UTF-8", source->input->path);

	bool is_pprof = source->input->must_be_pprof || is_binary(source);

	/* A bomb is found soonest if nothing is parsed before its end. */
	while (!source->ended && (is_pprof || !gzdirect(source->file))) {
		if (!fill(source, error))
			return false;
		if (source->bytes.count > INPUT_MAX)
			return error_fail(error,
					  "%s holds more than the limit of %zu MiB; split it, or "
					  "if it is folded stacks, decompress it",
					  source->input->path, INPUT_MAX / MIB);
	}
	if (!is_pprof)
		return read_folded(source, error);
	return pprof_read(source->input, cursor_over(source->bytes.items, source->bytes.count),
			  error);
}

bool input_read(const struct input *input, int fd, struct error *error)
{
	struct source source = { input, gzdopen(fd, "rb") };

	if (!source.file)
		alloc_fail();

	bool succeeded = read_source(&source, error);

	gzclose(source.file);
	array_free(&source.bytes);
	return succeeded;
}

bool input_read_bytes(const struct input *input, struct cursor bytes, struct error *error)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || !file_write(fd, bytes.at, cursor_left(&bytes)) || lseek(fd, 0, SEEK_SET))
		return error_fail(error, "cannot hold %s in memory: %m; raise the limits",
				  input->path);
	return input_read(input, take_fd(&fd), error);
}
