/*
 * Reads the text of `perf script` as stacks, each under the name of its thread.
 *
 * Only one event's samples are taken. If their periods differ, as those of cycles do, each weighs
 * as much as its period, as in `perf report`.
 */
#include <ctype.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "input/input.h"
#include "input/perf_script.h"

#define MOST_EVENTS 64
#define MODIFIERS "ukhIGHpPSDWebR"
#define STRAY_LINE "it is neither a sample nor a frame of perf script"

/* Without modifiers, or the kind of core that counted it: "cpu_atom/cycles/P" is "cycles". */
struct event_name {
	char text[128];
};

/* What the first lines show. */
struct layout {
	size_t perf_lines;
	size_t folded_lines;
	bool has_times;
	bool lacks_ids;
	struct event_name event; /* the first that is of CPU time, or else the first */
};

struct sample {
	bool is_open;
	bool has_header;
	bool is_certain; /* its header is more than a name, which any text could be */
	bool is_wanted;
	bool is_chained;
	bool has_frames;
	uint64_t line;
	uint32_t process; /* a frame plus one; or 0 */
	uint32_t pid;
	uint64_t period;
};

struct reader {
	const struct input *input;
	struct lines *lines;
	struct layout layout;
	bool was_event_given;
	struct intern events;
	struct sample sample;
	ARRAY(uint32_t) frames; /* of the sample, from the leaf */
	bool has_frames;	/* some sample has */

	uint64_t other_samples; /* of the events that are not taken */
	uint64_t first_time;
	uint64_t last_time;
	uint64_t period; /* of the latest sample */
	bool periods_differ;
	ARRAY(uint64_t) weights; /* the sum of the periods, by stack */
	uint64_t total_weight;
};

static void reader_deinit(struct reader *reader)
{
	intern_deinit(&reader->events);
	array_free(&reader->frames);
	array_free(&reader->weights);
}

static struct event_name event_name(struct perf_text event)
{
	struct event_name name;
	char *text = name.text;

	snprintf(text, sizeof(name.text), "%.*s", (int)MIN(event.length, sizeof(name.text)),
		 event.length ? event.start : "");
	if (text_after(text, "cpu_core/") || text_after(text, "cpu_atom/")) {
		const char *inner = strchr(text, '/') + 1;
		size_t length = strcspn(inner, "/");

		memmove(text, inner, length);
		text[length] = '\0';
	}

	char *colon = strrchr(text, ':');

	if (colon && !colon[1 + strspn(colon + 1, MODIFIERS)])
		*colon = '\0';
	return name;
}

/* Its periods are nanoseconds. */
static bool event_is_clock(const struct event_name *name)
{
	return text_after(name->text, "cpu-clock") || text_after(name->text, "task-clock");
}

static bool event_is_cpu_time(const struct event_name *name)
{
	return event_is_clock(name) || text_after(name->text, "cycles") ||
	       text_after(name->text, "cpu-cycles");
}

/* As for --show-mmap-events and the like. */
static const char *side_record(const struct perf_header *header)
{
	const char *text = header->event.length ? header->event.start : header->rest;

	return text_after(text + strspn(text, BLANKS), "PERF_RECORD_");
}

static void survey_event(struct layout *layout, const struct perf_header *header)
{
	struct event_name name = event_name(header->event);

	if (!name.text[0] || side_record(header) || event_is_cpu_time(&layout->event))
		return;
	if (!layout->event.text[0] || event_is_cpu_time(&name))
		layout->event = name;
}

static void survey_line(struct layout *layout, const char *line)
{
	const char *address = perf_script_last_address(line);
	const char *last_word = strrchr(line, ' ');
	bool ends_in_number = last_word && isdigit((unsigned char)last_word[1]);
	struct perf_header header;

	/* The names in a folded stack can hold anything. */
	if (ends_in_number && strchr(line, ';')) {
		layout->folded_lines++;
		return;
	}
	if (perf_script_header(line, true, &header)) {
		/* What came before the first time was no sample. */
		if (!layout->has_times)
			layout->event.text[0] = '\0';
		layout->perf_lines++;
		layout->has_times = true;
		layout->lacks_ids |= !header.has_ids;
		survey_event(layout, &header);
		return;
	}
	/* The count of a folded stack can be padded like an address. */
	if (address && (perf_script_is_chained(line) || address[strspn(address, DIGITS)]))
		layout->perf_lines++;
	else if (ends_in_number)
		layout->folded_lines++;
	if (!layout->has_times && !perf_script_is_chained(line)) {
		header = perf_script_untimed_header(line);
		if (header.has_ids || header.period || address || !*header.rest)
			survey_event(layout, &header);
	}
}

