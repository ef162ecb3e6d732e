#include "symbolize/machine_code.h"

#include "jit/details.h"

static bool may_be_in_memory(const struct place *place)
{
	if (!place->is_jit)
		return place->mapping;

	struct jit_match newest =
		jit_index_find(&place->describer->jit.index, place->address, UINT64_MAX);

	return place->code && newest.code == place->code && !newest.reused;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* In these, `address` is near `place`, and within the same JIT function if that is one. */

static size_t read_unlogged(const struct place *place, uint64_t address, uint8_t *out, size_t size)
{
	if (place->module)
		return module_read(place->module,
				   place->module_address + (address - place->address), out, size);
	return may_be_in_memory(place) ? proc_read_memory(&place->process->proc, address, out, size)
				       : 0;
}

static size_t read_near(const struct place *place, uint64_t address, uint8_t *out, size_t size)
{
	const struct jit_code *code = place->code;

	if (code && jit_read_code(code, address - code->address, out, size) && !is_zero(out, size))
		return size;
	return read_unlogged(place, address, out, size);
}

enum code_origin machine_code_copy(const struct place *place, uint8_t *out)
{
	const struct jit_code *code = place->code;
	bool is_logged = jit_read_code(code, 0, out, code->size);

	if (is_logged && !is_zero(out, code->size))
		return CODE_FROM_DUMP;
	if (read_unlogged(place, code->address, out, code->size) == code->size)
		return CODE_FROM_PROCESS;
	return is_logged ? CODE_BLANK : CODE_ABSENT;
}

struct function {
	uint64_t start;
	uint64_t end; /* 0 if the place is in no known function */
};

static struct function function_at(const struct place *place)
{
	const struct elf_symbol *symbol = NULL;

	if (place->code)
		return (struct function){ place->code->address,
					  place->code->address + place->code->size };
	if (place->module)
		symbol = module_find_function(place->module, &place->process->proc,
					      place->module_address);
	if (!symbol)
		return (struct function){ 0 };

	uint64_t start = place->address - (place->module_address - symbol->address);

	return (struct function){ start, start + symbol->size };
}

struct code_source {
	struct cfi_code code;
	const struct place *origin;
};

static size_t read_code(struct cfi_code *code, uint64_t address, uint8_t *out, size_t size)
{
	const struct place *origin = CONTAINER_OF(code, struct code_source, code)->origin;
	struct place place = process_locate(origin->process, address, origin->time);
	struct function function = function_at(&place);

	return read_near(&place, address, out,
			 function.end ? MIN(size, function.end - address) : size);
}

enum cfi_inference machine_code_infer(const struct place *place, bool is_return,
				      struct cfi_rule *rule)
{
	struct code_source source = { { read_code }, place };
	struct function function = function_at(place);
	uint64_t pc = place->address + is_return;

	if (pc == function.end)
		return CFI_INFERRED_NOTHING;

	enum cfi_inference trust = cfi_infer(&source.code, pc, rule);

	if (trust > CFI_INFERRED_FROM_JUMP)
		return trust;
	/* The top of the stack is a fair guess only in a leaf that has never moved it. */
	if (is_return || !function.end ||
	    (pc != function.start && cfi_opens_frame(&source.code, function.start)))
		return CFI_INFERRED_NOTHING;
	if (trust == CFI_INFERRED_NOTHING)
		cfi_rule_init(rule, REG_SP, WORD_SIZE);
	return CFI_INFERRED_FROM_JUMP;
}

enum answer machine_code_ends_call(const struct place *place)
{
	uint8_t bytes[CFI_CALL_BYTES];
	uint64_t end = place->address + 1;
	size_t size = place->code ? MIN(sizeof(bytes), end - place->code->address) : sizeof(bytes);

	if (read_near(place, end - size, bytes, size) != size)
		return ANSWER_UNKNOWN;
	return cfi_follows_call(cursor_over(bytes, size)) ? ANSWER_YES : ANSWER_NO;
}
