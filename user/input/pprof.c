/* Reads pprof's profile.proto, whose parts can come in any order and refer to one another by id. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/idmap.h"
#include "base/log.h"
#include "base/text.h"
#include "input/input.h"
#include "profile/protobuf.h"

/* A few bytes can name a location of many frames, or a long string, again and again. */
#define MAX_PARTS (8u << 20)
#define MAX_WORK (512u << 20)
#define LONGEST_STRING (64 * KIB)

struct part {
	struct cursor bytes;
	/* Of a location, once resolved: its frames, the outermost first. */
	uint32_t *frames;
	size_t depth;
};

struct reader {
	const struct input *input;
	uint64_t scalars[PROFILE_DEFAULT_TYPE + 1];
	ARRAY(char *) strings;
	ARRAY(struct part *) parts;
	struct idmap by_id[PROFILE_FUNCTION + 1]; /* of mappings, locations and functions */
	size_t value_index;
	bool is_ours;
	ARRAY(uint32_t) stack;
	uint64_t work;
	const char *fault;
};

static void fail(struct reader *reader, const char *fault)
{
	reader->fault = reader->fault ? reader->fault : fault;
}

static bool next_field(struct reader *reader, struct cursor *message, struct proto_field *field)
{
	bool found = !reader->fault && proto_next(message, field);

	if (message->failed)
		fail(reader, "a field is cut short or malformed");
	if (++reader->work > MAX_WORK)
		fail(reader, "it expands beyond the limit of 512 million steps");
	return found;
}

#define READ_NUMBERS(reader, bytes, name, last) \
	uint64_t name[(last) + 1];              \
	read_numbers(reader, bytes, name, ARRAY_SIZE(name))

static void read_numbers(struct reader *reader, struct cursor bytes, uint64_t *values, size_t count)
{
	struct proto_field field;

	memset(values, 0, count * sizeof(*values));
	while (next_field(reader, &bytes, &field))
		if (field.number < count)
			values[field.number] = field.value;
}

static const char *string_at(struct reader *reader, uint64_t index)
{
	if (index >= reader->strings.count) {
		fail(reader, "it refers to a string that it lacks");
		return "";
	}
	reader->work += strlen(reader->strings.items[index]);
	return reader->strings.items[index];
}

static struct part *find_part(struct reader *reader, unsigned kind, uint64_t id)
{
	struct part *part = idmap_get(&reader->by_id[kind], id);

	if (!part)
		fail(reader, "it refers to a location, function or mapping that it lacks");
	return part;
}

static void index_parts(struct reader *reader, struct cursor bytes)
{
	for (struct proto_field field; next_field(reader, &bytes, &field);) {
		if (field.number == PROFILE_STRING) {
			*array_add(&reader->strings) = alloc_printf(
				"%.*s", (int)MIN(cursor_left(&field.bytes), LONGEST_STRING),
				field.bytes.at);
		} else if (field.number >= PROFILE_MAPPING && field.number <= PROFILE_FUNCTION) {
			struct part *part = *array_add(&reader->parts) = alloc_one(struct part);

			READ_NUMBERS(reader, field.bytes, numbers, LOCATION_ID);
			part->bytes = field.bytes;
			idmap_set(&reader->by_id[field.number], numbers[LOCATION_ID], part);
		} else if (field.number < ARRAY_SIZE(reader->scalars)) {
			reader->scalars[field.number] = field.value;
		}
		if (reader->strings.count + reader->parts.count > MAX_PARTS)
			fail(reader,
			     "it has more than the limit of 8 million strings and locations");
	}
	if (!reader->strings.count || reader->strings.items[0][0])
		fail(reader, "it has no table of strings");
}

static void read_comment(struct reader *reader, const char *comment)
{
	struct profile *profile = reader->input->profile;
	const char *subject = text_after(comment, PPROF_SUBJECT_COMMENT);
	const char *dropped = text_after(comment, PPROF_DROPPED_COMMENT);

	reader->is_ours |= subject != NULL;
	if (subject)
		profile->subject = profile_add_name(profile, subject);
	if (dropped)
		profile->dropped = strtoull(dropped, NULL, 10);
}

