#include "unwind/machine_code.h"

#include "jit/details.h"

static bool may_be_in_memory(const struct code_location *location)
{
	if (!location->is_jit)
		return location->mapping;

	struct jit_match newest =
		jit_index_find(&location->describer->jit.index, location->address, UINT64_MAX);

	return location->code && newest.code == location->code && !newest.reused;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* A worker that has exited has left its shared memory with its parent, as in PHP-FPM. */
static struct process *holder_of(const struct code_location *location)
{
	const struct mapping *own = location->mapping;
	struct process *parent = location->process->family.parent;

	if (!parent || !own || !own->is_shared || !own->inode)
		return NULL;

	const struct mapping *parents =
		mapping_of(timeline_find_past(&parent->space, location->address, location->time));

	return parents && parents->is_shared && parents->inode == own->inode &&
			       parents->origin == own->origin
		       ? parent
		       : NULL;
}

/* In these, `address` is near `location`, and within the same JIT function if that is one. */

size_t machine_code_read_unlogged(const struct code_location *location, uint64_t address,
				  uint8_t *out, size_t size)
{
	if (location->module)
		return module_read(location->module,
				   location->module_address + (address - location->address), out,
				   size);
	if (!may_be_in_memory(location))
		return 0;

	size_t got = proc_read_memory(&location->process->proc, address, out, size);
	struct process *holder = got ? NULL : holder_of(location);

	return holder ? proc_read_memory(&holder->proc, address, out, size) : got;
}

static size_t read_near(const struct code_location *location, uint64_t address, uint8_t *out,
			size_t size)
{
	const struct jit_code *code = location->code;

	if (code && jit_read_code(code, address - code->address, out, size) && !is_zero(out, size))
		return size;
	return machine_code_read_unlogged(location, address, out, size);
}

enum code_origin machine_code_copy(const struct code_location *location, uint8_t *out)
{
	const struct jit_code *code = location->code;
	bool is_logged = jit_read_code(code, 0, out, code->size);

	if (is_logged && !is_zero(out, code->size))
		return CODE_FROM_DUMP;
	if (machine_code_read_unlogged(location, code->address, out, code->size) == code->size)
		return CODE_FROM_PROCESS;
	return is_logged ? CODE_BLANK : CODE_ABSENT;
}

struct function {
	uint64_t start;
	uint64_t end; /* 0 if the location is in no known function */
};

static struct function function_at(const struct code_location *location)
{
	const struct elf_symbol *symbol = NULL;

	if (location->code)
		return (struct function){ location->code->address,
					  location->code->address + location->code->size };
	if (location->module)
		symbol = module_find_function(location->module, &location->process->proc,
					      location->module_address);
	if (!symbol)
		return (struct function){ 0 };

	uint64_t start = location->address - (location->module_address - symbol->address);

	return (struct function){ start, start + symbol->size };
}

struct code_source {
	struct cfi_code code;
	const struct code_location *origin;
	struct code_pages *pages; /* optional */
};

static bool is_undescribed(const struct code_location *location)
{
	return location->mapping && !location->module && !location->is_jit;
}

static size_t read_code(struct cfi_code *code, uint64_t address, uint8_t *out, size_t size)
{
	const struct code_source *source = CONTAINER_OF(code, struct code_source, code);
	struct code_location location =
		code_location_find(source->origin->process, address, source->origin->time);
	struct function function = function_at(&location);

	if (source->pages && is_undescribed(&location))
		return code_pages_read(source->pages, machine_code_read_unlogged, &location,
				       address, out, size);
	return read_near(&location, address, out,
			 function.end ? MIN(size, function.end - address) : size);
}

static bool find_file_rule(struct cfi_code *code, uint64_t address, struct cfi_rule *rule)
{
	const struct code_location *origin = CONTAINER_OF(code, struct code_source, code)->origin;
	struct code_location location = code_location_find(origin->process, address, origin->time);

	return location.module && module_find_rule(location.module, &location.process->proc,
						   location.module_address, rule);
}

enum cfi_inference machine_code_infer(const struct code_location *location, bool is_return,
				      struct cfi_rule *rule)
{
	struct function function = function_at(location);
	struct cfi_surroundings surroundings = {
		.is_return = is_return,
		.is_in_file = true,
		.is_brief = true,
		.entry = function.start,
		.find_rule = find_file_rule,
	};
	bool is_native =
		location->module && !location->code && !location->process->has_own_convention;
	struct code_source source = { { read_code, is_native ? &surroundings : NULL }, location };
	uint64_t pc = location->address + is_return;

	if (pc == function.end && !is_native)
		return CFI_INFERRED_NOTHING;

	enum cfi_inference trust = cfi_infer(&source.code, pc, rule);

	if (trust > CFI_INFERRED_FROM_JUMP)
		return trust;
	/* The top of the stack is a fair guess only in a leaf that has never moved it. */
	if (is_return || !function.end ||
	    (pc != function.start && cfi_opens_frame(&source.code, function.start)))
		return CFI_INFERRED_NOTHING;
	if (trust < CFI_INFERRED_FROM_JUMP)
		cfi_rule_init_entry(rule);
	return CFI_INFERRED_FROM_JUMP;
}

enum cfi_inference machine_code_search(const struct code_location *location, bool is_return,
				       struct code_pages *pages, struct cfi_rule *rule)
{
	struct cfi_surroundings surroundings = {
		.is_return = is_return,
		/* What a JIT logs may be a part of a function, such as a trace. */
		.entry = location->code ? 0 : function_at(location).start,
		.is_in_file = location->module,
		.find_rule = find_file_rule,
	};
	struct code_source source = { { read_code, &surroundings }, location, pages };

	return cfi_infer(&source.code, location->address + is_return, rule);
}

enum cfi_record machine_code_find_record(const struct code_location *location)
{
	struct function function = function_at(location);
	struct code_source source = { { read_code }, location };

	return function.end ? cfi_find_record(&source.code, function.start) : CFI_RECORD_UNKNOWN;
}

enum answer machine_code_ends_call(const struct code_location *location, struct code_pages *pages)
{
	uint8_t bytes[CFI_CALL_BYTES];
	uint64_t end = location->address + 1;
	size_t size =
		location->code ? MIN(sizeof(bytes), end - location->code->address) : sizeof(bytes);

	if (read_near(location, end - size, bytes, size) != size &&
	    (!is_undescribed(location) ||
	     code_pages_read(pages, NULL, location, end - size, bytes, size) != size))
		return ANSWER_UNKNOWN;
	return cfi_follows_call(cursor_over(bytes, size)) ? ANSWER_YES : ANSWER_NO;
}
