#include "annotate/native_lines.h"

#include "base/log.h"

#define MAX_WAITING_BYTES (16 * MIB)
/* Beyond this, a stack gets no more inlined calls: it must stay one that `report` will read. */
#define MAX_DEPTH (32 * KIB)
/* Marks the number of a lookup among those of frames. */
#define IS_LOOKUP (1U << 31)

struct waiting_sample {
	struct resolved_sample sample;
	size_t answers_needed;
	uint32_t entries[]; /* frames and lookups, from the root */
};

static size_t waiting_size(size_t depth)
{
	return sizeof(struct waiting_sample) + depth * sizeof(uint32_t);
}

static void expand(struct native_lines *lines, uint32_t entry)
{
	size_t number = entry & ~IS_LOOKUP;

	if (!(entry & IS_LOOKUP)) {
		*array_add(&lines->frames) = entry;
		return;
	}

	const struct line_lookup *lookup = &lines->lookups.all.items[number];

	if (lookup->frames == LOOKUP_UNANSWERED || lines->frames.count >= MAX_DEPTH) {
		*array_add(&lines->frames) = lookup->frame;
		return;
	}

	const struct intern *lists = &lines->lookups.frame_lists;

	array_append(&lines->frames, intern_data(lists, lookup->frames),
		     intern_size(lists, lookup->frames) / sizeof(uint32_t));
}

/* For a sample that must leave early. The answers that are missing may all be for others. */
static void note_loss(struct native_lines *lines, const struct waiting_sample *waiting)
{
	bool lacks_download = false;

	for (size_t i = 0; i < waiting->sample.depth; i++) {
		if (!(waiting->entries[i] & IS_LOOKUP))
			continue;

		const struct line_lookup *lookup =
			&lines->lookups.all.items[waiting->entries[i] & ~IS_LOOKUP];

		if (lookup->module)
			lacks_download = true;
		else if (lookup->frames == LOOKUP_UNANSWERED)
			log_once(&lines->warned_late,
				 "DWARF is slow to read, so some samples have their native "
				 "functions without lines; with windows, lengthen --interval");
	}
	if (lacks_download)
		lines->outran_downloads += waiting->sample.weight;
}

/* Passes on the samples that have their answers, and others until only `kept_bytes` are left. */
static void pass_on(struct native_lines *lines, size_t kept_bytes)
{
	size_t done = 0;

	for (; done < lines->waiting.count; done++) {
		struct waiting_sample *waiting = lines->waiting.items[done];
		struct resolved_sample sample = waiting->sample;
		bool is_ready = waiting->answers_needed <= lines->lookups.answered;

		if (!is_ready && lines->waiting_bytes <= kept_bytes)
			break;
		if (!is_ready)
			note_loss(lines, waiting);
		lines->frames.count = 0;
		for (size_t i = 0; i < sample.depth; i++)
			expand(lines, waiting->entries[i]);
		lines->waiting_bytes -= waiting_size(sample.depth);
		free(waiting);
		sample.frames = lines->frames.items;
		sample.depth = lines->frames.count;
		lines->next->add(lines->next, &sample);
	}
	if (done)
		array_remove(&lines->waiting, 0, done);
}

static void add(struct sample_sink *sink, const struct resolved_sample *sample)
{
	struct native_lines *lines = CONTAINER_OF(sink, struct native_lines, sink);
	struct waiting_sample *waiting = alloc_bytes(waiting_size(sample->depth));

	if (!lines->waiting.count)
		line_lookups_trim(&lines->lookups);
	waiting->sample = *sample;
	waiting->sample.function_count = 0;
	for (size_t i = 0; i < sample->depth; i++)
		waiting->entries[i] = sample->frames[i];
	for (size_t i = 0; i < sample->function_count; i++) {
		const struct active_function *function = &sample->functions[i];
		uint32_t lookup =
			function->vm || function->physical->where.is_in_jit_code
				? LOOKUP_NONE
				: line_lookups_ask(&lines->lookups, &function->physical->where,
						   function->call.frame);

		if (lookup != LOOKUP_NONE)
			waiting->entries[resolved_sample_frame_index(sample, i)] =
				IS_LOOKUP | lookup;
	}
	waiting->answers_needed = lines->lookups.all.count;
	*array_add(&lines->waiting) = waiting;
	lines->waiting_bytes += waiting_size(sample->depth);
	line_lookups_take_answers(&lines->lookups, 0);
	pass_on(lines, lines->waiting_bytes > MAX_WAITING_BYTES ? MAX_WAITING_BYTES / 2 : SIZE_MAX);
}

static void flush(struct sample_sink *sink, uint64_t patience)
{
	struct native_lines *lines = CONTAINER_OF(sink, struct native_lines, sink);

	line_lookups_take_answers(&lines->lookups, worker_now() + patience);
	pass_on(lines, 0);
}

static bool forget_names(struct sample_sink *sink)
{
	struct native_lines *lines = CONTAINER_OF(sink, struct native_lines, sink);

	return !lines->waiting.count && line_lookups_forget(&lines->lookups);
}

bool native_lines_init(struct native_lines *lines, struct sample_sink *next,
		       const struct line_lookups *lookups, struct error *error)
{
	*lines = (struct native_lines){ .sink = { add, flush, forget_names },
					.next = next,
					.lookups = *lookups };
	return !lookups->with_lines || line_finder_start(&lines->lookups.finder, error);
}

void native_lines_deinit(struct native_lines *lines)
{
	line_lookups_deinit(&lines->lookups);
	for (EACH_VALUE(waiting, &lines->waiting))
		free(waiting);
	array_free(&lines->waiting);
	array_free(&lines->frames);
}
