#include "runtimes/ruby/build.h"

#include "elf/symbols.h"

/* The smallest build is some 3 MB, and other files are not worth searching. */
#define SMALLEST_BUILD (2 * MIB)
#define ENGINE "ruby"

struct exports {
	uint64_t engine, api_version, patch_level, vm_pointer;
};

static void note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	struct exports *exports = context;

	if (!strcmp(name, "ruby_engine"))
		exports->engine = symbol->st_value;
	else if (!strcmp(name, "ruby_api_version"))
		exports->api_version = symbol->st_value;
	else if (!strcmp(name, "ruby_patchlevel"))
		exports->patch_level = symbol->st_value;
	else if (!strcmp(name, "ruby_current_vm_ptr"))
		exports->vm_pointer = symbol->st_value;
}

enum vm_presence ruby_build_load(struct ruby_build *build, const struct elf_file *file,
				 struct error *error)
{
	struct exports exports = { 0 };
	char engine[sizeof(ENGINE)];
	int version[2], patch_level;

	if (file->is_64_bit && (size_t)file->status.st_size >= SMALLEST_BUILD)
		elf_visit_exports(file, note_export, &exports);
	/* A program that only refers to these has room for them, but no bytes. */
	if (!exports.engine || !exports.api_version || !exports.patch_level ||
	    !elf_file_read(file, exports.engine, engine, sizeof(engine)) ||
	    memcmp(engine, ENGINE, sizeof(engine)) != 0 ||
	    !elf_file_read(file, exports.api_version, version, sizeof(version)) ||
	    !elf_file_read(file, exports.patch_level, &patch_level, sizeof(patch_level)))
		return VM_ABSENT;
	build->version = ruby_version_find(version[0], version[1]);
	build->vm_pointer = exports.vm_pointer;
	if (!build->version || patch_level < 0) {
		error_set(error,
			  "its Ruby is %s%d.%d, and only the releases of 3.1 to 4.0 are read",
			  patch_level < 0 ? "a preview of " : "", version[0], version[1]);
		return VM_UNREADABLE;
	}
	return VM_READABLE;
}
