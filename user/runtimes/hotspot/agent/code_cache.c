#include "runtimes/hotspot/agent/code_cache.h"

#include <dlfcn.h>
#include <string.h>

#define FREE_SEGMENT 0xff
#define FIELD(type, base, offset) (*(type const *)((const char *)(base) + (offset)))

struct tables {
	void *jvm;
	bool failed;
};

static uintptr_t exported(struct tables *tables, const char *name)
{
	const uintptr_t *variable = dlsym(tables->jvm, name);

	tables->failed |= !variable;
	return variable ? *variable : 0;
}

/* `column` names the export that gives the place, in an entry, of what is wanted. */
static uintptr_t find_field(struct tables *tables, const char *type, const char *field,
			    const char *column)
{
	const char *entry = (const char *)exported(tables, "gHotSpotVMStructs");
	uintptr_t stride = exported(tables, "gHotSpotVMStructEntryArrayStride");
	uintptr_t type_name = exported(tables, "gHotSpotVMStructEntryTypeNameOffset");
	uintptr_t field_name = exported(tables, "gHotSpotVMStructEntryFieldNameOffset");
	uintptr_t wanted = exported(tables, column);

	for (; !tables->failed && entry && FIELD(char *, entry, type_name); entry += stride)
		if (!strcmp(FIELD(char *, entry, type_name), type) &&
		    !strcmp(FIELD(char *, entry, field_name), field))
			return FIELD(uintptr_t, entry, wanted);
	tables->failed = true;
	return 0;
}

static ptrdiff_t offset_of(struct tables *tables, const char *type, const char *field)
{
	return (ptrdiff_t)find_field(tables, type, field, "gHotSpotVMStructEntryOffsetOffset");
}

static const void *address_of(struct tables *tables, const char *type, const char *field)
{
	return (const void *)find_field(tables, type, field, "gHotSpotVMStructEntryAddressOffset");
}

static bool has_field(struct tables tables, const char *type, const char *field)
{
	offset_of(&tables, type, field);
	return !tables.failed;
}

static ptrdiff_t size_of(struct tables *tables, const char *type)
{
	const char *entry = (const char *)exported(tables, "gHotSpotVMTypes");
	uintptr_t stride = exported(tables, "gHotSpotVMTypeEntryArrayStride");
	uintptr_t type_name = exported(tables, "gHotSpotVMTypeEntryTypeNameOffset");
	uintptr_t size = exported(tables, "gHotSpotVMTypeEntrySizeOffset");

	for (; !tables->failed && entry && FIELD(char *, entry, type_name); entry += stride)
		if (!strcmp(FIELD(char *, entry, type_name), type))
			return FIELD(ptrdiff_t, entry, size);
	tables->failed = true;
	return 0;
}

/* `tables` is a copy, since JDK 8 has neither these fields nor Graal. */
static bool uses_graal(struct tables tables)
{
	const char *const *flags = address_of(&tables, "JVMFlag", "flags");
	const size_t *count = address_of(&tables, "JVMFlag", "numFlags");
	ptrdiff_t name = offset_of(&tables, "JVMFlag", "_name");
	ptrdiff_t value = offset_of(&tables, "JVMFlag", "_addr");
	size_t size = (size_t)size_of(&tables, "JVMFlag");

	for (size_t i = 0; !tables.failed && i < *count; i++) {
		const char *flag = *flags + i * size;

		if (FIELD(char *, flag, name) &&
		    !strcmp(FIELD(char *, flag, name), "UseJVMCICompiler"))
			return *FIELD(bool *, flag, value);
	}
	return false;
}

void code_cache_init(struct code_cache *cache, const void *in_jvm)
{
	struct tables tables = { 0 };
	Dl_info library;

	if (!dladdr(in_jvm, &library))
		return;
	tables.jvm = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (!tables.jvm)
		return;

	/* JDK 8 has one heap, and 8 and 11 have another name for the base of their arrays. */
	bool has_one_heap = has_field(tables, "CodeCache", "_heap");
	const char *array = has_field(tables, "GrowableArrayBase", "_len") ? "GrowableArrayBase"
									   : "GenericGrowableArray";

	*cache = (struct code_cache){
		.heaps = address_of(&tables, "CodeCache", has_one_heap ? "_heap" : "_heaps"),
		.has_one_heap = has_one_heap,
		.array_length = offset_of(&tables, array, "_len"),
		.array_data = offset_of(&tables, "GrowableArray<int>", "_data"),
		.heap_memory = offset_of(&tables, "CodeHeap", "_memory"),
		.heap_segment_map = offset_of(&tables, "CodeHeap", "_segmap"),
		.heap_segment_shift = offset_of(&tables, "CodeHeap", "_log2_segment_size"),
		.space_low = offset_of(&tables, "VirtualSpace", "_low"),
		.space_high = offset_of(&tables, "VirtualSpace", "_high"),
		.block_size = size_of(&tables, "HeapBlock"),
		.blob_frame_size = offset_of(&tables, "CodeBlob", "_frame_size"),
		.method_level = offset_of(&tables, "nmethod", "_comp_level"),
		.top_tier = uses_graal(tables) ? "Graal" : "C2",
	};
	cache->is_known = !tables.failed;
	dlclose(tables.jvm);
}

/* A heap is cut into segments. A byte for each says how far back to go towards its block. */
static const char *find_in_heap(const struct code_cache *cache, const char *heap, const char *code)
{
	const char *low = FIELD(char *, heap, cache->heap_memory + cache->space_low);
	const char *high = FIELD(char *, heap, cache->heap_memory + cache->space_high);
	const uint8_t *map = FIELD(uint8_t *, heap, cache->heap_segment_map + cache->space_low);
	int shift = FIELD(int, heap, cache->heap_segment_shift);

	if (code < low || code >= high)
		return NULL;

	size_t segment = (size_t)(code - low) >> shift;

	for (uint8_t back; (back = map[segment]); segment -= back)
		if (back == FREE_SEGMENT || back > segment)
			return NULL;
	return low + (segment << shift) + cache->block_size;
}

static const char *find_blob(const struct code_cache *cache, const char *code)
{
	const char *heaps = cache->is_known ? *cache->heaps : NULL, *found = NULL;

	if (!heaps)
		return NULL;
	if (cache->has_one_heap)
		return find_in_heap(cache, heaps, code);
	for (int i = 0; !found && i < FIELD(int, heaps, cache->array_length); i++)
		found = find_in_heap(cache, FIELD(const char **, heaps, cache->array_data)[i],
				     code);
	return found;
}

struct blob code_cache_find(const struct code_cache *cache, const void *code, bool is_method)
{
	const char *const tiers[] = { "native", "C1", "C1", "C1", cache->top_tier };
	const char *found = find_blob(cache, code);
	struct blob blob = { 0 };

	if (!found)
		return blob;

	int words = FIELD(int, found, cache->blob_frame_size);

	blob.frame_size = words > 0 ? (size_t)words * sizeof(void *) : 0;
	/* The level is an int in some versions and a byte in others. */
	if (is_method &&
	    FIELD(uint8_t, found, cache->method_level) < sizeof(tiers) / sizeof(*tiers))
		blob.tier = tiers[FIELD(uint8_t, found, cache->method_level)];
	return blob;
}
