#include "annotate/native_lines.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "elf/demangle.h"

#define MAX_WAITING_BYTES (16 * MIB)
#define MAX_LOOKUPS (256 * KIB)
/* Beyond this, a stack gets no more inlined calls: it must stay one that `report` will read. */
#define MAX_DEPTH (32 * KIB)
/* Marks the number of a lookup among those of frames. */
#define IS_LOOKUP (1U << 31)
#define NO_LOOKUP UINT32_MAX
#define UNANSWERED UINT32_MAX

struct line_lookup {
	uint32_t frame;	 /* without a line */
	uint32_t frames; /* their list, the outermost first; or UNANSWERED */
};

struct waiting_sample {
	struct resolved_sample sample;
	size_t answers_needed;
	uint32_t entries[]; /* frames and lookups, from the root */
};

static size_t waiting_size(size_t depth)
{
	return sizeof(struct waiting_sample) + depth * sizeof(uint32_t);
}

static void apply_answer(struct native_lines *lines, size_t number, const struct elf_line *found,
			 size_t count)
{
	struct line_lookup *lookup = &lines->lookups.items[number];
	struct profile *names = &lines->names.entries;
	uint32_t frames[ELF_INLINES_MAX];

	for (size_t i = 0; i < count; i++) {
		const struct elf_line *line = &found[count - 1 - i];
		AUTO_FREE char *inlined = line->inlined ? demangle(line->inlined) : NULL;
		struct frame_source frame = profile_frame_source(names, lookup->frame);

		if (inlined) {
			frame.function = inlined;
			frame.is_unnamed = false;
		}
		frame.file = line->file;
		frame.number = line->file ? line->number : 0;
		frames[i] = profile_add_frame(names, &frame);
	}
	lookup->frames = intern_add(&lines->frame_lists, frames, count * sizeof(*frames));
	while (lines->answered < lines->lookups.count &&
	       lines->lookups.items[lines->answered].frames != UNANSWERED)
		lines->answered++;
}

/* Waits until `deadline`, on the workers' clock, for the answers that are still to come. */
static void take_answers(struct native_lines *lines, uint64_t deadline)
{
	while (lines->answered < lines->lookups.count) {
		struct line_answer *answer = line_finder_take(&lines->finder, deadline);

		if (!answer)
			return;
		apply_answer(lines, answer->question, answer->lines, answer->count);
		line_answer_destroy(answer);
	}
}

static void expand(struct native_lines *lines, uint32_t entry)
{
	size_t number = entry & ~IS_LOOKUP;

	if (!(entry & IS_LOOKUP)) {
		*array_add(&lines->frames) = entry;
		return;
	}

	const struct line_lookup *lookup = &lines->lookups.items[number];

	if (lookup->frames == UNANSWERED || lines->frames.count >= MAX_DEPTH) {
		*array_add(&lines->frames) = lookup->frame;
		return;
	}

	const uint32_t *frames = intern_data(&lines->frame_lists, lookup->frames);

	for (size_t i = 0; i < intern_size(&lines->frame_lists, lookup->frames) / sizeof(*frames);
	     i++)
		*array_add(&lines->frames) = frames[i];
}

