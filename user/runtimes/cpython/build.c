#include "runtimes/cpython/build.h"

#include "arch/instruction.h"
#include "base/cleanup.h"

#define LARGEST_INTERPRETER MIB

/*
 * A stripped file has no symbol for the cold part. But the rest jumps to it, and unlike a function
 * that is called, it already has a frame there.
 */
static struct cpython_part find_cold_part(const struct cpython_symbols *symbols,
					  struct module *module)
{
	const struct cfi_fde *fde = &module->eh_frame.fde;
	size_t size = MIN(symbols->interpreter_size, LARGEST_INTERPRETER);
	AUTO_FREE uint8_t *code = alloc_bytes(size + 1);
	struct cursor bytes =
		cursor_over(code, module_read(module, symbols->interpreter, code, size));
	struct code_reference jump = { 0 };
	struct cfi_rule rule, at_entry;

	cfi_rule_init_entry(&at_entry);
	while (arch_next_reference(bytes, symbols->interpreter, &jump)) {
		/* The linker's stubs have a rule that is an expression. */
		if (jump.target - symbols->interpreter < size ||
		    !cfi_table_find(&module->eh_frame, jump.target, &rule) ||
		    rule.cfa.kind != CFI_IS_REGISTER || rule.specified == at_entry.specified)
			continue;
		return (struct cpython_part){ fde->start, fde->end - fde->start };
	}
	return (struct cpython_part){ 0 };
}

bool cpython_build_is_interpreter(struct cpython_build *build, struct module *module,
				  uint64_t address)
{
	const struct cpython_symbols *symbols = &build->symbols;

	if (address - symbols->interpreter < symbols->interpreter_size)
		return true;
	if (!build->sought_cold_part)
		build->cold_part = find_cold_part(symbols, module);
	build->sought_cold_part = true;
	return address - build->cold_part.start < build->cold_part.size;
}