/* Reading lines changes them, so this reads a copy of the stream's first piece. */
static struct layout survey(const struct stream *stream)
{
	size_t size = stream->bytes.count;
	AUTO_FREE char *bytes = memcpy(alloc_bytes(size + 1), stream->bytes.items, size);
	struct stream copy = { .bytes = { .items = bytes, .count = size }, .ended = true };
	struct lines lines = { .stream = &copy };
	struct layout layout = { 0 };

	for (const char *line; (line = lines_next(&lines));)
		if (!line_is_comment(line))
			survey_line(&layout, line);
	return layout;
}

bool perf_samples_recognise(const struct stream *stream)
{
	struct layout layout = survey(stream);

	return layout.perf_lines && layout.perf_lines >= layout.folded_lines;
}

static void add_frame(struct reader *reader, const struct perf_frame *frame)
{
	struct sample *sample = &reader->sample;

	sample->has_frames = reader->has_frames = true;
	if (sample->is_wanted && reader->frames.count < INPUT_DEPTH_MAX)
		*array_add(&reader->frames) = perf_frame_add(reader->input->profile, frame);
}

static void add_stack(struct reader *reader)
{
	const struct sample *sample = &reader->sample;
	struct profile *profile = reader->input->profile;

	if (!reader->frames.count)
		*array_add(&reader->frames) =
			profile_add_frame(profile, &(struct frame_source){ .kind = FRAME_NATIVE });
	if (sample->process)
		*array_add(&reader->frames) = sample->process - 1;
	stack_reverse(reader->frames.items, reader->frames.count);
	reader->periods_differ |= profile->samples && sample->period != reader->period;
	reader->period = sample->period;

	uint32_t id = profile_add_stack(profile, (struct stack){ .frames = reader->frames.items,
								 .depth = reader->frames.count,
								 .pid = sample->pid,
								 .samples = 1 });

	*array_at(&reader->weights, id) += MAX(sample->period, 1);
	reader->total_weight += MAX(sample->period, 1);
}

static void close_sample(struct reader *reader)
{
	const struct sample *sample = &reader->sample;
	const char *fault = NULL;

	if (!sample->is_open)
		return;
	if (!sample->is_certain && !sample->has_frames)
		fault = STRAY_LINE;
	else if (reader->frames.count >= INPUT_DEPTH_MAX)
		fault = "its sample has more than the limit of 65536 frames";
	else if (MAX(sample->period, 1) > PROFILE_SAMPLES_MAX - reader->total_weight)
		fault = "its period is too large";
	else if (sample->is_wanted)
		add_stack(reader);
	else
		reader->other_samples++;
	if (fault)
		lines_skip(reader->lines, sample->line, fault);
	reader->lines->good += !fault;
	reader->sample = (struct sample){ 0 };
	reader->frames.count = 0;
}

static bool is_wanted(struct reader *reader, const struct perf_header *header)
{
	struct event_name name = event_name(header->event);

	if (name.text[0] && intern_count(&reader->events) < MOST_EVENTS)
		intern_add_string(&reader->events, name.text);
	if (!reader->layout.event.text[0] && !reader->lines->good)
		reader->layout.event = name;
	return !strcmp(name.text, reader->layout.event.text);
}

/* With -F +addr, the address of some data comes first. */
static bool find_own_frame(const struct perf_header *header, struct perf_frame *frame)
{
	const char *address = perf_script_last_address(header->rest);

	return perf_script_frame(address ? address : header->rest, frame) &&
	       (address || *frame->file);
}

static void open_sample(struct reader *reader, const struct perf_header *header)
{
	struct profile *profile = reader->input->profile;
	const char *record = side_record(header);
	const char *lost = record ? text_after(record, "LOST lost ") : NULL;
	struct perf_frame frame;

	close_sample(reader);
	profile->dropped += lost ? strtoull(lost, NULL, 10) : 0;
	if (record)
		return;
	reader->sample = (struct sample){
		.is_open = true,
		.has_header = header->comm.length || header->has_ids || header->period ||
			      header->event.length || header->time,
		.is_certain = reader->layout.has_times || header->has_ids || header->period,
		.is_wanted = is_wanted(reader, header),
		.line = reader->lines->number,
		.pid = header->pid,
		.period = header->period,
	};
	if (!reader->first_time || header->time < reader->first_time)
		reader->first_time = header->time;
	reader->last_time = MAX(reader->last_time, header->time);
	if (reader->sample.is_wanted && header->comm.length) {
		AUTO_FREE char *name =
			alloc_printf("%.*s", (int)header->comm.length, header->comm.start);
		struct frame_source process = { .kind = FRAME_PROCESS, .function = name };

		reader->sample.process = profile_add_frame(profile, &process) + 1;
	}
	if (find_own_frame(header, &frame))
		add_frame(reader, &frame);
}

