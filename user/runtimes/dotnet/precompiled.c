#include "runtimes/dotnet/precompiled.h"

#include "runtimes/dotnet/unwind_info.h"

#define SIGNATURE 0x525452
#define MOST_SECTIONS 64
#define SECTION_RECORDS 102
#define SECTION_DEBUG_INFO 105
#define SECTION_COLD_PARTS 120
/* In .NET 8 and 9, a module's pointer to its image is somewhere among these words. */
#define FIRST_MODULE_WORD 100
#define MODULE_WORDS 80
#define MOST_HANDLERS 1024
#define MOST_TABLES 4
#define MOST_PROBES 256
#define BUCKET_SLOTS 4
#define HAS_COLLIDED (1ULL << 63)
#define ARRAY_BLOCK 16

struct image_header {
	uint32_t signature, version, flags, section_count;
};

struct image_section {
	uint32_t type, address, size;
};

struct bucket {
	uint64_t keys[BUCKET_SLOTS];
	uint64_t values[BUCKET_SLOTS];
};

/* Gives 0 unless `info` is the module's record of its image. */
static uint64_t read_header(struct dotnet_process *dotnet, uint64_t info,
			    struct image_header *header)
{
	uint64_t address = dotnet_follow(dotnet, info, PRECOMPILED_HEADER);

	return address && vm_read(&dotnet->vm.memory, address, header, sizeof(*header)) &&
			       header->signature == SIGNATURE
		       ? address
		       : 0;
}

static uint64_t find_info(struct dotnet_process *dotnet, uint64_t module)
{
	struct vm_memory *memory = &dotnet->vm.memory;
	uint32_t known = dotnet->layout->offsets[MODULE_PRECOMPILED] ?: dotnet->precompiled_offset;
	uint64_t words[MODULE_WORDS] = { 0 };
	struct image_header header;

	if (known)
		return vm_read_word(memory, module + known);
	vm_read_some(memory, module + FIRST_MODULE_WORD * WORD_SIZE, words, sizeof(words));
	for (uint32_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (words[i] > UINT32_MAX && vm_read_word(memory, words[i]) == module &&
		    read_header(dotnet, words[i], &header)) {
			dotnet->precompiled_offset = (FIRST_MODULE_WORD + i) * WORD_SIZE;
			return words[i];
		}
	}
	return 0;
}

static void take_section(struct dotnet_precompiled *image, struct image_section section)
{
	uint64_t address = image->base + section.address;

	if (section.type == SECTION_RECORDS) {
		image->records = address;
		image->count = section.size / (dotnet_machine.record_words * sizeof(uint32_t));
	} else if (section.type == SECTION_DEBUG_INFO) {
		image->debug_infos = address;
	} else if (section.type == SECTION_COLD_PARTS && section.size) {
		block_source_read(&image->bytes, address, &image->first_cold,
				  sizeof(image->first_cold));
	}
}

const struct dotnet_precompiled *dotnet_precompiled_of(struct dotnet_process *dotnet,
						       struct dotnet_range *range)
{
	if (range->precompiled)
		return range->precompiled;

	/* Several assemblies may share one image, which then has the tables of them all. */
	uint64_t info =
		dotnet_follow(dotnet, find_info(dotnet, range->owner), PRECOMPILED_COMPOSITE);
	struct image_header header;
	struct image_section sections[MOST_SECTIONS];
	uint64_t address = read_header(dotnet, info, &header);

	if (!address || header.section_count > ARRAY_SIZE(sections) ||
	    !vm_read(&dotnet->vm.memory, address + sizeof(header), sections,
		     header.section_count * sizeof(*sections)))
		return NULL;

	struct dotnet_precompiled image = {
		.bytes = dotnet_cached_memory(dotnet),
		.base = range->extent.start,
		.first_cold = UINT32_MAX,
		.entries = info + dotnet->layout->offsets[PRECOMPILED_ENTRIES],
	};

	for (size_t i = 0; i < header.section_count; i++)
		take_section(&image, sections[i]);
	return range->precompiled = arena_copy(&dotnet->vm.cache.arena, &image, sizeof(image));
}

bool dotnet_precompiled_record(const struct dotnet_precompiled *image, uint32_t index,
			       uint32_t record[DOTNET_MOST_RECORD_WORDS])
{
	size_t size = dotnet_machine.record_words * sizeof(*record);

	return index < image->count &&
	       block_source_read(&image->bytes, image->records + index * size, record, size);
}

