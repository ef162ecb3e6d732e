#include "annotate/line_lookups.h"

#include "base/cleanup.h"
#include "elf/demangle.h"

#define MAX_LOOKUPS (256 * KIB)

static void apply_answer(struct line_lookups *lookups, size_t number, const struct elf_line *found,
			 size_t count)
{
	struct line_lookup *lookup = &lookups->all.items[number];
	struct profile *names = lookups->profile;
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
	lookup->frames = intern_add(&lookups->frame_lists, frames, count * sizeof(*frames));
	while (lookups->answered < lookups->all.count &&
	       lookups->all.items[lookups->answered].frames != LOOKUP_UNANSWERED)
		lookups->answered++;
}

static uint32_t add_name(struct line_lookups *lookups, uint32_t unnamed, struct module *module,
			 uint64_t address)
{
	struct frame_source frame = profile_frame_source(lookups->profile, unnamed);
	AUTO_FREE char *name = module_function_name(module, NULL, address);

	if (!name)
		return unnamed;
	frame.function = name;
	frame.is_unnamed = false;
	return profile_add_frame(lookups->profile, &frame);
}

/* Answers from what the module has by now, or has the finder do so. Go's table is quick to read. */
static void answer(struct line_lookups *lookups, size_t number, struct module *module,
		   uint64_t address)
{
	struct line_lookup *lookup = &lookups->all.items[number];
	struct elf_line found[ELF_INLINES_MAX] = { 0 };
	size_t count = lookups->with_lines ? module_find_go_lines(module, address, found) : 1;

	if (profile_frame(lookups->profile, lookup->frame)->is_unnamed)
		lookup->frame = add_name(lookups, lookup->frame, module, address);
	if (!count && module_open_lines(module, NULL)) {
		line_finder_ask(&lookups->finder, module, address, number);
		lookups->questions++;
	} else {
		apply_answer(lookups, number, found, MAX(count, 1));
	}
}

static void take_downloads(struct line_lookups *lookups)
{
	if (lookups->downloads_seen == lookups->downloader->settled)
		return;
	lookups->downloads_seen = lookups->downloader->settled;
	for (size_t i = lookups->answered; i < lookups->all.count; i++) {
		struct line_lookup *lookup = &lookups->all.items[i];

		if (!lookup->module || lookup->module->download.is_pending)
			continue;
		answer(lookups, i, lookup->module, lookup->address);
		module_release(lookup->module);
		lookup->module = NULL;
	}
}

void line_lookups_take_answers(struct line_lookups *lookups, uint64_t deadline)
{
	take_downloads(lookups);
	for (struct line_answer *found;
	     lookups->questions && (found = line_finder_take(&lookups->finder, deadline));
	     lookups->questions--) {
		apply_answer(lookups, found->question, found->lines, found->count);
		line_answer_destroy(found);
	}
}

static bool has_lines(const struct code_location *location)
{
	struct elf_line found[ELF_INLINES_MAX];

	return module_find_go_lines(location->module, location->module_address, found) ||
	       module_open_lines(location->module, &location->process->proc);
}

static uint32_t add_lookup(struct line_lookups *lookups, const struct code_location *location,
			   uint32_t frame)
{
	struct module *module = location->module;

	if (!module)
		return LOOKUP_NONE;

	bool lacks_name =
		profile_frame(lookups->profile, frame)->is_unnamed && !module_has_symtab(module);
	bool lacks_lines = lookups->with_lines && !has_lines(location);
	bool must_wait = (lacks_name || lacks_lines) && downloader_ask(lookups->downloader, module);

	if (!must_wait && !(lacks_name && module->download.file) &&
	    (!lookups->with_lines || lacks_lines))
		return LOOKUP_NONE;
	*array_add(&lookups->all) = (struct line_lookup){
		.frame = frame,
		.frames = LOOKUP_UNANSWERED,
		.module = must_wait ? module_acquire(module) : NULL,
		.address = location->module_address,
	};
	if (!must_wait)
		answer(lookups, lookups->all.count - 1, module, location->module_address);
	return (uint32_t)lookups->all.count - 1;
}

uint32_t line_lookups_ask(struct line_lookups *lookups, const struct cached_pc *pc, uint32_t frame)
{
	/* An entry is used again for other code at its address. */
	uint64_t key = (uint64_t)(pc->entry - pc->cache->entries) << 32 | pc->entry->identity;

	if (lookups->cache_generation != pc->cache->generation)
		idmap_deinit(&lookups->by_entry);
	lookups->cache_generation = pc->cache->generation;

	uintptr_t known = (uintptr_t)idmap_get(&lookups->by_entry, key);

	if (!known && lookups->all.count < MAX_LOOKUPS) {
		struct code_location location = cached_pc_location(pc);

		known = (uint32_t)(add_lookup(lookups, &location, frame) + 2);
		idmap_set(&lookups->by_entry, key, (void *)known);
	}
	return known ? (uint32_t)known - 2 : LOOKUP_NONE;
}

bool line_lookups_forget(struct line_lookups *lookups)
{
	if (lookups->questions)
		return false;
	for (size_t i = lookups->answered; i < lookups->all.count; i++)
		module_release(lookups->all.items[i].module);
	intern_deinit(&lookups->frame_lists);
	idmap_deinit(&lookups->by_entry);
	array_free(&lookups->all);
	lookups->answered = 0;
	return true;
}

void line_lookups_trim(struct line_lookups *lookups)
{
	if (lookups->all.count >= MAX_LOOKUPS / 2)
		line_lookups_forget(lookups);
}

void line_lookups_deinit(struct line_lookups *lookups)
{
	line_finder_deinit(&lookups->finder);
	lookups->questions = 0;
	line_lookups_forget(lookups);
}