/* Passes on the samples that have their lines, and others until only `kept_bytes` are left. */
static void pass_on(struct native_lines *lines, size_t kept_bytes)
{
	size_t done = 0;

	for (; done < lines->waiting.count; done++) {
		struct waiting_sample *waiting = lines->waiting.items[done];
		struct resolved_sample sample = waiting->sample;
		bool is_ready = waiting->answers_needed <= lines->answered;

		if (!is_ready && lines->waiting_bytes <= kept_bytes)
			break;
		if (!is_ready)
			log_once(&lines->warned_late,
				 "DWARF is slow to read, so some samples have their native "
				 "functions without lines; with windows, lengthen --interval");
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

static void forget_lookups(struct native_lines *lines)
{
	intern_deinit(&lines->frame_lists);
	lines->lookups.count = lines->answered = lines->by_pc.count = 0;
}

static void trim(struct native_lines *lines, uint64_t now)
{
	if (lines->waiting.count || lines->answered < lines->lookups.count)
		return;
	if (name_table_trim(&lines->names, now)) {
		name_copier_deinit(&lines->copier);
		forget_lookups(lines);
	} else if (lines->lookups.count >= MAX_LOOKUPS / 2) {
		forget_lookups(lines);
	}
}

/* Returns whether the lookup has been answered, or will be. Go's table is quick to read. */
static bool ask(struct native_lines *lines, size_t number, const struct code_location *location)
{
	struct elf_line found[ELF_INLINES_MAX];
	size_t count = module_find_go_lines(location->module, location->module_address, found);

	if (count)
		apply_answer(lines, number, found, count);
	else if (module_open_lines(location->module, &location->process->proc))
		line_finder_ask(&lines->finder, location->module, location->module_address, number);
	else
		return false;
	return true;
}

/* Returns the entry that stands for the native `frame` at `pc`: a lookup, or else that frame. */
static uint32_t look_up(struct native_lines *lines, const struct cached_pc *pc, uint32_t frame)
{
	if (lines->pc_generation != pc->cache->generation)
		lines->by_pc.count = 0;
	lines->pc_generation = pc->cache->generation;

	uint32_t *known = array_at(&lines->by_pc, pc->id);

	if (!*known && lines->lookups.count < MAX_LOOKUPS) {
		struct code_location location = cached_pc_location(pc);

		*array_add(&lines->lookups) = (struct line_lookup){ frame, UNANSWERED };
		*known = (uint32_t)lines->lookups.count;
		if (!location.module || !ask(lines, *known - 1, &location)) {
			lines->lookups.count--;
			*known = NO_LOOKUP;
		}
	}
	return *known && *known != NO_LOOKUP ? IS_LOOKUP | (*known - 1) : frame;
}

static void add(struct sample_sink *sink, const struct resolved_sample *sample)
{
	struct native_lines *lines = CONTAINER_OF(sink, struct native_lines, sink);
	struct waiting_sample *waiting = alloc_bytes(waiting_size(sample->depth));
	const struct profile *names = &lines->names.entries;

	trim(lines, sample->time);

	struct profile_copier *copier =
		name_copier_get(&lines->copier, &lines->names.entries, sample->names);

	waiting->sample = *sample;
	waiting->sample.names = &lines->names;
	waiting->sample.labels = profile_copy_labels(copier, sample->labels);
	waiting->sample.function_count = 0;
	for (size_t i = 0; i < sample->depth; i++)
		waiting->entries[i] = profile_copy_frame(copier, sample->frames[i]);
	for (size_t i = 0; i < sample->function_count; i++) {
		uint32_t *entry = &waiting->entries[resolved_sample_frame_index(sample, i)];

		if (profile_frame(names, *entry)->kind == FRAME_NATIVE &&
		    !sample->functions[i].is_from_vm)
			*entry = look_up(lines, &sample->functions[i].physical->where, *entry);
	}
	waiting->answers_needed = lines->lookups.count;
	*array_add(&lines->waiting) = waiting;
	lines->waiting_bytes += waiting_size(sample->depth);
	take_answers(lines, 0);
	pass_on(lines, lines->waiting_bytes > MAX_WAITING_BYTES ? MAX_WAITING_BYTES / 2 : SIZE_MAX);
}

static void flush(struct sample_sink *sink, uint64_t patience)
{
	struct native_lines *lines = CONTAINER_OF(sink, struct native_lines, sink);

	take_answers(lines, worker_now() + patience);
	pass_on(lines, 0);
}

bool native_lines_init(struct native_lines *lines, struct sample_sink *next, struct error *error)
{
	*lines = (struct native_lines){ .sink = { .add = add, .flush = flush }, .next = next };
	name_table_init(&lines->names);
	return line_finder_start(&lines->finder, error);
}

void native_lines_deinit(struct native_lines *lines)
{
	line_finder_deinit(&lines->finder);
	for (size_t i = 0; i < lines->waiting.count; i++)
		free(lines->waiting.items[i]);
	array_free(&lines->waiting);
	array_free(&lines->frames);
	array_free(&lines->by_pc);
	array_free(&lines->lookups);
	intern_deinit(&lines->frame_lists);
	name_copier_deinit(&lines->copier);
	name_table_deinit(&lines->names);
}
