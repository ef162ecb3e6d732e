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
	uint32_t frame;	       /* without a line */
	uint32_t frames;       /* their list, the outermost first; or UNANSWERED */
	struct module *module; /* while it waits for that one's download; or NULL */
	uint64_t address;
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

static uint32_t add_name(struct native_lines *lines, uint32_t unnamed, struct module *module,
			 uint64_t address)
{
	struct frame_source frame = profile_frame_source(&lines->names.entries, unnamed);
	AUTO_FREE char *name = module_function_name(module, NULL, address);

	if (!name)
		return unnamed;
	frame.function = name;
	frame.is_unnamed = false;
	return profile_add_frame(&lines->names.entries, &frame);
}

/* Answers from what the module has by now, or has the finder do so. Go's table is quick to read. */
static void answer(struct native_lines *lines, size_t number, struct module *module,
		   uint64_t address)
{
	struct line_lookup *lookup = &lines->lookups.items[number];
	struct elf_line found[ELF_INLINES_MAX] = { 0 };
	size_t count = lines->with_lines ? module_find_go_lines(module, address, found) : 1;

	if (profile_frame(&lines->names.entries, lookup->frame)->is_unnamed)
		lookup->frame = add_name(lines, lookup->frame, module, address);
	if (!count && module_open_lines(module, NULL)) {
		line_finder_ask(&lines->finder, module, address, number);
		lines->questions++;
	} else {
		apply_answer(lines, number, found, MAX(count, 1));
	}
}

static void take_downloads(struct native_lines *lines)
{
	if (lines->downloads_seen == lines->downloader->settled)
		return;
	lines->downloads_seen = lines->downloader->settled;
	for (size_t i = lines->answered; i < lines->lookups.count; i++) {
		struct line_lookup *lookup = &lines->lookups.items[i];

		if (!lookup->module || lookup->module->download.is_pending)
			continue;
		answer(lines, i, lookup->module, lookup->address);
		module_release(lookup->module);
		lookup->module = NULL;
	}
}

/* Waits until `deadline`, on the workers' clock, for the finder. It never waits for a download. */
static void take_answers(struct native_lines *lines, uint64_t deadline)
{
	take_downloads(lines);
	for (struct line_answer *found;
	     lines->questions && (found = line_finder_take(&lines->finder, deadline));
	     lines->questions--) {
		apply_answer(lines, found->question, found->lines, found->count);
		line_answer_destroy(found);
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

/* For a sample that must leave early. The answers that are missing may all be for others. */
static void note_loss(struct native_lines *lines, const struct waiting_sample *waiting)
{
	bool lacks_download = false;

	for (size_t i = 0; i < waiting->sample.depth; i++) {
		if (!(waiting->entries[i] & IS_LOOKUP))
			continue;

		const struct line_lookup *lookup =
			&lines->lookups.items[waiting->entries[i] & ~IS_LOOKUP];

		if (lookup->module)
			lacks_download = true;
		else if (lookup->frames == UNANSWERED)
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
		bool is_ready = waiting->answers_needed <= lines->answered;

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

static void forget_lookups(struct native_lines *lines)
{
	for (size_t i = lines->answered; i < lines->lookups.count; i++)
		module_release(lines->lookups.items[i].module);
	intern_deinit(&lines->frame_lists);
	lines->lookups.count = lines->answered = lines->by_pc.count = 0;
}

static void trim(struct native_lines *lines, uint64_t now)
{
	if (lines->waiting.count || lines->questions)
		return;
	if (name_table_trim(&lines->names, now)) {
		name_copier_deinit(&lines->copier);
		forget_lookups(lines);
	} else if (lines->lookups.count >= MAX_LOOKUPS / 2) {
		forget_lookups(lines);
	}
}

static bool has_lines(const struct code_location *location)
{
	struct elf_line found[ELF_INLINES_MAX];

	return module_find_go_lines(location->module, location->module_address, found) ||
	       module_open_lines(location->module, &location->process->proc);
}

/* Returns the new lookup's number plus one, or NO_LOOKUP if there is nothing more to learn. */
static uint32_t add_lookup(struct native_lines *lines, const struct code_location *location,
			   uint32_t frame)
{
	struct module *module = location->module;

	if (!module)
		return NO_LOOKUP;

	bool lacks_name = profile_frame(&lines->names.entries, frame)->is_unnamed &&
			  !module_has_symtab(module);
	bool lacks_lines = lines->with_lines && !has_lines(location);
	bool must_wait = (lacks_name || lacks_lines) && downloader_ask(lines->downloader, module);

	if (!must_wait && !(lacks_name && module->download.file) &&
	    (!lines->with_lines || lacks_lines))
		return NO_LOOKUP;
	*array_add(&lines->lookups) = (struct line_lookup){
		.frame = frame,
		.frames = UNANSWERED,
		.module = must_wait ? module_acquire(module) : NULL,
		.address = location->module_address,
	};
	if (!must_wait)
		answer(lines, lines->lookups.count - 1, module, location->module_address);
	return (uint32_t)lines->lookups.count;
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

		*known = add_lookup(lines, &location, frame);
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

bool native_lines_init(struct native_lines *lines, struct sample_sink *next, bool with_lines,
		       struct downloader *downloader, struct error *error)
{
	*lines = (struct native_lines){
		.sink = { .add = add, .flush = flush },
		.next = next,
		.with_lines = with_lines,
		.downloader = downloader,
	};
	name_table_init(&lines->names);
	return !with_lines || line_finder_start(&lines->finder, error);
}

void native_lines_deinit(struct native_lines *lines)
{
	line_finder_deinit(&lines->finder);
	for (size_t i = 0; i < lines->waiting.count; i++)
		free(lines->waiting.items[i]);
	array_free(&lines->waiting);
	array_free(&lines->frames);
	forget_lookups(lines);
	array_free(&lines->by_pc);
	array_free(&lines->lookups);
	name_copier_deinit(&lines->copier);
	name_table_deinit(&lines->names);
}
