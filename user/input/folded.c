/*
 * Reads folded stacks: "root;...;leaf COUNT", where the count may have a fraction or an exponent.
 * A difference, with two counts a line, is refused.
 */
#include <ctype.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "input/input.h"

/* We never compress folded stacks. Those that are not compressed have no limit. */
#define MAX_DECOMPRESSED (256 * MIB)
/* Fractions are kept to this many parts of the total, which leaves room for merging. */
#define FINEST_PARTS 100000000000000
#define COMPARED_STACKS 1000

struct reader {
	const struct input *input;
	struct lines *lines;
	/* By stack. They are counted at the end, when their total says how many decimals fit. */
	ARRAY(long double) fractions;
	long double fractions_total;

	bool has_single_count; /* some line has no number before its count */
	struct intern stacks;  /* until then: the first lines, without their two numbers */
	bool repeats_stack;
};

static void reader_deinit(struct reader *reader)
{
	array_free(&reader->fractions);
	intern_deinit(&reader->stacks);
}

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

/* Reads the last word of `length` bytes. Returns the length of what precedes it, or 0. */
static size_t read_count(const char *line, size_t length, long double *count)
{
	const char *end = line + length, *start = end;
	char *stop;

	while (start > line && strchr(DIGITS ".eE+-", start[-1]))
		start--;
	if (start == line || !isblank((unsigned char)start[-1]) ||
	    !isdigit((unsigned char)start[*start == '.']))
		return 0;
	*count = strtoull(start, &stop, 10);
	if (stop != end)
		*count = strtold(start, &stop);
	while (start > line && isblank((unsigned char)start[-1]))
		start--;
	return stop == end ? (size_t)(start - line) : 0;
}

static void look_for_second_count(struct reader *reader, const char *line, size_t length)
{
	uint32_t known = intern_count(&reader->stacks);
	long double ignored;

	length = read_count(line, length, &ignored);
	reader->has_single_count = !length;
	if (length && known < COMPARED_STACKS)
		reader->repeats_stack |= intern_add(&reader->stacks, line, length) < known;
}

static bool add_stack(struct reader *reader, struct stack stack, long double count)
{
	struct profile *profile = reader->input->profile;

	/* Each fraction may be rounded up. */
	if (count + reader->fractions_total + reader->fractions.count + profile->samples >
	    PROFILE_SAMPLES_MAX)
		return false;
	stack.samples = (uint64_t)count;
	if (stack.samples == count)
		return input_add_stack(reader->input, stack);
	stack.samples = 0;

	uint32_t id = profile_add_stack(profile, stack);

	*array_at(&reader->fractions, id) += count;
	reader->fractions_total += count;
	return true;
}

/* Returns why the line is malformed, or NULL. */
static const char *read_stack(struct reader *reader, char *line)
{
	long double count;
	size_t length = read_count(line, strlen(line), &count), depth = 1;

	if (!length)
		return "it does not end with a space and a count, such as 12 or 0.5";
	line[length] = '\0';
	if (!reader->has_single_count)
		look_for_second_count(reader, line, length);
	for (const char *at = line; (at = strchr(at, ';')); at++)
		depth++;
	if (depth > INPUT_DEPTH_MAX)
		return "it has more than the limit of 65536 frames";

	AUTO_FREE uint32_t *frames = alloc_zeroed(depth, sizeof(*frames));

	for (size_t i = 0; i < depth; i++)
		frames[i] = read_frame(reader->input->profile, strsep(&line, ";"));
	return add_stack(reader, (struct stack){ .frames = frames, .depth = depth }, count)
		       ? NULL
		       : "its count is too large";
}

static void count_fractions(const struct reader *reader)
{
	struct profile *profile = reader->input->profile;

	profile_set_decimals(
		profile,
		quantity_most_decimals(reader->fractions_total + profile->samples, FINEST_PARTS));
	for (uint32_t id = 0; id < reader->fractions.count; id++)
		profile_count_stack(profile, id,
				    quantity_count(&profile->quantity, reader->fractions.items[id]),
				    0);
	profile->is_wall = profile->waiting_samples > 0;
}

/* A difference lists each stack once, whereas "worker 1" and "worker 2" share one. */
static bool check_single_counts(const struct reader *reader, struct error *error)
{
	const char *path = reader->input->path;

	if (reader->has_single_count || !reader->lines->good || reader->input->value)
		return true;
	if (!reader->repeats_stack && reader->lines->good > 1)
		return error_fail(
			error,
			"%s has two counts on each line, as differential folded stacks do; "
			"give the two profiles, as NEW --diff OLD, or if the first number "
			"is part of a name, add --value samples",
			path);
	log_line("%s: each line ends in two numbers, and the first is taken as part of a name",
		 path);
	return true;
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

bool folded_read(const struct input *input, struct lines *lines, struct error *error)
{
	CLEANUP(reader_deinit) struct reader reader = { .input = input, .lines = lines };
	struct stream *stream = lines->stream;

	if (stream->is_gzip && !decompress_all(stream, error))
		return false;
	for (char *line; (line = lines_next(lines));) {
		line += strspn(line, BLANKS);
		/* A process's name can start as a comment does. */
		if (!*line || (line_is_comment(line) && !strchr(line, ';')))
			continue;

		const char *fault = read_stack(&reader, line);

		lines->good += !fault;
		if (fault)
			lines_skip(lines, lines->number, fault);
		if (!stream_may_take(stream, input_footprint(input), error))
			return false;
	}
	if (!lines_finish(lines) || !check_single_counts(&reader, error))
		return false;
	if (input->value && strcmp(input->value, QUANTITY_SAMPLES) != 0)
		return input_lacks_value(input, QUANTITY_SAMPLES, error);
	if (reader.fractions.count)
		count_fractions(&reader);
	return true;
}
