#include "runtimes/dotnet/tiers.h"

#include "runtimes/dotnet/types.h"

/* No release describes what follows, so a later one has no tiers. */
#define IS_TIERED 0x8000
#define VERSION_TIER 36
#define MOST_VERSIONS 64
#define DOMAIN_VERSIONS 2520
#define COUNTER_DESCRIPTOR 8
#define COUNTER_STAGE 26
#define STAGE_DISABLED 4
/* Locks are larger on some machines, so a table is sought from its offset on x86-64 onwards. */
#define SEARCH_REACH 192
#define MOST_PROBES 64

static const char *const tiers[] = {
	"QuickJitted", "OptimizedTier1",   "OptimizedTier1OSR",
	"Optimized",   "InstrumentedTier", "InstrumentedTierOptimized",
};

/* Of the call counters in a loader's allocator, from .NET 8 on. */
static const uint16_t counters_offsets[] = { 2344, 2664, 1992 };

/* The runtime's usual hash table, of pointers to entries that each have a method's descriptor. */
struct table {
	uint64_t slots;
	uint32_t size, count, occupied, most;
};

static bool read_table(struct vm_memory *memory, uint64_t address, struct table *table)
{
	return vm_read(memory, address, table, sizeof(*table)) && table->size > 1 &&
	       table->most == table->size * 3ULL / 4 && table->count <= table->occupied &&
	       table->occupied <= table->most;
}

/* `key` is the offset of the descriptor in an entry. Gives 0 for none. */
static uint64_t look_up(struct vm_memory *memory, uint64_t address, uint32_t key,
			uint64_t descriptor)
{
	struct table table;

	if (!read_table(memory, address, &table))
		return 0;

	uint64_t slot = (uint32_t)descriptor, step = slot % (table.size - 1) + 1;

	for (unsigned i = 0; i < MOST_PROBES; i++, slot += step) {
		uint64_t entry = vm_read_word(memory, table.slots + slot % table.size * WORD_SIZE);

		if (!entry || vm_read_word(memory, entry + key) == descriptor)
			return entry;
	}
	return 0;
}

/* Whether its first entry can be found by that key. */
static bool is_table(struct vm_memory *memory, uint64_t address, uint32_t key)
{
	uint64_t slots[MOST_PROBES] = { 0 };
	struct table table;

	if (!read_table(memory, address, &table))
		return false;
	vm_read(memory, table.slots, slots, MIN(table.size, ARRAY_SIZE(slots)) * sizeof(*slots));
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		if (slots[i] && slots[i] != UINT64_MAX)
			return look_up(memory, address, key,
				       vm_read_word(memory, slots[i] + key)) == slots[i];
	return false;
}

/* .NET 8 has one table of all methods' versions. */
static uint64_t find_versions_in_8(struct dotnet_process *dotnet, uint64_t descriptor)
{
	struct vm_memory *memory = &dotnet->vm.memory;

	if (!dotnet->versions) {
		uint64_t first = vm_read_word(memory, dotnet_variable(dotnet, VARIABLE_DOMAIN)) +
				 DOMAIN_VERSIONS;

		for (uint64_t i = 0; i < SEARCH_REACH && !dotnet->versions; i += WORD_SIZE)
			dotnet->versions = is_table(memory, first + i, 0) ? first + i : 0;
	}
	return look_up(memory, dotnet->versions, 0, descriptor);
}

/* Each version but a method's first has a record. */
static const char *find_later_tier(struct dotnet_process *dotnet, uint64_t versions, uint64_t start)
{
	uint64_t next = dotnet_follow(dotnet, versions, VERSIONS_FIRST);

	for (unsigned i = 0; next && i < MOST_VERSIONS; i++) {
		struct dotnet_object version = dotnet_read_object(dotnet, next);
		uint8_t tier = version.bytes[VERSION_TIER];

		if (dotnet_pointer(&version, VERSION_CODE) == start)
			return tier < ARRAY_SIZE(tiers) ? tiers[tier] : NULL;
		next = dotnet_pointer(&version, VERSION_NEXT);
	}
	return NULL;
}

/* The JIT optimises some methods in spite of their tier, and their calls are then not counted. */
static bool is_counting_disabled(struct dotnet_process *dotnet, uint64_t descriptor,
				 const struct dotnet_object *object)
{
	struct vm_memory *memory = &dotnet->vm.memory;
	uint64_t type =
		dotnet_follow(dotnet, dotnet_chunk_of(dotnet, descriptor, object), CHUNK_TYPE);
	uint64_t allocator =
		dotnet_follow(dotnet, dotnet_type_loader(dotnet, type), MODULE_ALLOCATOR);
	uint32_t first = counters_offsets[dotnet->layout->release - 8];
	uint8_t stage;

	for (uint32_t at = first; at < first + SEARCH_REACH && !dotnet->counters_offset;
	     at += WORD_SIZE)
		if (is_table(memory, vm_read_word(memory, allocator + at), COUNTER_DESCRIPTOR))
			dotnet->counters_offset = at;
	if (!dotnet->counters_offset)
		return false;

	uint64_t counter =
		look_up(memory, vm_read_word(memory, allocator + dotnet->counters_offset),
			COUNTER_DESCRIPTOR, descriptor);

	return counter && vm_read(memory, counter + COUNTER_STAGE, &stage, 1) &&
	       stage == STAGE_DISABLED;
}

const char *dotnet_tier_find(struct dotnet_process *dotnet, const struct dotnet_method *method,
			     uint64_t descriptor, uint64_t start)
{
	if (dotnet->layout->release > DOTNET_NEWEST_KNOWN)
		return NULL;
	if (method->is_never_optimised)
		return "MinOptJitted";
	if (method->is_dynamic)
		return "Optimized";

	struct dotnet_object object = dotnet_read_object(dotnet, descriptor);

	if (!(dotnet_field(&object, DESCRIPTOR_TOKEN, 2) & IS_TIERED))
		return "Optimized";
	if (method->is_optimised_at_once)
		return "OptimizedTier1";

	uint64_t versions =
		dotnet->layout->release == 8
			? find_versions_in_8(dotnet, descriptor)
			: dotnet_follow(dotnet, dotnet_pointer(&object, DESCRIPTOR_CODE_DATA),
					CODE_DATA_VERSIONS);
	const char *later = find_later_tier(dotnet, versions, start);

	/* The start of the first version's code is in the descriptor. */
	if (later || !memmem(object.bytes, sizeof(object.bytes), &start, sizeof(start)))
		return later;
	return is_counting_disabled(dotnet, descriptor, &object) ? "Optimized" : "QuickJitted";
}
