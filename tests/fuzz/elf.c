/* An ELF file's headers and symbols, its MiniDebugInfo, and Go's table. The input is the file. */
#include "fuzz.h"
#include "target/module.h"

#define CODE 0x1000
#define CODE_SIZE 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct module_cache cache = { 0 };
	struct module *module = module_open(&cache, file_of(data, size), "/fuzz");

	for (uint64_t address = CODE; module && address < CODE + CODE_SIZE; address += 7) {
		const struct elf_symbol *symbol = module_find_function(module, NULL, address);
		AUTO_FREE char *name = module_function_name(module, NULL, address);
		struct elf_line lines[ELF_INLINES_MAX];
		size_t count = module_find_go_lines(module, address, lines);
		struct cfi_rule rule;

		CHECK(symbol ? address - symbol->address < symbol->size : !name);
		for (size_t i = 0; i < count; i++)
			CHECK((i + 1 < count) == (lines[i].inlined && *lines[i].inlined));
		module_find_rule(module, NULL, address, &rule);
	}
	if (module)
		elf_needed_load(&module->needed, module->file);
	module_release(module);
	module_cache_deinit(&cache);
	return 0;
}