uint32_t dotnet_precompiled_count_to(const struct dotnet_precompiled *image, uint64_t pc)
{
	uint32_t record[DOTNET_MOST_RECORD_WORDS];

	return (uint32_t)COUNT_LEADING(image->count, i,
				       dotnet_precompiled_record(image, (uint32_t)i, record) &&
					       image->base + record[0] <= pc);
}

/* The table's size takes the place of its first bucket. Fails if it cannot tell. */
static bool look_up(struct dotnet_process *dotnet, uint64_t buckets, uint32_t size, uint64_t key,
		    uint64_t *value)
{
	uint32_t place = (uint32_t)(key >> 2), step = 1 + ((uint32_t)(key >> 5) + 1) % (size - 1);
	struct bucket bucket;

	*value = 0;
	for (unsigned probes = 0; probes < MIN(size, MOST_PROBES); probes++, place += step) {
		if (!vm_read(&dotnet->vm.memory, buckets + (place % size + 1ULL) * sizeof(bucket),
			     &bucket, sizeof(bucket)))
			return false;
		for (size_t i = 0; i < BUCKET_SLOTS; i++)
			if (bucket.keys[i] == key)
				*value = bucket.values[i] << 1;
		if (*value || !(bucket.values[0] & HAS_COLLIDED))
			return true;
	}
	return size <= MOST_PROBES;
}

/* A method is entered in the table before it can run, so a part that is not there is a handler. */
static uint64_t search_back(struct dotnet_process *dotnet, const struct dotnet_precompiled *image,
			    uint64_t buckets, uint32_t *index)
{
	uint32_t size = (uint32_t)vm_read_word(&dotnet->vm.memory, buckets);
	uint32_t record[DOTNET_MOST_RECORD_WORDS];
	uint64_t descriptor;

	for (unsigned i = 0; size > 1 && i < MOST_HANDLERS; i++, --*index) {
		if (!dotnet_precompiled_record(image, *index, record) ||
		    !look_up(dotnet, buckets, size, image->base + record[0], &descriptor))
			return 0;
		if (descriptor)
			return descriptor;
	}
	return 0;
}

uint64_t dotnet_precompiled_find_method(struct dotnet_process *dotnet,
					const struct dotnet_precompiled *image, uint32_t *index)
{
	uint64_t buckets = dotnet_follow(dotnet, image->entries, MAP_BUCKETS);
	uint32_t part = *index;

	/* A table that is outgrown is freed, so what was found counts only if it is still in use.
	 */
	for (unsigned tables = 0; part < image->first_cold && tables < MOST_TABLES; tables++) {
		*index = part;

		uint64_t searched = buckets,
			 descriptor = search_back(dotnet, image, buckets, index);

		buckets = dotnet_follow(dotnet, image->entries, MAP_BUCKETS);
		if (buckets == searched)
			return descriptor;
	}
	return 0;
}

/* The ones in the low bits of its first byte count the bytes that follow. */
static uint32_t take_number(const struct dotnet_precompiled *image, uint64_t *at)
{
	uint64_t bytes = 0;

	block_source_read(&image->bytes, *at, &bytes, 5);

	unsigned size = (unsigned)__builtin_ctzll(~bytes | 16) + 1;

	*at += size;
	return (uint32_t)(size == 5 ? bytes >> 8 : (bytes & ((1ULL << 8 * size) - 1)) >> size);
}

/* A sparse array has an index of blocks, and each block is a binary tree. Gives 0 for a gap. */
static uint64_t find_element(const struct dotnet_precompiled *image, uint64_t at, uint32_t index)
{
	uint32_t header = take_number(image, &at), offset = 0;
	size_t width = (size_t)1 << MIN(header & 3, 2);

	if (index >= header >> 2 ||
	    !block_source_read(&image->bytes, at + index / ARRAY_BLOCK * width, &offset, width))
		return 0;
	at += offset;
	for (uint32_t bit = ARRAY_BLOCK / 2; bit; bit /= 2) {
		uint64_t node = at;
		uint32_t branches = take_number(image, &at);

		if (!(branches & (index & bit ? 2 : 1)))
			return branches == index % ARRAY_BLOCK << 2 ? at : 0;
		if (index & bit)
			at = node + (branches >> 2);
	}
	return at;
}

uint64_t dotnet_precompiled_debug_info(const struct dotnet_precompiled *image, uint32_t index)
{
	uint64_t element = image->debug_infos ? find_element(image, image->debug_infos, index) : 0;
	uint64_t own = element;

	if (!element)
		return 0;

	/* Methods with the same information share it. */
	uint32_t distance = take_number(image, &own);

	return distance ? element - distance : own;
}
