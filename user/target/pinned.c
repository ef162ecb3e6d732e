#include "target/pinned.h"

#include <limits.h>

#include "base/text.h"

static bool is_needed(const struct intern *needed, const char *name)
{
	return name && intern_find(needed, name, strlen(name)) != INTERN_NONE;
}

static bool is_pinned(struct module *module, const char *program, const struct intern *needed)
{
	const char *name = text_basename(module->path);

	elf_needed_load(&module->needed, module->file);
	return !strcmp(name, program) || runtime_detect_file(module->path) ||
	       is_needed(needed, name) || is_needed(needed, module->needed.own_name);
}

void pinned_find(struct idmap *pinned, const struct process *process)
{
	struct intern needed = { 0 }; /* by the modules that are pinned so far */
	char program[NAME_MAX + 1] = "";

	proc_program_name(&process->proc, program, sizeof(program));
	for (size_t before = SIZE_MAX; pinned->count != before;) {
		before = pinned->count;
		for (EACH_RANGE(walk, &process->space, 0, UINT64_MAX, UINT64_MAX)) {
			struct module *module = module_of(walk.range);

			if (!module || idmap_get(pinned, module->serial) ||
			    !is_pinned(module, program, &needed))
				continue;
			idmap_set(pinned, module->serial, module);
			for (uint32_t i = 0; i < intern_count(&module->needed.names); i++)
				intern_add_string(&needed, intern_data(&module->needed.names, i));
		}
	}
	intern_deinit(&needed);
}
