#include "arch/path.h"

#include "base/macros.h"

#define MAX_FRAME ((int64_t)(16 * MIB))

void path_init(struct path *path, uint64_t pc)
{
	*path = (struct path){ .at = pc };
	for (unsigned number = 0; number < ARRAY_SIZE(path->registers); number++)
		path->registers[number] = path_original(number);
}

static bool is_small(int64_t number)
{
	return number >= -MAX_FRAME && number <= MAX_FRAME;
}

struct path_value path_plus(struct path_value value, int64_t amount)
{
	if (!amount)
		return value;
	if (value.kind == PATH_UNKNOWN || value.kind == PATH_LOADED || !is_small(amount) ||
	    !is_small(value.offset + amount))
		return PATH_UNKNOWN_VALUE;
	value.offset += (int32_t)amount;
	return value;
}

struct path_value path_load(const struct path *path, struct path_value address)
{
	for (unsigned i = 0; i < path->store_count; i++)
		if (path_same(path->stores[i].slot, address))
			return path->stores[i].content;
	/* Below the starting stack pointer lies nothing that we know of. */
	if (address.kind != PATH_ORIGINAL || (address.base == REG_SP && address.offset < 0))
		return PATH_UNKNOWN_VALUE;
	address.kind = PATH_LOADED;
	return address;
}

void path_store(struct path *path, struct path_value address, struct path_value content)
{
	unsigned i = 0;

	while (i < path->store_count && !path_same(path->stores[i].slot, address))
		i++;
	if (i == PATH_STORES || address.kind != PATH_ORIGINAL)
		return;
	path->stores[i].slot = address;
	path->stores[i].content = content.kind == PATH_CONSTANT ? PATH_UNKNOWN_VALUE : content;
	path->store_count += i == path->store_count;
}

void path_set_constant(struct path *path, unsigned number, uint64_t constant)
{
	if (is_small((int64_t)constant)) {
		path->registers[number] =
			(struct path_value){ .kind = PATH_NUMBER, .offset = (int32_t)constant };
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(path->registers); i++)
		if (path->registers[i].kind == PATH_CONSTANT)
			path->registers[i] = PATH_UNKNOWN_VALUE;
	path->registers[number] = (struct path_value){ .kind = PATH_CONSTANT };
	path->constant = constant;
}

bool path_get_constant(const struct path *path, unsigned number, uint64_t *constant)
{
	struct path_value value = path->registers[number];

	if (value.kind != PATH_NUMBER && value.kind != PATH_CONSTANT)
		return false;
	*constant = (value.kind == PATH_CONSTANT ? path->constant : 0) + (uint64_t)value.offset;
	return true;
}

void path_pass_call(struct path *path)
{
	path->passed_call = true;
	for (unsigned number = 0; number < ARRAY_SIZE(path->registers); number++)
		if (number != REG_SP && !(REGISTERS_CALLEE_SAVED & REGISTER_BIT(number)))
			path->registers[number] = PATH_UNKNOWN_VALUE;
}

void path_describe_restored(const struct path *path, struct cfi_rule *rule)
{
	for (register_mask left = REGISTERS_CALLEE_SAVED; left; left &= left - 1) {
		unsigned number = register_mask_first(left);
		struct path_value value = path->registers[number];

		if (value.kind == PATH_LOADED)
			cfi_rule_set_relative(rule, number, CFI_AT_REGISTER, value.base,
					      value.offset);
		else if (!path_is_unchanged(path, number))
			cfi_rule_set(rule, number, CFI_UNDEFINED, 0);
	}
}

/*
 * Says in `column` where the entry's value of a register now is. A saved copy comes first, since
 * even what looks unchanged may have been changed by a round of a loop.
 */
static void describe_saved(const struct path *path, unsigned number, unsigned column,
			   struct cfi_rule *rule)
{
	struct path_value sp = path->registers[REG_SP];

	for (unsigned i = 0; i < path->store_count; i++) {
		struct path_value slot = path->stores[i].slot;
		bool is_popped = path_is_relative_to(sp, REG_SP) && slot.offset < sp.offset &&
				 path_is_unchanged(path, number);

		if (!path_same(path->stores[i].content, path_original(number)) ||
		    slot.base != REG_SP || is_popped)
			continue;
		cfi_rule_set(rule, column, CFI_AT_OFFSET, slot.offset - ARCH_CALL_PUSHES);
		return;
	}
	if (!path_is_unchanged(path, number))
		cfi_rule_set(rule, column, CFI_UNDEFINED, 0);
}

bool path_rule_at_end(const struct path *path, struct cfi_rule *rule)
{
	/* A function that keeps a frame pointer may push any amount. */
	bool has_record =
		path_same(path_load(path, path->registers[REG_FP]), path_original(REG_FP));
	uint8_t base = has_record ? REG_FP : REG_SP;

	if (!path_is_relative_to(path->registers[base], REG_SP) || path->registers[base].offset > 0)
		return false;
	cfi_rule_init_entry(rule);
	rule->cfa.base = base;
	rule->cfa.offset -= path->registers[base].offset;
	for (register_mask left = REGISTERS_CALLEE_SAVED; left; left &= left - 1)
		describe_saved(path, register_mask_first(left), register_mask_first(left), rule);
	if (rule->registers[REG_PC].kind == CFI_IS_REGISTER)
		describe_saved(path, rule->registers[REG_PC].base, REG_PC, rule);
	return !cfi_rule_is_root(rule);
}
