#include "runtimes/hotspot/code_cache.h"

#include "base/text.h"

#define FREE_SEGMENT 0xff
#define MAP_WINDOW 1024
#define MOST_MAP_READS 64
#define LARGEST_FRAME MIB
#define LONGEST_INSTALLING (250 * MILLISECOND)

static void add_heap(struct hotspot_code_cache *cache, uint64_t address)
{
	struct hotspot_jvm *jvm = cache->lifetimes->jvm;
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t memory = address + layout->heap_memory;
	struct hotspot_code_heap heap = {
		.start = vm_read_word(&jvm->memory, memory + layout->space_start),
		.end = vm_read_word(&jvm->memory, memory + layout->space_end),
		.segment_map = vm_read_word(&jvm->memory,
					    address + layout->heap_segments + layout->space_start),
		.segment_shift =
			(unsigned)hotspot_read_number(jvm, address + layout->heap_segment_shift, 4),
	};

	if (heap.start && heap.segment_shift < 16)
		cache->heaps[cache->heap_count++] = heap;
}

static void add_heaps(struct hotspot_code_cache *cache)
{
	struct hotspot_jvm *jvm = cache->lifetimes->jvm;
	uint64_t heaps = vm_read_word(&jvm->memory, jvm->layout.code_heaps);

	cache->heap_count = 0;
	if (jvm->layout.release == 8) {
		add_heap(cache, heaps);
		return;
	}

	uint64_t count = hotspot_read_number(jvm, heaps + jvm->layout.array_length, 4);
	uint64_t items = vm_read_word(&jvm->memory, heaps + jvm->layout.array_data);

	for (uint64_t i = 0; i < MIN(count, HOTSPOT_HEAPS_MAX); i++)
		add_heap(cache, vm_read_word(&jvm->memory, items + i * WORD_SIZE));
}

void hotspot_code_cache_open(struct hotspot_code_cache *cache)
{
	uint64_t room = 0;

	add_heaps(cache);
	for (size_t i = 0; i < cache->heap_count; i++)
		room += cache->heaps[i].end - cache->heaps[i].start;
	if (room)
		hotspot_note_code_room(cache->lifetimes, room);
}

void hotspot_code_cache_clear(struct hotspot_code_cache *cache)
{
	for (size_t i = 0; i < cache->all.count; i++) {
		hotspot_scopes_deinit(&cache->all.items[i]->scopes);
		hotspot_flow_deinit(&cache->all.items[i]->flow);
		free(cache->all.items[i]->places);
		free(cache->all.items[i]);
	}
	array_free(&cache->all);
	array_free(&cache->sorted);
}

static const struct hotspot_code_heap *find_heap(const struct hotspot_code_cache *cache,
						 uint64_t address)
{
	for (size_t i = 0; i < cache->heap_count; i++)
		if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
			return &cache->heaps[i];
	return NULL;
}

bool hotspot_code_cache_holds(const struct hotspot_code_cache *cache, uint64_t address)
{
	return find_heap(cache, address);
}

/* A heap is cut into segments, and a byte for each says how far back to go towards its block. */
static uint64_t find_block(struct hotspot_jvm *jvm, const struct hotspot_code_heap *heap,
			   uint64_t address)
{
	uint64_t segment = (address - heap->start) >> heap->segment_shift;
	uint8_t map[MAP_WINDOW];

	for (unsigned reads = 0; reads < MOST_MAP_READS; reads++) {
		uint64_t first = segment - MIN(segment, MAP_WINDOW - 1);

		if (!vm_read(&jvm->memory, heap->segment_map + first, map, segment + 1 - first))
			return 0;
		while (segment >= first) {
			uint8_t back = map[segment - first];

			if (!back)
				return heap->start + (segment << heap->segment_shift);
			if (back == FREE_SEGMENT || back > segment)
				return 0;
			segment -= back;
		}
	}
	return 0;
}

/* Fails if the block that the blob is in has been freed. */
static bool read_header(struct hotspot_jvm *jvm, uint64_t blob, struct hotspot_object *header)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint8_t block[2 * HOTSPOT_LARGEST_TYPE] = { 0 };

	vm_read_some(&jvm->memory, blob - layout->sizeof_block, block,
		     layout->sizeof_block + layout->sizeof_nmethod);
	memcpy(header->bytes, block + layout->sizeof_block, sizeof(header->bytes));
	return block[layout->block_used];
}

/* Some releases have a pointer where others have an offset from the blob. */
static uint64_t place_in_blob(const struct hotspot_layout *layout, uint64_t blob,
			      const struct hotspot_object *header, uint64_t field)
{
	return layout->release == 8 || layout->release >= 25
		       ? blob + hotspot_field(header, field, 4)
		       : hotspot_field(header, field, WORD_SIZE);
}

static enum hotspot_blob_kind kind_of(const char *name)
{
	if (!strcmp(name, "nmethod") || !strcmp(name, "native nmethod"))
		return BLOB_METHOD;
	if (!strcmp(name, "Interpreter"))
		return BLOB_INTERPRETER;
	return text_after(name, "I2C/C2I") ? BLOB_ADAPTER : BLOB_STUBS;
}

static bool read_method_fields(struct hotspot_jvm *jvm, struct hotspot_blob *blob,
			       const struct hotspot_object *header)
{
	const struct hotspot_layout *layout = &jvm->layout;

	blob->method = hotspot_field(header, layout->nmethod_method, WORD_SIZE);
	blob->compile_id = (uint32_t)hotspot_field(header, layout->nmethod_id, 4);
	blob->level = (uint8_t)hotspot_field(header, layout->nmethod_level, 1);
	blob->stubs = blob->code + blob->code_size;
	if (!blob->level)
		return true;
	blob->stubs = blob->address + hotspot_field(header, layout->nmethod_stubs, 4);
	blob->deopt_handlers[0] =
		place_in_blob(layout, blob->address, header, layout->nmethod_deopt);
	blob->deopt_handlers[1] =
		place_in_blob(layout, blob->address, header, layout->nmethod_handle_deopt);
	blob->original_pc_offset = (uint32_t)hotspot_field(header, layout->nmethod_original_pc, 4);
	return hotspot_scopes_read(&blob->scopes, jvm, blob->address, header);
}