/* Counts of samples are preferred, then the default kind of value, then the last. */
static void read_header(struct reader *reader, struct cursor bytes)
{
	const char *chosen = NULL;
	uint64_t period = 0;
	size_t types = 0;
	int best = 0;

	for (struct proto_field field; next_field(reader, &bytes, &field);) {
		while (field.number == PROFILE_COMMENT && cursor_left(&field.bytes) &&
		       !reader->fault)
			read_comment(reader, string_at(reader, cursor_uleb(&field.bytes)));
		if (field.number != PROFILE_SAMPLE_TYPE && field.number != PROFILE_PERIOD_TYPE)
			continue;
		READ_NUMBERS(reader, field.bytes, type, TYPE_UNIT);

		const char *name = string_at(reader, type[TYPE_NAME]);
		int merit = !strcmp(name, "samples")
				    ? 2
				    : type[TYPE_NAME] == reader->scalars[PROFILE_DEFAULT_TYPE];

		if (field.number == PROFILE_PERIOD_TYPE) {
			if (!strcmp(string_at(reader, type[TYPE_UNIT]), "nanoseconds"))
				period = reader->scalars[PROFILE_PERIOD];
		} else if (types++, merit >= best) {
			best = merit;
			chosen = name;
			reader->value_index = types - 1;
		}
	}
	if (!chosen)
		fail(reader, "it does not say what its samples measure");
	if (reader->fault)
		return;
	if (best < 2)
		log_line("%s has no counts of samples; showing its %s as if they were",
			 reader->input->path, chosen);
	reader->input->profile->period = best == 2 ? period : 0;
	reader->input->profile->started = reader->scalars[PROFILE_TIME];
	reader->input->profile->duration = reader->scalars[PROFILE_DURATION];
}

static struct frame_source describe_mapping(struct reader *reader, uint64_t id)
{
	const struct part *mapping = id ? find_part(reader, PROFILE_MAPPING, id) : NULL;
	struct frame_source frame = { FRAME_NATIVE };

	if (!mapping)
		return frame;
	READ_NUMBERS(reader, mapping->bytes, numbers, MAPPING_BUILD_ID);

	const char *file = string_at(reader, numbers[MAPPING_FILE]);

	if (!strcmp(file, PPROF_JIT_MAPPING))
		return (struct frame_source){ FRAME_JIT };
	if (text_after(file, PPROF_KERNEL_MAPPING))
		return (struct frame_source){ FRAME_KERNEL };
	frame.module = file;
	frame.build_id = string_at(reader, numbers[MAPPING_BUILD_ID]);
	return frame;
}

static void add_frame(struct reader *reader, struct frame_source frame)
{
	input_classify(&frame);
	*array_add(&reader->stack) = profile_add_frame(reader->input->profile, &frame);
	if (reader->stack.count > INPUT_DEPTH_MAX)
		fail(reader, "a stack has more than the limit of 65536 frames");
}

static void add_line(struct reader *reader, struct frame_source frame, struct cursor bytes)
{
	READ_NUMBERS(reader, bytes, line, LINE_NUMBER);

	const struct part *part = find_part(reader, PROFILE_FUNCTION, line[LINE_FUNCTION]);

	if (!part)
		return;
	READ_NUMBERS(reader, part->bytes, function, FUNCTION_FILE);
	frame.function = string_at(reader, function[FUNCTION_NAME]);
	if (reader->is_ours || reader->input->keeps_lines) {
		frame.file = string_at(reader, function[FUNCTION_FILE]);
		frame.number = (uint32_t)line[LINE_NUMBER];
	}
	add_frame(reader, frame);
}

/* Adds its frames to the stack, the innermost first. */
static void add_location(struct reader *reader, struct part *location)
{
	size_t start = reader->stack.count;

	if (location->frames) {
		for (size_t i = 0; i < location->depth; i++)
			*array_add(&reader->stack) = location->frames[i];
		reader->work += location->depth;
		return;
	}
	READ_NUMBERS(reader, location->bytes, numbers, LOCATION_MAPPING);

	struct frame_source frame = describe_mapping(reader, numbers[LOCATION_MAPPING]);
	AUTO_FREE char *label = alloc_printf(
		"[%s]", frame.module && *frame.module ? text_basename(frame.module) : "unknown");
	struct cursor bytes = location->bytes;

	for (struct proto_field field; next_field(reader, &bytes, &field);)
		if (field.number == LOCATION_LINE)
			add_line(reader, frame, field.bytes);
	frame.function = label;
	if (reader->stack.count == start)
		add_frame(reader, frame);
	location->depth = reader->stack.count - start;
	location->frames =
		alloc_copy(reader->stack.items + start, location->depth * sizeof(uint32_t));
}

