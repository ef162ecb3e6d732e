#include "unwind/frame_facts.h"

#include "cfi/jitdump_eh_frame.h"
#include "jit/details.h"

#define NUMBER_BITS 13
#define NUMBER_MASK ((1u << NUMBER_BITS) - 1)

/* `rule` may be NULL. */
static void keep(const struct cached_pc *pc, enum frame_fact fact, const struct cfi_rule *rule,
		 enum cfi_inference trust)
{
	uint32_t number = rule ? intern_add(&pc->cache->rules, rule, sizeof(*rule)) + 1 : 0;

	pc->entry->rules[fact] =
		number <= NUMBER_MASK ? (uint16_t)(trust << NUMBER_BITS | number) : 0;
}

static const struct cfi_rule *kept(const struct cached_pc *pc, enum frame_fact fact)
{
	uint32_t number = pc->entry->rules[fact] & NUMBER_MASK;

	return number ? intern_data(&pc->cache->rules, number - 1) : NULL;
}

static bool find_jit_rule(const struct jit_code *code, uint64_t address, struct cfi_rule *rule)
{
	struct jit_unwind_info info;

	if (!code || !jit_read_unwind_info(code, &info))
		return false;

	struct jitdump_eh_frame frames = {
		.data = info.data,
		.header_size = info.header_size,
		.anchor_address = info.anchor_address,
		.anchor_size = info.anchor_size,
	};

	/* The rules speak of where the code was before any move. */
	bool found = jitdump_eh_frame_find(&frames, info.load_address,
					   info.load_address + (address - code->address), rule);

	free(info.memory);
	return found;
}

/* The frame pointer is then the rule, and there is no need to read the log or the code. */
static bool has_called_from_frame(const struct cached_pc *pc, const struct jit_code *code)
{
	return pc->is_return && code && runtime_calls_from_frame(code->name);
}

const struct cfi_rule *cached_pc_jit_rule(const struct cached_pc *pc)
{
	if (!pc->is_in_jit_code)
		return NULL;
	if (cached_pc_must_learn(pc, FACT_JIT_RULE)) {
		const struct jit_code *code = cached_pc_location(pc).code;
		struct cfi_rule rule;
		bool is_found =
			!has_called_from_frame(pc, code) && find_jit_rule(code, pc->address, &rule);

		keep(pc, FACT_JIT_RULE, is_found ? &rule : NULL, 0);
	}
	return kept(pc, FACT_JIT_RULE);
}

const struct cfi_rule *cached_pc_file_rule(const struct cached_pc *pc)
{
	if (!pc->is_in_module)
		return NULL;
	if (cached_pc_must_learn(pc, FACT_FILE_RULE)) {
		struct code_location location = cached_pc_location(pc);
		struct cfi_rule rule;
		bool is_found = location.module &&
				module_find_rule(location.module, &location.process->proc,
						 location.module_address, &rule);

		keep(pc, FACT_FILE_RULE, is_found ? &rule : NULL, 0);
	}
	return kept(pc, FACT_FILE_RULE);
}

const struct cfi_rule *cached_pc_runtime_rule(const struct cached_pc *pc)
{
	const struct process *process = pc->cache->process;

	if ((pc->is_in_module && !pc->is_in_jit_code) ||
	    (!process->jit_rule && !process->family.parent))
		return NULL;
	if (cached_pc_must_learn(pc, FACT_RUNTIME_RULE)) {
		struct code_location location = cached_pc_location(pc);
		/* With no log, a runtime's code is known by being in shared memory, as PHP's is. */
		bool is_runtimes =
			location.code || (location.mapping && location.mapping->is_shared);

		keep(pc, FACT_RUNTIME_RULE, is_runtimes ? location.describer->jit_rule : NULL, 0);
	}
	return kept(pc, FACT_RUNTIME_RULE);
}

const struct cfi_rule *cached_pc_inferred_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust)
{
	if (cached_pc_must_learn(pc, FACT_INFERRED_RULE)) {
		struct code_location location = cached_pc_location(pc);
		struct cfi_rule rule;

		*trust = has_called_from_frame(pc, location.code)
				 ? CFI_INFERRED_NOTHING
				 : machine_code_infer(&location, pc->is_return, &rule);
		keep(pc, FACT_INFERRED_RULE, *trust == CFI_INFERRED_NOTHING ? NULL : &rule, *trust);
	}
	*trust = pc->entry->rules[FACT_INFERRED_RULE] >> NUMBER_BITS;
	return kept(pc, FACT_INFERRED_RULE);
}

const struct cfi_rule *cached_pc_searched_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust)
{
	if (cached_pc_must_learn(pc, FACT_SEARCHED_RULE)) {
		struct code_location location = cached_pc_location(pc);
		struct cfi_rule rule;

		*trust = machine_code_search(&location, pc->is_return, &pc->cache->pages, &rule);
		keep(pc, FACT_SEARCHED_RULE, *trust == CFI_INFERRED_NOTHING ? NULL : &rule, *trust);
	}
	*trust = pc->entry->rules[FACT_SEARCHED_RULE] >> NUMBER_BITS;
	return kept(pc, FACT_SEARCHED_RULE);
}

void cached_pc_keep_short_rule(const struct cached_pc *pc, struct short_rule rule)
{
	if (!pc->entry->short_rule && intern_count(&pc->cache->short_rules) < UINT16_MAX)
		pc->entry->short_rule =
			(uint16_t)(intern_add(&pc->cache->short_rules, &rule, sizeof(rule)) + 1);
}

enum cfi_record cached_pc_record(const struct cached_pc *pc)
{
	if (cached_pc_must_learn(pc, FACT_RECORD)) {
		struct code_location location = cached_pc_location(pc);

		pc->entry->record = machine_code_find_record(&location);
	}
	return pc->entry->record;
}

void cached_pc_learn_call(const struct cached_pc *pc)
{
	struct code_location location = cached_pc_location(pc);

	pc->entry->follows_call = machine_code_ends_call(&location, &pc->cache->pages);
}
