/* Reads pprof's profile.proto: its tables, then its samples, which are never all in memory. */
#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "input/input.h"
#include "input/pprof_file.h"

#define TEXT_BYTES_PER_STEP 16
#define MAX_TYPES 1024
#define NO_STRING UINT64_MAX

struct reader {
	const struct input *input;
	struct pprof_file *file;
	size_t value_index;
	bool is_ours;
	uint64_t shown_bytes; /* outputs spell out the name and the file of each frame */
	ARRAY(uint32_t) stack;
	/* What each string of a label has become, plus one: samples repeat the same few. */
	struct idmap label_names;
	struct idmap label_frames[FRAME_THREAD + 1];
	bool warned_labels;
};

struct stored_type {
	const char *name; /* NULL if there is no such type */
	size_t index;
	struct quantity quantity;
};

struct stored_types {
	struct stored_type asked_for;
	struct stored_type by_default;
	struct stored_type samples;
	struct stored_type last;
	struct stored_type period;
	struct input_choices names;
};

/* For a string that is going to be read to its end. */
static const char *string_at(struct reader *reader, uint64_t index)
{
	const char *string = pprof_file_string(reader->file, index);

	reader->file->allowance -= (int64_t)(strlen(string) / TEXT_BYTES_PER_STEP);
	return string;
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

static struct stored_type read_type(struct pprof_file *file, struct cursor bytes, size_t index)
{
	PPROF_NUMBERS(file, bytes, type, TYPE_UNIT);

	const char *name = pprof_file_string(file, type[TYPE_NAME]);

	return (struct stored_type){
		.index = index,
		.name = name,
		.quantity = quantity_make(name, pprof_file_string(file, type[TYPE_UNIT])),
	};
}

static void read_types(const struct input *input, struct pprof_file *file,
		       struct stored_types *types)
{
	const char *by_default = pprof_file_string(file, file->scalars[PROFILE_DEFAULT_TYPE]);
	struct cursor bytes = proto_buffer_bytes(&file->tables);
	size_t count = 0;

	for (struct proto_field field; pprof_file_next_field(file, &bytes, &field);) {
		if (field.number == PROFILE_PERIOD_TYPE)
			types->period = read_type(file, field.bytes, 0);
		if (field.number != PROFILE_SAMPLE_TYPE)
			continue;
		if (count == MAX_TYPES)
			pprof_file_fail(file, "it has more than the limit of 1024 types of value");
		types->last = read_type(file, field.bytes, count++);
		input_add_choice(&types->names, types->last.name);
		if (input->value && !strcmp(types->last.name, input->value))
			types->asked_for = types->last;
		if (*by_default && !strcmp(types->last.name, by_default))
			types->by_default = types->last;
		if (quantity_is_whole_samples(&types->last.quantity))
			types->samples = types->last;
	}
}

/* With no default, the format says the last. Samples say the same as time, and how surely. */
static const struct stored_type *choose_type(const struct input *input,
					     const struct stored_types *types, bool is_ours)
{
	if (input->value)
		return &types->asked_for;
	if (types->by_default.name && !is_ours)
		return &types->by_default;
	if (types->samples.name && quantity_nanoseconds(&types->last.quantity))
		return &types->samples;
	return &types->last;
}

/* Returns its index, and gives the profile its quantity and its period. The file may fail. */
static size_t choose_value(const struct input *input, struct pprof_file *file, bool is_ours)
{
	struct profile *profile = input->profile;
	struct stored_types types = { 0 };

	read_types(input, file, &types);
	if (!types.last.name)
		pprof_file_fail(file, "it does not say what its samples measure");
	if (file->has_failed)
		return 0;

	const struct stored_type *chosen = choose_type(input, &types, is_ours);

	if (!chosen->name) {
		file->has_failed = !input_lacks_value(input, types.names.text, file->error);
		return 0;
	}
	profile->quantity = chosen->quantity;
	if (quantity_is_whole_samples(&chosen->quantity)) {
		profile->period = file->scalars[PROFILE_PERIOD] *
				  quantity_nanoseconds(&types.period.quantity);
		profile->is_wall = !strcmp(types.period.quantity.type, VALUE_WALL);
		return chosen->index;
	}
	profile->period = quantity_nanoseconds(&chosen->quantity);
	profile->is_wall = !strcmp(chosen->name, VALUE_WALL);
	if (!input->value && types.last.index)
		log_line("%s: showing %s; --value chooses from: %s", input->path,
			 chosen->quantity.type, types.names.text);
	return chosen->index;
}

static void read_header(struct reader *reader)
{
	struct cursor bytes = proto_buffer_bytes(&reader->file->tables);

	for (struct proto_field field; pprof_file_next_field(reader->file, &bytes, &field);)
		while (field.number == PROFILE_COMMENT && cursor_left(&field.bytes) &&
		       !reader->file->has_failed)
			read_comment(reader, string_at(reader, cursor_uleb(&field.bytes)));
	reader->value_index = choose_value(reader->input, reader->file, reader->is_ours);
	reader->input->profile->started = reader->file->scalars[PROFILE_TIME];
	reader->input->profile->duration = reader->file->scalars[PROFILE_DURATION];
}

static struct frame_source describe_mapping(struct reader *reader, uint64_t id)
{
	const struct pprof_part *mapping =
		id ? pprof_file_part(reader->file, PROFILE_MAPPING, id) : NULL;
	struct frame_source frame = { .kind = FRAME_NATIVE };

	if (!mapping)
		return frame;
	PPROF_NUMBERS(reader->file, mapping->bytes, numbers, MAPPING_BUILD_ID);

	const char *file = string_at(reader, numbers[MAPPING_FILE]);

	if (!strcmp(file, PPROF_JIT_MAPPING))
		return (struct frame_source){ .kind = FRAME_JIT };
	if (text_after(file, PPROF_KERNEL_MAPPING))
		return (struct frame_source){ .kind = FRAME_KERNEL };
	frame.module = file;
	frame.build_id = string_at(reader, numbers[MAPPING_BUILD_ID]);
	return frame;
}

static void check_depth(struct reader *reader)
{
	if (reader->stack.count > INPUT_DEPTH_MAX)
		pprof_file_fail(reader->file, "a stack has more than the limit of 65536 frames");
}

static void check_memory(struct reader *reader)
{
	pprof_file_check_memory(reader->file, input_footprint(reader->input) + reader->shown_bytes);
}

static void add_frame(struct reader *reader, struct frame_source frame)
{
	struct profile *profile = reader->input->profile;
	uint32_t known = intern_count(&profile->frames);

	input_classify(&frame);
	*array_add(&reader->stack) = profile_add_frame(profile, &frame);
	if (intern_count(&profile->frames) > known)
		reader->shown_bytes +=
			strlen(frame.function) + (frame.file ? strlen(frame.file) : 0);
	check_depth(reader);
	check_memory(reader);
}

static enum role read_role(struct reader *reader, struct cursor function)
{
	for (struct proto_field field; pprof_file_next_field(reader->file, &function, &field);)
		if (field.number == FUNCTION_ROLE && field.value < ROLE_COUNT)
			return (enum role)field.value;
	return ROLE_UNKNOWN;
}

static void add_line(struct reader *reader, struct frame_source frame, struct cursor bytes)
{
	PPROF_NUMBERS(reader->file, bytes, line, LINE_NUMBER);

	const struct pprof_part *part =
		pprof_file_part(reader->file, PROFILE_FUNCTION, line[LINE_FUNCTION]);

	if (!part)
		return;
	PPROF_NUMBERS(reader->file, part->bytes, numbers, FUNCTION_FILE);

	AUTO_FREE char *identity = alloc_string(
		reader->is_ours ? string_at(reader, numbers[FUNCTION_SYSTEM_NAME]) : "");
	struct function_identity function = { .name = string_at(reader, numbers[FUNCTION_NAME]) };
	bool is_located = function_from_text(identity, &function);

	frame.role = reader->is_ours ? read_role(reader, part->bytes) : ROLE_UNKNOWN;
	frame.function = function.name;
	frame.start = function.start;
	if (reader->is_ours || reader->input->keeps_lines)
		frame.number = (uint32_t)line[LINE_NUMBER];
	/* With no line, a located function's file is only its path again. */
	if (is_located ? frame.number : reader->is_ours || reader->input->keeps_lines)
		frame.file = string_at(reader, numbers[FUNCTION_FILE]);
	add_frame(reader, frame);
}

/* Adds the location's frames to the stack, the innermost first. */
static void add_location(struct reader *reader, struct pprof_part *location)
{
	size_t start = reader->stack.count;

	if (location->frames) {
		for (size_t i = 0; i < location->depth; i++)
			*array_add(&reader->stack) = location->frames[i];
		reader->file->allowance -= (int64_t)location->depth;
		return;
	}
	PPROF_NUMBERS(reader->file, location->bytes, numbers, LOCATION_MAPPING);

	struct frame_source frame = describe_mapping(reader, numbers[LOCATION_MAPPING]);
	AUTO_FREE char *label = alloc_printf(
		"[%s]", frame.module && *frame.module ? text_basename(frame.module) : "unknown");
	struct cursor bytes = location->bytes;

	for (struct proto_field field; pprof_file_next_field(reader->file, &bytes, &field);)
		if (field.number == LOCATION_LINE)
			add_line(reader, frame, field.bytes);
	frame.function = label;
	if (reader->stack.count == start)
		add_frame(reader, frame);
	location->depth = reader->stack.count - start;
	location->frames = arena_copy(&reader->file->arena, reader->stack.items + start,
				      location->depth * sizeof(uint32_t));
}

static uint32_t label_name(struct reader *reader, uint64_t index)
{
	uintptr_t known = (uintptr_t)idmap_get(&reader->label_names, index);

	if (!known) {
		known = profile_add_name(reader->input->profile, string_at(reader, index)) + 1;
		idmap_set(&reader->label_names, index, (void *)known);
	}
	return (uint32_t)known - 1;
}

static void add_label_frame(struct reader *reader, enum frame_kind kind, uint64_t index)
{
	uintptr_t known = (uintptr_t)idmap_get(&reader->label_frames[kind], index);

	if (known) {
		*array_add(&reader->stack) = (uint32_t)known - 1;
		return;
	}
	add_frame(reader,
		  (struct frame_source){ .kind = kind, .function = string_at(reader, index) });
	known = reader->stack.items[reader->stack.count - 1] + 1;
	idmap_set(&reader->label_frames[kind], index, (void *)known);
}

/* The labels that name the process and the thread become frames. */
static void read_labels(struct reader *reader, struct cursor sample, struct stack *stack)
{
	struct profile *profile = reader->input->profile;
	uint64_t process = NO_STRING, thread = NO_STRING;
	struct label labels[LABELS_MAX];
	size_t count = 0;
	uint32_t pid = 0;

	for (struct proto_field field; pprof_file_next_field(reader->file, &sample, &field);) {
		if (field.number != SAMPLE_LABEL)
			continue;
		PPROF_NUMBERS(reader->file, field.bytes, label, LABEL_NUMBER);

		const char *key = pprof_file_string(reader->file, label[LABEL_KEY]);

		if (!strcmp(key, LABEL_COMM))
			process = label[LABEL_STRING];
		else if (!strcmp(key, LABEL_PID))
			pid = (uint32_t)label[LABEL_NUMBER];
		else if (!strcmp(key, LABEL_THREAD) && reader->is_ours)
			thread = label[LABEL_STRING];
		else if (!label[LABEL_STRING] || !profile_keeps_label(profile, key))
			continue;
		else if (count < LABELS_MAX)
			labels[count++] =
				(struct label){ .key = label_name(reader, label[LABEL_KEY]),
						.value = label_name(reader, label[LABEL_STRING]) };
		else
			log_once(&reader->warned_labels,
				 "%s has samples with over %d labels; the rest are left out",
				 reader->input->path, LABELS_MAX);
	}
	if (thread != NO_STRING)
		add_label_frame(reader, FRAME_THREAD, thread);
	if (process == NO_STRING)
		return;
	add_label_frame(reader, FRAME_PROCESS, process);
	stack->pid = pid;
	stack->labels = profile_add_labels(profile, labels, count);
}

static void read_sample(struct reader *reader, struct cursor sample)
{
	struct stack stack = { 0 };
	struct cursor bytes = sample;
	size_t values = 0;

	reader->stack.count = 0;
	for (struct proto_field field; pprof_file_next_field(reader->file, &bytes, &field);) {
		while (field.number <= SAMPLE_VALUE && cursor_left(&field.bytes) &&
		       !reader->file->has_failed) {
			uint64_t number = cursor_uleb(&field.bytes);
			struct pprof_part *location = NULL;

			if (field.number == SAMPLE_LOCATION)
				location = pprof_file_part(reader->file, PROFILE_LOCATION, number);
			else if (values++ == reader->value_index)
				stack.samples = number;
			if (location)
				add_location(reader, location);
			check_depth(reader);
		}
	}
	read_labels(reader, sample, &stack);
	check_depth(reader);
	if (!reader->stack.count)
		add_frame(reader,
			  (struct frame_source){ .kind = FRAME_NATIVE, .function = "[unknown]" });
	if (values <= reader->value_index)
		pprof_file_fail(reader->file, "a sample has too few values");
	stack_reverse(reader->stack.items, reader->stack.count);
	stack.frames = reader->stack.items;
	stack.depth = reader->stack.count;
	if (!reader->file->has_failed && !input_add_stack(reader->input, stack))
		pprof_file_fail(reader->file, "a value is negative or too large");
	check_memory(reader);
}

static void reader_deinit(struct reader *reader)
{
	idmap_deinit(&reader->label_names);
	for (size_t i = 0; i < ARRAY_SIZE(reader->label_frames); i++)
		idmap_deinit(&reader->label_frames[i]);
	array_free(&reader->stack);
}

bool pprof_read(const struct input *input, struct stream *stream, struct error *error)
{
	CLEANUP(pprof_file_deinit) struct pprof_file file;
	CLEANUP(reader_deinit) struct reader reader = { .input = input, .file = &file };

	pprof_file_init(&file, stream, error);
	read_header(&reader);
	for (struct cursor sample; pprof_file_next_sample(&file, &sample);)
		read_sample(&reader, sample);
	return !file.has_failed;
}
