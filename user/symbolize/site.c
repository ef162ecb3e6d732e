#include "symbolize/site.h"

#include "base/cleanup.h"
#include "cfi/bare.h"

#define MAX_SITES (128 * 1024)
#define MAX_RULE_BYTES (8 * MIB)
/* Code that nobody has described can change without notice, so it is remembered only briefly. */
#define UNDESCRIBED_LIFE (50 * MILLISECOND)
#define BYTES_BEFORE 512
#define BYTES_AFTER 1536
#define PROLOGUE_BYTES 64

enum fact {
	FACT_FRAME = 1 << 0,
	FACT_JIT_RULE = 1 << 1,
	FACT_FILE_RULE = 1 << 2,
	FACT_INFERRED_RULE = 1 << 3,
	FACT_FOLLOWS_CALL = 1 << 4,
};

struct site_facts {
	const struct cfi_rule *jit_rule;
	const struct cfi_rule *file_rule;
	const struct cfi_rule *inferred_rule;
	uint32_t frame;
	uint8_t known;
	uint8_t trust;
	uint8_t follows_call;
};

struct site_key {
	uint64_t owner;
	uint64_t source;
	uint64_t version;
	uint64_t address; /* doubled, plus one for a return address */
};

void site_cache_deinit(struct site_cache *cache)
{
	intern_deinit(&cache->keys);
	intern_deinit(&cache->rules);
	array_free(&cache->facts);
}

void site_cache_trim(struct site_cache *cache)
{
	if (cache->facts.count > MAX_SITES || cache->rules.bytes > MAX_RULE_BYTES)
		site_cache_deinit(cache);
}

static struct site_key key_of(const struct site *site, uint64_t time)
{
	const struct place *place = &site->place;
	uint64_t address = site->address * 2 + site->is_return;

	if (place->code)
		return (struct site_key){ place->describer->serial, (uintptr_t)place->code->dump,
					  place->code->offset, address };
	if (site->in_module)
		return (struct site_key){ 0, place->mapping->module->serial, 0,
					  site->module_address * 2 + site->is_return };
	return (struct site_key){ site->process->serial, (uintptr_t)place->mapping | 1,
				  time / UNDESCRIBED_LIFE, address };
}

bool site_find(struct site *site, struct site_cache *cache, struct process *process, uint64_t pc,
	       bool is_return, uint64_t time)
{
	*site = (struct site){ cache, process, .address = pc - is_return, .is_return = is_return };
	site->place = process_locate(process, site->address, time);
	site->in_module =
		mapping_to_module(site->place.mapping, site->address, &site->module_address);

	struct site_key key = key_of(site, time);

	site->id = intern_add(&cache->keys, &key, sizeof(key));
	if (site->id == cache->facts.count)
		*array_add(&cache->facts) = (struct site_facts){ 0 };
	return site->place.mapping || site->place.is_jit;
}

static struct site_facts *facts_of(const struct site *site)
{
	return &site->cache->facts.items[site->id];
}

/* Returns true the first time that it is asked about a fact, which the caller must then supply. */
static bool must_learn(const struct site *site, enum fact fact)
{
	bool is_known = facts_of(site)->known & fact;

	facts_of(site)->known |= fact;
	return !is_known;
}

static uint32_t make_frame(const struct site *site)
{
	const struct place *place = &site->place;
	struct profile *profile = site->cache->profile;
	AUTO_FREE char *name = NULL;

	if (place->code)
		return profile_add_frame(profile, FRAME_JIT, place->code->name, false);
	if (site->in_module)
		name = module_function_name(place->mapping->module, &site->process->proc,
					    site->module_address);
	if (name)
		return profile_add_frame(profile, FRAME_NATIVE, name, false);
	return profile_add_frame(profile, FRAME_NATIVE,
				 place->mapping ? place->mapping->label : "[unknown]", true);
}

uint32_t site_frame(const struct site *site)
{
	if (must_learn(site, FACT_FRAME))
		facts_of(site)->frame = make_frame(site);
	return facts_of(site)->frame;
}

static const struct cfi_rule *keep(const struct site *site, const struct cfi_rule *rule)
{
	struct intern *rules = &site->cache->rules;

	return intern_data(rules, intern_add(rules, rule, sizeof(*rule)));
}

static bool find_jit_rule(const struct jit_code *code, uint64_t address, struct cfi_rule *rule)
{
	struct jit_unwind_info info;

	if (!code || !jit_dump_read_unwind_info(code, &info))
		return false;

	AUTO_FREE void *memory = info.memory;
	struct cfi_bare bare = { info.data, info.header_size, info.anchor_address,
				 info.anchor_size };

	/* The rules speak of where the code was before any move. */
	return cfi_bare_find(&bare, info.load_address,
			     info.load_address + (address - code->address), rule);
}

