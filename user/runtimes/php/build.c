#include "runtimes/php/build.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "elf/symbols.h"

/* The smallest build is some 3 MB, and other files are not worth searching. */
#define SMALLEST_BUILD (2 * MIB)
#define LARGEST_DATA (16 * MIB)
#define MODULE_ENTRY_SIZE 168
#define EARLIEST_API 20000000
#define LATEST_API 21000000
#define FIRST_API_WITH_JIT 20200930

/* The start of a zend_module_entry. */
struct module_entry {
	uint32_t size;
	uint32_t api;
};

/* No symbol gives the version, but each extension that is built in states it. Returns 0 if none. */
static uint32_t find_module_api(const struct elf_file *file)
{
	struct elf_extent data = file->variables;
	size_t padding = -data.address % sizeof(struct module_entry);
	size_t size = MIN(data.size, LARGEST_DATA);
	AUTO_FREE struct module_entry *entries = alloc_bytes(size + 1);

	size = file_read_some(file->fd, data.offset + padding, entries, size);
	for (size_t i = 0; i < size / sizeof(*entries); i++)
		if (entries[i].size == MODULE_ENTRY_SIZE && entries[i].api > EARLIEST_API &&
		    entries[i].api < LATEST_API)
			return entries[i].api;
	return 0;
}

bool php_build_lacks_jit(const struct elf_file *file)
{
	uint32_t api = find_module_api(file);

	return api && api < FIRST_API_WITH_JIT;
}

struct exports {
	uint64_t executor_globals;
	bool is_thread_safe;
};

static void note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	struct exports *exports = context;

	if (!strcmp(name, "executor_globals"))
		exports->executor_globals = symbol->st_value;
	exports->is_thread_safe |= !strcmp(name, "executor_globals_id");
}

static bool choose_layout(struct php_build *build, const struct elf_file *file, struct error *error)
{
	uint32_t api = find_module_api(file);

	for (size_t i = 0; (build->layout = php_layout_of_version(i)); i++)
		if (build->layout->module_api == api)
			return true;
	if (api && api < php_layout_of_version(0)->module_api)
		return error_fail(error, "its PHP is older than %s",
				  php_layout_of_version(0)->version);
	return error_fail(error, "its PHP has module API %u, which this jitprof does not know",
			  api);
}

enum vm_presence php_build_load(struct php_build *build, const struct elf_file *file,
				struct error *error)
{
	struct exports exports = { 0 };
	GElf_Sym interpreter;

	if (file->is_64_bit && (size_t)file->status.st_size >= SMALLEST_BUILD)
		elf_visit_exports(file, note_export, &exports);
	if ((!exports.executor_globals && !exports.is_thread_safe) ||
	    !elf_find_symbol(file, "execute_ex", &interpreter))
		return VM_ABSENT;
	if (exports.is_thread_safe) {
		error_set(error, "its PHP is a thread-safe (ZTS) build, and only others are read");
		return VM_UNREADABLE;
	}
	build->executor_globals = exports.executor_globals;
	build->interpreter = interpreter.st_value;
	build->interpreter_size = interpreter.st_size;
	return choose_layout(build, file, error) ? VM_READABLE : VM_UNREADABLE;
}
