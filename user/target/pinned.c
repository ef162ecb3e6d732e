#include "target/pinned.h"

#include <limits.h>

#include "base/text.h"

struct search {
	struct idmap *pinned;
	char program[NAME_MAX + 1];
	struct intern needed; /* by the modules that are pinned so far */
};

static bool is_needed(const struct search *search, const char *name)
{
	return name && intern_find(&search->needed, name, strlen(name)) != INTERN_NONE;
}

static void consider(struct search *search, struct module *module)
{
	if (!module || idmap_get(search->pinned, module->serial))
		return;

	const char *name = text_basename(module->path);
	const struct intern *names = &module->needed.names;

	elf_needed_load(&module->needed, module->file);
	if (strcmp(name, search->program) != 0 && !runtime_detect_file(module->path) &&
	    !is_needed(search, name) && !is_needed(search, module->needed.own_name))
		return;
	idmap_set(search->pinned, module->serial, module);
	for (uint32_t i = 0; i < intern_count(names); i++)
		intern_add_string(&search->needed, intern_data(names, i));
}

void pinned_find(struct idmap *pinned, const struct process *process)
{
	struct search search = { .pinned = pinned };
	size_t before;

	proc_program_name(&process->proc, search.program, sizeof(search.program));
	do {
		before = pinned->count;
		for (EACH_RANGE(walk, &process->space, 0, UINT64_MAX, UINT64_MAX))
			consider(&search, module_of(walk.range));
	} while (pinned->count != before);
	intern_deinit(&search.needed);
}