static void add_owners(struct reader *reader, struct cursor sample)
{
	struct frame_source process = { FRAME_PROCESS }, thread = { FRAME_THREAD };
	struct profile *profile = reader->input->profile;
	struct label labels[LABELS_MAX];
	size_t count = 0;

	for (struct proto_field field; next_field(reader, &sample, &field);) {
		if (field.number != SAMPLE_LABEL)
			continue;
		READ_NUMBERS(reader, field.bytes, label, LABEL_NUMBER);

		const char *key = string_at(reader, label[LABEL_KEY]);

		if (!strcmp(key, LABEL_COMM))
			process.function = string_at(reader, label[LABEL_STRING]);
		else if (!strcmp(key, LABEL_PID))
			process.number = (uint32_t)label[LABEL_NUMBER];
		else if (!strcmp(key, LABEL_THREAD) && reader->is_ours)
			thread.function = string_at(reader, label[LABEL_STRING]);
		else if (label[LABEL_STRING] && count < LABELS_MAX)
			labels[count++] = (struct label){
				profile_add_name(profile, key),
				profile_add_name(profile, string_at(reader, label[LABEL_STRING]))
			};
	}
	process.labels = profile_add_labels(profile, labels, count);
	if (thread.function)
		add_frame(reader, thread);
	if (process.function)
		add_frame(reader, process);
}

static void read_sample(struct reader *reader, struct cursor sample)
{
	uint64_t samples = 0;
	size_t values = 0;

	reader->stack.count = 0;

	struct cursor bytes = sample;

	for (struct proto_field field; next_field(reader, &bytes, &field);) {
		while (field.number <= SAMPLE_VALUE && cursor_left(&field.bytes) &&
		       !reader->fault) {
			uint64_t number = cursor_uleb(&field.bytes);
			struct part *location = NULL;

			if (field.number == SAMPLE_LOCATION)
				location = find_part(reader, PROFILE_LOCATION, number);
			else if (values++ == reader->value_index)
				samples = number;
			if (location)
				add_location(reader, location);
			if (reader->stack.count > INPUT_DEPTH_MAX)
				fail(reader, "a stack has more than the limit of 65536 frames");
		}
	}
	add_owners(reader, sample);
	if (!reader->stack.count)
		add_frame(reader, (struct frame_source){ FRAME_NATIVE, "[unknown]" });
	if (values <= reader->value_index)
		fail(reader, "a sample has too few values");
	stack_reverse(reader->stack.items, reader->stack.count);
	if (!reader->fault &&
	    !input_add_stack(reader->input, reader->stack.items, reader->stack.count, samples))
		fail(reader, "a value is negative or too large");
}

static void reader_deinit(struct reader *reader)
{
	for (size_t i = 0; i < reader->strings.count; i++)
		free(reader->strings.items[i]);
	for (size_t i = 0; i < reader->parts.count; i++) {
		free(reader->parts.items[i]->frames);
		free(reader->parts.items[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(reader->by_id); i++)
		idmap_deinit(&reader->by_id[i]);
	array_free(&reader->strings);
	array_free(&reader->parts);
	array_free(&reader->stack);
}

bool pprof_read(const struct input *input, struct cursor bytes, struct error *error)
{
	CLEANUP(reader_deinit) struct reader reader = { input };

	index_parts(&reader, bytes);
	read_header(&reader, bytes);
	for (struct proto_field field; next_field(&reader, &bytes, &field);)
		if (field.number == PROFILE_SAMPLE)
			read_sample(&reader, field.bytes);
	return !reader.fault ||
	       error_fail(error, "%s is not a sound pprof file: %s; copy or write it again",
			  input->path, reader.fault);
}
