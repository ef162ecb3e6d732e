#include "runtimes/cpython/greenlet.h"

#include "arch/instruction.h"
#include "base/text.h"

#define FILE_KEY 1
#define ROOT "_ZN8greenlet12UserGreenlet15inner_bootstrapE"
#define ROOT_IN_GREENLET_3 ROOT "P9_greenletP7_object"
#define ROOT_IN_GREENLET_2                                                                 \
	ROOT "RNS_4refs14_OwnedGreenletI9_greenletXadL_ZNS1_15GreenletCheckerEPvEEEERNS1_" \
	     "14OwnedReferenceI7_objectXadL_ZNS1_11NoOpCheckerES4_EEEE"
#define SWITCH "_ZN8greenlet8Greenlet13g_switchstackEv"
#define LARGEST_SWITCH (8 * KIB)
#define MOST_SWITCHING_PARTS 32

/* The greenlet library. Both are empty in greenlet 1, or if it has no symbols at all. */
struct greenlet_file {
	struct code_extent root;
	struct code_extent switching[MOST_SWITCHING_PARTS];
};

static bool is_switching(const struct greenlet_file *file, uint64_t address)
{
	for (size_t i = 0; i < MOST_SWITCHING_PARTS; i++)
		if (code_extent_holds(file->switching[i], address))
			return true;
	return false;
}

/*
 * While slp_switch() copies a stack back, its own return address is wrong. It has no symbol in a
 * stripped file, so all that its one caller calls is counted as switching too.
 */
static void find_switching(struct greenlet_file *file, struct module *module,
			   const GElf_Sym *symbol)
{
	uint8_t code[LARGEST_SWITCH];
	size_t size =
		module_read(module, symbol->st_value, code, MIN(symbol->st_size, sizeof(code)));
	struct code_reference call = { 0 };
	size_t count = 0;

	file->switching[count++] = (struct code_extent){ symbol->st_value, symbol->st_size };
	while (count < MOST_SWITCHING_PARTS &&
	       arch_next_reference(cursor_over(code, size), symbol->st_value, &call))
		if (!is_switching(file, call.target) &&
		    (file->switching[count] = module_find_extent(module, call.target)).size)
			count++;
}

/* Returns NULL if it is some other file. */
static struct greenlet_file *examine_file(struct vm_cache *cache, struct module *module)
{
	struct greenlet_file file = { 0 };
	GElf_Sym root, switcher;

	if (!module ||
	    !text_starts_with_any(text_basename(module->path), LIST("_greenlet.", "greenlet.")))
		return NULL;
	if (elf_find_symbol(module->file, SWITCH, &switcher) &&
	    (elf_find_symbol(module->file, ROOT_IN_GREENLET_3, &root) ||
	     elf_find_symbol(module->file, ROOT_IN_GREENLET_2, &root))) {
		file.root = (struct code_extent){ root.st_value, root.st_size };
		find_switching(&file, module, &switcher);
	}
	return arena_copy(&cache->arena, &file, sizeof(file));
}

/* The frame's entry mostly has it, and is far quicker to ask. Returns 0 outside any file. */
static uint32_t find_module_serial(const struct cached_pc *where)
{
	if (!where->is_in_module)
		return 0;
	if (where->entry->owner & OWNER_IS_FILE)
		return where->entry->owner >> OWNER_SHIFT;

	const struct module *module = cached_pc_location(where).module;

	return module ? (uint32_t)module->serial : 0;
}

/* Returns NULL unless the address is in the greenlet library. */
static const struct greenlet_file *find_file(struct vm *vm, const struct cached_pc *where)
{
	struct vm_cache *cache = &vm->build->cache;
	uint32_t serial = find_module_serial(where);

	if (!serial || serial == vm->module->serial)
		return NULL;

	struct greenlet_file **known = vm_cache_find(cache, FILE_KEY, &serial, sizeof(serial));

	if (known)
		return *known;

	struct greenlet_file *file = examine_file(cache, cached_pc_location(where).module);

	vm_cache_add(cache, FILE_KEY, &serial, sizeof(serial), &file, sizeof(void *));
	return file;
}

static enum cpython_greenlet_frame classify(struct cpython_process *python, size_t place)
{
	const struct cached_pc *where = &python->vm.merge.stack->frames.items[place].where;
	const struct greenlet_file *file = find_file(&python->vm, where);

	if (!file)
		return CPYTHON_GREENLET_OTHER;

	uint64_t address = cached_pc_location(where).module_address;

	if (code_extent_holds(file->root, address))
		return CPYTHON_GREENLET_ROOT;
	if (file->root.size && !is_switching(file, address))
		return CPYTHON_GREENLET_OTHER;
	if (cpython_find_interpreter(python, 0) > place)
		return CPYTHON_GREENLET_SWITCH;
	/* With no symbols, the library is taken to call Python only to start a greenlet. */
	return file->root.size ? CPYTHON_GREENLET_OTHER : CPYTHON_GREENLET_ROOT;
}

enum cpython_greenlet_frame cpython_greenlet_end_stack(struct cpython_process *python)
{
	for (size_t i = 0; i < python->vm.merge.stack->frames.count; i++) {
		enum cpython_greenlet_frame kind = classify(python, i);

		if (kind != CPYTHON_GREENLET_OTHER) {
			vm_merge_end_stack(&python->vm.merge, i, kind == CPYTHON_GREENLET_ROOT);
			return kind;
		}
	}
	return CPYTHON_GREENLET_OTHER;
}

bool cpython_greenlet_is_task(const struct vm_function *root)
{
	if (!root)
		return true;

	const char *path = root->start.path;

	if (text_ends_with(path, "/gevent/threadpool.py"))
		return false;
	return !((text_ends_with(path, "/gevent/hub.py") || strstr(path, "/eventlet/hubs/")) &&
		 text_ends_with(root->name, "run"));
}