static bool read_blob(struct hotspot_jvm *jvm, struct hotspot_blob *blob, uint64_t pc)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct hotspot_object header;

	if (!read_header(jvm, blob->address, &header))
		return false;

	uint64_t code_end = blob->address + hotspot_field(&header, layout->blob_data, 4);
	uint64_t frame_size = hotspot_field(&header, layout->blob_frame_size, 4) * WORD_SIZE;
	int16_t prologue_size = (int16_t)hotspot_field(&header, layout->blob_frame_complete, 2);

	blob->end = blob->address + hotspot_field(&header, layout->blob_size, 4);
	blob->code = place_in_blob(layout, blob->address, &header, layout->blob_code);
	blob->code_size = (uint32_t)(code_end - blob->code);
	blob->frame_size = frame_size <= LARGEST_FRAME ? (uint32_t)frame_size : 0;
	blob->prologue_size = (uint32_t)MAX(prologue_size, 0);
	blob->name_address = hotspot_field(&header, layout->blob_name, WORD_SIZE);
	if (blob->code < blob->address || pc < blob->code || pc >= code_end || code_end > blob->end)
		return false;
	hotspot_read_text(jvm, blob->name_address, blob->name, sizeof(blob->name));
	blob->kind = kind_of(blob->name);
	return blob->name[0] &&
	       (blob->kind != BLOB_METHOD || read_method_fields(jvm, blob, &header));
}

bool hotspot_blob_is_still_there(struct hotspot_jvm *jvm, const struct hotspot_blob *blob)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct hotspot_object header;

	return read_header(jvm, blob->address, &header) &&
	       hotspot_field(&header, layout->blob_name, WORD_SIZE) == blob->name_address &&
	       hotspot_field(&header, layout->blob_size, 4) == blob->end - blob->address &&
	       (blob->kind != BLOB_METHOD ||
		hotspot_field(&header, layout->nmethod_id, 4) == blob->compile_id);
}

/* The index of the first blob that ends after `address`. */
static size_t search(const struct hotspot_code_cache *cache, uint64_t address)
{
	return COUNT_LEADING(cache->sorted.count, i, cache->sorted.items[i]->end <= address);
}

static void insert(struct hotspot_code_cache *cache, struct hotspot_blob *blob)
{
	size_t first = search(cache, blob->address), end = first;

	while (end < cache->sorted.count && cache->sorted.items[end]->address < blob->end)
		end++;

	size_t later = cache->sorted.count - end;
	struct hotspot_blob **items = array_reserve(&cache->sorted, first + 1 + later);

	memmove(items + first + 1, items + end, later * sizeof(struct hotspot_blob *));
	items[first] = *array_add(&cache->all) = blob;
	cache->sorted.count = first + 1 + later;
}

static struct hotspot_blob *add_blob(struct hotspot_code_cache *cache, uint64_t address)
{
	struct hotspot_jvm *jvm = cache->lifetimes->jvm;
	uint64_t block = find_block(jvm, find_heap(cache, address), address);
	struct hotspot_blob found = { .address = block + jvm->layout.sizeof_block };

	/* Code that was replaced meanwhile would have its own id, and its successor's scopes. */
	if (!block || !read_blob(jvm, &found, address) ||
	    !hotspot_blob_is_still_there(jvm, &found)) {
		hotspot_scopes_deinit(&found.scopes);
		return NULL;
	}

	struct hotspot_blob *blob = alloc_copy(&found, sizeof(found));

	blob->id = ++jvm->serials;
	jvm->bytes += 2 * sizeof(*blob);
	insert(cache, blob);
	hotspot_note_sighting(cache->lifetimes, &blob->sighting);
	return blob;
}

/* A stale word on a stack can lead to code that the JVM is still writing. */
static bool may_be_unfinished(const struct hotspot_blob *blob)
{
	return blob->kind == BLOB_METHOD && !blob->sighting.ran &&
	       blob->sighting.last < blob->sighting.first + LONGEST_INSTALLING;
}

static struct hotspot_blob *read_again(struct hotspot_code_cache *cache,
				       const struct hotspot_blob *old, uint64_t address)
{
	struct hotspot_blob *blob = add_blob(cache, address);

	if (blob && blob->address == old->address && blob->compile_id == old->compile_id)
		blob->sighting.first = old->sighting.first;
	return blob;
}

struct hotspot_blob *hotspot_blob_find(struct hotspot_code_cache *cache, uint64_t address)
{
	if (!find_heap(cache, address))
		return NULL;

	size_t index = search(cache, address);
	struct hotspot_blob *blob = index < cache->sorted.count ? cache->sorted.items[index] : NULL;

	if (!blob || address - blob->code >= blob->code_size)
		return add_blob(cache, address);
	if (blob->kind == BLOB_INTERPRETER ||
	    hotspot_has_lasted(cache->lifetimes, &blob->sighting, true))
		return blob;
	if (!hotspot_blob_is_still_there(cache->lifetimes->jvm, blob)) {
		hotspot_note_freed_code(cache->lifetimes);
		return add_blob(cache, address);
	}
	if (may_be_unfinished(blob))
		return read_again(cache, blob, address);
	hotspot_note_sighting(cache->lifetimes, &blob->sighting);
	return blob;
}