const struct cfi_rule *site_jit_rule(const struct site *site)
{
	struct cfi_rule rule;

	if (must_learn(site, FACT_JIT_RULE) &&
	    find_jit_rule(site->place.code, site->address, &rule))
		facts_of(site)->jit_rule = keep(site, &rule);
	return facts_of(site)->jit_rule;
}

const struct cfi_rule *site_file_rule(const struct site *site)
{
	struct cfi_rule rule;

	if (must_learn(site, FACT_FILE_RULE) && site->in_module &&
	    module_find_rule(site->place.mapping->module, &site->process->proc,
			     site->module_address, &rule))
		facts_of(site)->file_rule = keep(site, &rule);
	return facts_of(site)->file_rule;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* The dump has the code as it was at the sample's time; the process only has it as it is now. */
static size_t read_code(const struct site *site, uint64_t address, uint8_t *out, size_t size)
{
	const struct jit_code *code = site->place.code;

	if (code && size && jit_dump_read_code(code, address - code->address, out, size) &&
	    !is_zero(out, size))
		return size;
	if (site->in_module)
		return module_read(site->place.mapping->module,
				   site->module_address + (address - site->address), out, size);
	return proc_read_memory(&site->process->proc, address, out, size);
}

struct span {
	uint64_t start;
	uint64_t end;
	bool is_function;
};

/* The function around the site, or failing that as much as is surely code. */
static struct span span_of(const struct site *site)
{
	const struct jit_code *code = site->place.code;
	const struct elf_symbol *symbol = NULL;

	if (code)
		return (struct span){ code->address, code->address + code->size, true };
	if (site->in_module)
		symbol = module_find_function(site->place.mapping->module, &site->process->proc,
					      site->module_address);
	if (!symbol)
		return (struct span){ site->address & ~(uint64_t)4095, UINT64_MAX, false };

	uint64_t start = site->address - (site->module_address - symbol->address);

	return (struct span){ start, start + symbol->size, true };
}

static bool may_have_frame(const struct site *site, const struct span *span)
{
	uint8_t bytes[PROLOGUE_BYTES];
	size_t size = MIN(span->end - span->start, sizeof(bytes));

	if (!span->is_function)
		return true;
	size = read_code(site, span->start, bytes, size);
	return !size || cfi_opens_frame(cursor_over(bytes, size));
}

static enum cfi_inference infer_rule(const struct site *site, struct cfi_rule *rule)
{
	uint8_t bytes[BYTES_BEFORE + BYTES_AFTER];
	uint64_t pc = site->address + site->is_return;
	struct span span = span_of(site);
	size_t before = MIN(pc - span.start, BYTES_BEFORE);
	size_t size = read_code(site, pc - before, bytes, before + MIN(span.end - pc, BYTES_AFTER));
	enum cfi_inference trust = cfi_infer(cursor_over(bytes, size), before, rule);

	if (trust > CFI_INFERRED_FROM_JUMP)
		return trust;
	/* The top of the stack is a fair guess only in a leaf that has never moved it. */
	if (site->is_return || (pc != span.start && may_have_frame(site, &span)))
		return CFI_INFERRED_NOTHING;
	if (trust == CFI_INFERRED_NOTHING)
		cfi_rule_init(rule, REG_SP, WORD_SIZE);
	return CFI_INFERRED_FROM_JUMP;
}

const struct cfi_rule *site_inferred_rule(const struct site *site, enum cfi_inference *trust)
{
	struct cfi_rule rule;

	if (must_learn(site, FACT_INFERRED_RULE)) {
		facts_of(site)->trust = infer_rule(site, &rule);
		if (facts_of(site)->trust != CFI_INFERRED_NOTHING)
			facts_of(site)->inferred_rule = keep(site, &rule);
	}
	*trust = facts_of(site)->trust;
	return facts_of(site)->inferred_rule;
}

static enum answer check_call(const struct site *site)
{
	uint8_t bytes[CFI_CALL_BYTES];
	uint64_t pc = site->address + 1;
	size_t size = sizeof(bytes);

	if (site->place.code)
		size = MIN(size, pc - site->place.code->address);
	if (read_code(site, pc - size, bytes, size) != size)
		return ANSWER_UNKNOWN;
	return cfi_follows_call(cursor_over(bytes, size)) ? ANSWER_YES : ANSWER_NO;
}

enum answer site_follows_call(const struct site *site)
{
	if (must_learn(site, FACT_FOLLOWS_CALL))
		facts_of(site)->follows_call = check_call(site);
	return facts_of(site)->follows_call;
}
