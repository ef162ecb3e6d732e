#include "runtimes/cpython/build.h"

#include "arch/instruction.h"
#include "base/cleanup.h"

#define LARGEST_INTERPRETER MIB
#define FIRST_WITH_TAIL_CALLS 14
/* An interpreter that holds the code of its 230 opcodes has over 50 KB. */
#define SMALLEST_WITH_OPCODES (16 * KIB)

/*
 * A stripped file has no symbol for the cold part. But the rest jumps to it, and unlike a function
 * that is called, it already has a frame there.
 */
static struct code_extent find_cold_part(const struct cpython_symbols *symbols,
					 struct module *module)
{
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
		return module_find_extent(module, jump.target);
	}
	return (struct code_extent){ 0 };
}

static struct code_extent cold_part_of(struct cpython_build *build, struct module *module)
{
	if (!build->sought_cold_part)
		build->cold_part = find_cold_part(&build->symbols, module);
	build->sought_cold_part = true;
	return build->cold_part;
}

bool cpython_build_is_interpreter(struct cpython_build *build, struct module *module,
				  uint64_t address)
{
	return address - build->symbols.interpreter < build->symbols.interpreter_size ||
	       code_extent_holds(cold_part_of(build, module), address);
}

/* A stripped file shows it only by size. A compiler may put nearly all opcodes in the cold part. */
bool cpython_build_has_handlers(struct cpython_build *build, struct module *module)
{
	uint64_t size = build->symbols.interpreter_size;

	return build->layout.minor >= FIRST_WITH_TAIL_CALLS && size < SMALLEST_WITH_OPCODES &&
	       size + cold_part_of(build, module).size < SMALLEST_WITH_OPCODES;
}
