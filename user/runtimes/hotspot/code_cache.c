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
		.start = vm_read_word(jvm->memory, memory + layout->space_start),
		.end = vm_read_word(jvm->memory, memory + layout->space_end),
		.segment_map = vm_read_word(jvm->memory,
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

	if (jvm->layout.only_code_heap) {
		add_heap(cache, vm_read_word(jvm->memory, jvm->layout.only_code_heap));
		return;
	}

	uint64_t heaps = vm_read_word(jvm->memory, jvm->layout.code_heaps);
	uint64_t count = hotspot_read_number(jvm, heaps + jvm->layout.array_length, 4);
	uint64_t items = vm_read_word(jvm->memory, heaps + jvm->layout.array_data);

	for (uint64_t i = 0; i < MIN(count, HOTSPOT_HEAPS_MAX); i++)
		add_heap(cache, vm_read_word(jvm->memory, items + i * WORD_SIZE));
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

		if (!vm_read(jvm->memory, heap->segment_map + first, map, segment + 1 - first))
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

	vm_read_some(jvm->memory, blob - layout->sizeof_block, block,
		     layout->sizeof_block + layout->sizeof_nmethod);
	memcpy(header->bytes, block + layout->sizeof_block, sizeof(header->bytes));
	return block[layout->block_used];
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
	blob->stubs = blob->code.start + blob->code.size;
	if (!blob->level)
		return true;
	blob->stubs = blob->address + hotspot_field(header, layout->nmethod_stubs, 4);
	blob->deopt_handlers[0] =
		hotspot_place_in_blob(layout, blob->address, header, layout->nmethod_deopt);
	if (layout->nmethod_handle_deopt)
		blob->deopt_handlers[1] = hotspot_place_in_blob(layout, blob->address, header,
								layout->nmethod_handle_deopt);
	blob->original_pc_offset = (uint32_t)hotspot_field(header, layout->nmethod_original_pc, 4);
	return hotspot_scopes_read(&blob->scopes, jvm, blob->address, header);
}

static bool read_blob(struct hotspot_code_cache *cache, struct hotspot_blob *blob, uint64_t pc)
{
	struct hotspot_jvm *jvm = cache->lifetimes->jvm;
	const struct hotspot_layout *layout = &jvm->layout;
	struct hotspot_object header;

	if (!read_header(jvm, blob->address, &header))
		return false;

	uint64_t code = hotspot_place_in_blob(layout, blob->address, &header, layout->blob_code);
	uint64_t code_end = blob->address + hotspot_field(&header, layout->blob_data, 4);
	uint64_t frame_size = hotspot_field(&header, layout->blob_frame_size, 4) * WORD_SIZE;
	int16_t prologue_size = (int16_t)hotspot_field(&header, layout->blob_frame_complete, 2);

	blob->end = blob->address + hotspot_field(&header, layout->blob_size, 4);
	blob->code = vm_code_make(jvm->vm, VM_MACHINE_CODE, code, (uint32_t)(code_end - code));
	blob->frame_size = frame_size <= LARGEST_FRAME ? (uint32_t)frame_size : 0;
	blob->prologue_size = (uint32_t)MAX(prologue_size, 0);
	blob->name_address = hotspot_field(&header, layout->blob_name, WORD_SIZE);
	if (code < blob->address || pc < code || pc >= code_end || code_end > blob->end)
		return false;
	/* Every method has the same constant for its name. */
	if (blob->name_address != cache->name_address || kind_of(cache->name) != BLOB_METHOD)
		hotspot_read_text(jvm->memory, blob->name_address, cache->name,
				  sizeof(cache->name));
	cache->name_address = blob->name_address;
	blob->name = vm_routine(&jvm->vm->cache, cache->name)->name;
	blob->code.kind = kind_of(blob->name);
	return blob->name[0] &&
	       (blob->code.kind != BLOB_METHOD || read_method_fields(jvm, blob, &header));
}

bool hotspot_blob_is_still_there(struct hotspot_jvm *jvm, const struct hotspot_blob *blob)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct hotspot_object header;

	return read_header(jvm, blob->address, &header) &&
	       hotspot_field(&header, layout->blob_name, WORD_SIZE) == blob->name_address &&
	       hotspot_field(&header, layout->blob_size, 4) == blob->end - blob->address &&
	       (blob->code.kind != BLOB_METHOD ||
		hotspot_field(&header, layout->nmethod_id, 4) == blob->compile_id);
}

static struct hotspot_blob *add_blob(struct hotspot_code_cache *cache, uint64_t address)
{
	struct hotspot_jvm *jvm = cache->lifetimes->jvm;
	uint64_t block = find_block(jvm, find_heap(cache, address), address);
	struct hotspot_blob found = { .address = block + jvm->layout.sizeof_block };

	/* Code that was replaced meanwhile would have its own id, and its successor's scopes. */
	if (!block || !read_blob(cache, &found, address) ||
	    !hotspot_blob_is_still_there(jvm, &found))
		return NULL;

	struct hotspot_blob *blob = arena_copy(&jvm->vm->cache.arena, &found, sizeof(found));

	vm_codes_add(&jvm->vm->codes, &blob->code);
	hotspot_note_read(cache->lifetimes, &blob->lifetime);
	return blob;
}

/* A stale word on a stack can lead to code that the JVM is still writing. */
static bool may_be_unfinished(const struct hotspot_blob *blob)
{
	return blob->code.kind == BLOB_METHOD && !blob->lifetime.ran &&
	       blob->lifetime.last < blob->lifetime.first + LONGEST_INSTALLING;
}

static bool is_current(struct hotspot_lifetimes *lifetimes, struct hotspot_blob *blob)
{
	if (blob->code.kind == BLOB_INTERPRETER ||
	    hotspot_has_lasted(lifetimes, &blob->lifetime, true))
		return true;
	if (may_be_unfinished(blob))
		return false;
	if (hotspot_blob_is_still_there(lifetimes->jvm, blob)) {
		hotspot_note_read(lifetimes, &blob->lifetime);
		return true;
	}
	hotspot_note_freed_code(lifetimes, &blob->lifetime);
	blob->code.is_displaced = true;
	return false;
}

struct hotspot_blob *hotspot_blob_find(struct hotspot_code_cache *cache, uint64_t address)
{
	if (!find_heap(cache, address))
		return NULL;

	struct vm_code *code = vm_codes_find(&cache->lifetimes->jvm->vm->codes, address);
	struct hotspot_blob *old =
		code && !code->is_displaced ? CONTAINER_OF(code, struct hotspot_blob, code) : NULL;

	if (old && is_current(cache->lifetimes, old))
		return old;

	struct hotspot_blob *blob = add_blob(cache, address);

	if (old && blob && blob->address == old->address && blob->compile_id &&
	    blob->compile_id == old->compile_id)
		blob->lifetime.first = old->lifetime.first;
	return blob;
}

struct hotspot_blob *hotspot_blob_recall(struct hotspot_code_cache *cache,
					 const struct cached_pc *where)
{
	struct vm_code *code = vm_cached_code(cache->lifetimes->jvm->vm, where);
	struct hotspot_blob *blob = code ? CONTAINER_OF(code, struct hotspot_blob, code) : NULL;

	return blob && is_current(cache->lifetimes, blob) ? blob : NULL;
}
