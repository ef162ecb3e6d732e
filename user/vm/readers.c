#include "vm/readers.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "vm/cpython/reader.h"
#include "vm/hotspot/reader.h"
#include "vm/php/reader.h"
#include "vm/v8/reader.h"

const struct vm_reader *const vm_readers[] = {
	&v8_reader, &cpython_reader, &hotspot_reader, &php_reader, NULL,
};

const struct vm_reader *const no_vm_readers[] = { NULL };

const struct runtime *vm_can_read(const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct error ignored;
	struct elf_file *file = real ? elf_file_open(file_open_regular(real, &ignored)) : NULL;
	const struct runtime *runtime = NULL;
	void *build;

	for (const struct vm_reader *const *reader = vm_readers; file && *reader; reader++) {
		if ((*reader)->examine(file, &build, &ignored) != VM_READABLE)
			continue;
		(*reader)->forget_build(build);
		runtime = (*reader)->runtime;
	}
	elf_file_close(file);
	return runtime;
}