/* A call chain starts with the sample's own frame, so one in the header was that of some data. */
static void add_chained_frame(struct reader *reader, const struct perf_frame *frame)
{
	if (!reader->sample.is_chained)
		reader->frames.count = 0;
	reader->sample.is_chained = true;
	add_frame(reader, frame);
}

/* With -F +srcline, each frame is followed by "  FILE:LINE" or "  FILE[ADDRESS]". */
static bool is_source_line(const struct reader *reader, const char *line)
{
	return reader->sample.has_frames && strspn(line, " ") == 2 && strpbrk(line, ":[") &&
	       !perf_script_last_address(line) && !perf_script_untimed_header(line).period;
}

static void read_timed_line(struct reader *reader, const char *line)
{
	struct perf_header header;
	struct perf_frame frame;

	if (perf_script_header(line, !reader->layout.lacks_ids, &header)) {
		open_sample(reader, &header);
	} else if (reader->sample.is_open && perf_script_frame(line, &frame) &&
		   (isblank((unsigned char)*line) || *frame.file)) {
		add_chained_frame(reader, &frame);
	} else if (*line && !is_source_line(reader, line)) {
		/* Frames that follow may be those of another sample. */
		close_sample(reader);
		lines_skip(reader->lines, reader->lines->number, STRAY_LINE);
	}
}

static void read_untimed_line(struct reader *reader, const char *line)
{
	struct perf_frame frame;

	if (perf_script_is_chained(line) && perf_script_frame(line, &frame)) {
		if (!reader->sample.is_open)
			open_sample(reader, &(struct perf_header){ .rest = "" });
		add_chained_frame(reader, &frame);
	} else if (*line && !is_source_line(reader, line)) {
		struct perf_header header = perf_script_untimed_header(line);

		open_sample(reader, &header);
	} else if (!*line && !reader->sample.has_header) {
		close_sample(reader);
	}
}

static bool weigh(struct stack *stack, void *weights)
{
	stack->samples = ((const uint64_t *)weights)[stack->id];
	return true;
}

static void set_quantity(const struct reader *reader, bool counts_samples)
{
	struct profile *profile = reader->input->profile;
	const struct event_name *event = &reader->layout.event;
	bool is_clock = event_is_clock(event);

	if (!reader->periods_differ) {
		profile->period = is_clock ? reader->period : 0;
	} else if (!counts_samples) {
		profile_change_stacks(profile, weigh, reader->weights.items);
		profile->quantity = quantity_make(event->text[0] ? event->text : "events",
						  is_clock ? "nanoseconds" : "count");
		profile->period = is_clock;
	}
}

static bool check_events(const struct reader *reader, struct error *error)
{
	const struct input *input = reader->input;
	struct input_choices choices = { 0 };

	for (uint32_t id = 0; id < intern_count(&reader->events); id++)
		input_add_choice(&choices, intern_data(&reader->events, id));
	input_add_choice(&choices, QUANTITY_SAMPLES);
	if (input->value && !input->profile->samples)
		return input_lacks_value(input, choices.text, error);
	if (reader->other_samples && !reader->was_event_given)
		log_line("%s: showing %s, and not the %" PRIu64
			 " samples of other events; --value chooses from: %s",
			 input->path, reader->layout.event.text, reader->other_samples,
			 choices.text);
	return true;
}

bool perf_samples_read(const struct input *input, struct lines *lines, struct error *error)
{
	CLEANUP(reader_deinit)
	struct reader reader = { .input = input, .lines = lines, .layout = survey(lines->stream) };
	bool counts_samples = input->value && !strcmp(input->value, QUANTITY_SAMPLES);

	reader.was_event_given = input->value && !counts_samples;
	if (reader.was_event_given)
		reader.layout.event =
			event_name((struct perf_text){ input->value, strlen(input->value) });
	for (const char *line; (line = lines_next(lines));) {
		if (line_is_comment(line))
			continue;
		(reader.layout.has_times ? read_timed_line : read_untimed_line)(&reader, line);
		if (!stream_may_take(lines->stream, input_footprint(input), error))
			return false;
	}
	close_sample(&reader);
	if (!lines_finish(lines))
		return false;
	if (!reader.has_frames)
		return error_fail(
			error,
			"%s is the text of perf script, but shows no code; add ip, sym and "
			"dso to its -F, or record with -g",
			input->path);
	if (!check_events(&reader, error))
		return false;
	set_quantity(&reader, counts_samples);
	input->profile->duration = reader.last_time - reader.first_time;
	return true;
}
