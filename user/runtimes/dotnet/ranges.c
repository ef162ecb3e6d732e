#include "runtimes/dotnet/ranges.h"

/* The map is a tree with 256 branches at each level, over these bits of an address. */
#define TOP_SHIFT 49
#define BOTTOM_SHIFT 17
#define LEVEL_BITS 8
#define IS_COLLECTIBLE 1
#define IS_HEAP 2
#define IS_LIST 4
#define MOST_FRAGMENTS 64

/* A heap's own map has a nibble for each bucket, the first in the top of a word. */
#define BUCKET_SIZE 32
#define WORD_BUCKETS 8
#define CODE_ALIGNMENT 4
#define WORDS_AT_ONCE 64
#define LARGEST_METHOD (4 * MIB)

static uint64_t find_fragments(struct dotnet_process *dotnet, uint64_t pc)
{
	uint64_t node = dotnet->range_map;

	for (int shift = TOP_SHIFT; node && shift >= BOTTOM_SHIFT; shift -= LEVEL_BITS)
		node = vm_read_word(&dotnet->vm.memory, node + (pc >> shift & 0xff) * WORD_SIZE) &
		       ~(uint64_t)IS_COLLECTIBLE;
	return node;
}

static uint64_t find_section(struct dotnet_process *dotnet, uint64_t pc)
{
	uint64_t next = find_fragments(dotnet, pc);

	for (unsigned i = 0; next && i < MOST_FRAGMENTS; i++) {
		struct dotnet_object fragment = dotnet_read_object(dotnet, next);

		if (pc >= dotnet_pointer(&fragment, FRAGMENT_START) &&
		    pc < dotnet_pointer(&fragment, FRAGMENT_END))
			return dotnet_pointer(&fragment, FRAGMENT_RANGE);
		next = dotnet_pointer(&fragment, FRAGMENT_NEXT) & ~(uint64_t)IS_COLLECTIBLE;
	}
	return 0;
}

static bool read_range(struct dotnet_process *dotnet, uint64_t pc, struct dotnet_range *range)
{
	struct dotnet_object section = dotnet_read_object(dotnet, find_section(dotnet, pc));
	uint64_t start = dotnet_pointer(&section, RANGE_START);
	uint64_t end = dotnet_pointer(&section, RANGE_END);
	uint64_t flags = dotnet_field(&section, RANGE_FLAGS, 4);

	if (pc < start || pc >= end || end - start > UINT32_MAX)
		return false;
	*range = (struct dotnet_range){
		.extent = { .start = start, .size = (uint32_t)(end - start) },
		.is_mortal = flags & IS_COLLECTIBLE,
	};
	if (flags & IS_LIST) {
		range->extent.kind = RANGE_OF_PRECODES;
	} else if (flags & IS_HEAP) {
		range->owner = dotnet_pointer(&section, RANGE_HEAP);

		struct dotnet_object heap = dotnet_read_object(dotnet, range->owner);

		range->map_base = dotnet_pointer(&heap, HEAP_MAP_BASE);
		range->map = dotnet_pointer(&heap, HEAP_MAP);
	} else {
		range->extent.kind = RANGE_OF_IMAGE;
		range->owner = dotnet_pointer(&section, RANGE_MODULE);
	}
	return true;
}

static bool is_same(const struct dotnet_range *a, const struct dotnet_range *b)
{
	return a->extent.start == b->extent.start && a->extent.size == b->extent.size &&
	       a->extent.kind == b->extent.kind && a->is_mortal == b->is_mortal &&
	       a->owner == b->owner && a->map == b->map;
}

struct dotnet_range *dotnet_range_find(struct dotnet_process *dotnet, uint64_t pc)
{
	struct vm_code *extent = vm_codes_find(&dotnet->ranges, pc);
	struct dotnet_range fresh,
		*known = extent && !extent->is_displaced
				 ? CONTAINER_OF(extent, struct dotnet_range, extent)
				 : NULL;

	if (known && (!known->is_mortal || dotnet_has_lasted(&dotnet->lifetimes, &known->lifetime)))
		return known;

	bool exists = read_range(dotnet, pc, &fresh);

	if (known && !(exists && is_same(known, &fresh))) {
		known->extent.is_displaced = true;
		dotnet_note_freed(&dotnet->lifetimes);
		known = NULL;
	}
	if (!exists)
		return NULL;
	if (!known) {
		known = arena_copy(&dotnet->vm.cache.arena, &fresh, sizeof(fresh));
		vm_codes_add(&dotnet->ranges, &known->extent);
		if (known->is_mortal)
			dotnet_note_new_heap(&dotnet->lifetimes);
	}
	dotnet_note_read(&dotnet->lifetimes, &known->lifetime);
	return known;
}

/* Looks in one word for the last start at or before `limit`. All are offsets from the map's base.
 */
static bool find_in_word(uint32_t word, uint64_t first_bucket, uint64_t limit, uint64_t *start)
{
	/* From .NET 10 on, a word that lies within a method says where that starts. */
	if ((word & 15) > WORD_BUCKETS) {
		*start = (word & ~15U) + ((word & 15) - WORD_BUCKETS - 1) * CODE_ALIGNMENT;
		return *start <= limit;
	}
	for (uint64_t bucket = first_bucket + WORD_BUCKETS - 1; word; word >>= 4, bucket--) {
		*start = bucket * BUCKET_SIZE + ((word & 15) - 1ULL) * CODE_ALIGNMENT;
		if (word & 15 && *start <= limit)
			return true;
	}
	return false;
}

uint64_t dotnet_range_find_start(struct dotnet_process *dotnet, const struct dotnet_range *heap,
				 uint64_t pc)
{
	const uint64_t word_span = BUCKET_SIZE * WORD_BUCKETS;
	uint64_t offset = pc - heap->map_base, start;
	uint32_t words[WORDS_AT_ONCE];

	if (offset > UINT32_MAX)
		return 0;
	for (uint64_t end = offset / word_span + 1;
	     end && end * word_span + LARGEST_METHOD > offset;) {
		size_t count = MIN(end, ARRAY_SIZE(words));

		end -= count;
		if (!vm_read(&dotnet->vm.memory, heap->map + end * sizeof(*words), words,
			     count * sizeof(*words)))
			return 0;
		while (count--)
			if (find_in_word(words[count], (end + count) * WORD_BUCKETS, offset,
					 &start))
				return heap->map_base + start;
	}
	return 0;
}
