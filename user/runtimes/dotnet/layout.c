#include "runtimes/dotnet/layout.h"

#include <json-c/json.h>

#include "base/cleanup.h"
#include "runtimes/dotnet/release.h"
#include "runtimes/dotnet/unwind_info.h"

#define SMALLEST_BUILD (2 * MIB)
#define DESCRIPTOR_MAGIC 0x0043414443434e44
#define LARGEST_DESCRIPTION (256 * KIB)
#define MOST_POINTERS 512
#define CURE "; its dump will be used if that can be switched on"

struct descriptor {
	uint64_t magic;
	uint32_t flags, text_size;
	uint64_t text;
	uint32_t pointer_count, unused;
	uint64_t pointers;
};

static const struct {
	const char *type, *member;
	uint16_t in_8;
} fields[DOTNET_FIELDS] = {
	[FRAGMENT_NEXT] = { "RangeSectionFragment", "Next", 0 },
	[FRAGMENT_START] = { "RangeSectionFragment", "RangeBegin", 8 },
	[FRAGMENT_END] = { "RangeSectionFragment", "RangeEndOpen", 16 },
	[FRAGMENT_RANGE] = { "RangeSectionFragment", "RangeSection", 24 },
	[RANGE_START] = { "RangeSection", "RangeBegin", 0 },
	[RANGE_END] = { "RangeSection", "RangeEndOpen", 8 },
	[RANGE_FLAGS] = { "RangeSection", "Flags", 16 },
	[RANGE_MODULE] = { "RangeSection", "R2RModule", 32 },
	[RANGE_HEAP] = { "RangeSection", "HeapList", 40 },
	[HEAP_MAP_BASE] = { "CodeHeapListNode", "MapBase", 32 },
	[HEAP_MAP] = { "CodeHeapListNode", "HeaderMap", 40 },
	[HEADER_DESCRIPTOR] = { "RealCodeHeader", "MethodDesc", 24 },
	[HEADER_PART_COUNT] = { "RealCodeHeader", "NumUnwindInfos", 32 },
	[HEADER_PARTS] = { "RealCodeHeader", "UnwindInfos", 36 },
	[DESCRIPTOR_TOKEN] = { "MethodDesc", "Flags3AndTokenRemainder", 0 },
	[DESCRIPTOR_INDEX] = { "MethodDesc", "ChunkIndex", 2 },
	[DESCRIPTOR_FLAGS] = { "MethodDesc", "Flags", 6 },
	[DESCRIPTOR_CODE_DATA] = { "MethodDesc", "CodeData", 0 },
	[DYNAMIC_SIGNATURE] = { "StoredSigMethodDesc", "Sig", 8 },
	[DYNAMIC_SIGNATURE_SIZE] = { "StoredSigMethodDesc", "cSig", 16 },
	[DYNAMIC_NAME] = { "DynamicMethodDesc", "MethodName", 24 },
	[CHUNK_TYPE] = { "MethodDescChunk", "MethodTable", 0 },
	[CHUNK_TOKEN] = { "MethodDescChunk", "FlagsAndTokenRange", 18 },
	[CHUNK_SIZE] = { "MethodDescChunk", "!", 24 },
	[TYPE_FLAGS] = { "MethodTable", "MTFlags", 0 },
	[TYPE_INSTANCE_SIZE] = { "MethodTable", "BaseSize", 4 },
	[TYPE_MORE_FLAGS] = { "MethodTable", "MTFlags2", 8 },
	[TYPE_VIRTUALS] = { "MethodTable", "NumVirtuals", 12 },
	[TYPE_MODULE] = { "MethodTable", "Module", 24 },
	[TYPE_AUXILIARY] = { "MethodTable", "AuxiliaryData", 32 },
	[TYPE_CANONICAL] = { "MethodTable", "EEClassOrCanonMT", 40 },
	[TYPE_DICTIONARIES] = { "MethodTable", "PerInstInfo", 48 },
	[DICTIONARIES_COUNT] = { "GenericsDictInfo", "NumDicts", 4 },
	[DICTIONARIES_ARGUMENTS] = { "GenericsDictInfo", "NumTypeArgs", 6 },
	[PARAMETERISED_TYPE] = { "ParamTypeDesc", "TypeArg", 16 },
	[VERSION_CODE] = { "NativeCodeVersionNode", "NativeCode", 0 },
	[VERSION_NEXT] = { "NativeCodeVersionNode", "Next", 24 },
	[AUXILIARY_LOADER] = { "MethodTableAuxiliaryData", "LoaderModule", 8 },
	[CODE_DATA_VERSIONS] = { "MethodDescCodeData", "VersioningState", 0 },
	[VERSIONS_FIRST] = { "MethodDescVersioningState", "NativeCodeVersionNode", 16 },
	[MODULE_ALLOCATOR] = { "Module", "LoaderAllocator", 248 },
	[MODULE_ASSEMBLY] = { "Module", "PEAssembly", 272 },
	[MODULE_FLAGS] = { "Module", "Flags", 280 },
	[MODULE_PRECOMPILED] = { "Module", "ReadyToRunInfo", 0 },
	[ASSEMBLY_FILE] = { "PEAssembly", "PEImage", 8 },
	[FILE_LAYOUT] = { "PEImage", "LoadedImageLayout", 120 },
	[LAYOUT_BASE] = { "PEImageLayout", "Base", 8 },
	[PRECOMPILED_HEADER] = { "ReadyToRunInfo", "ReadyToRunHeader", 16 },
	[PRECOMPILED_COMPOSITE] = { "ReadyToRunInfo", "CompositeInfo", 40 },
	[PRECOMPILED_ENTRIES] = { "ReadyToRunInfo", "EntryPointToMethodDescMap", 432 },
	[MAP_BUCKETS] = { "HashMap", "Buckets", 16 },
	[THREAD_FRAME] = { "Thread", "Frame", 16 },
};

/* The runtime gives each a new version when the way to read its structures changes. */
static const struct {
	const char *name;
	int newest;
} contracts[] = { { "ExecutionManager", 2 }, { "RuntimeTypeSystem", 1 }, { "Loader", 1 } };

static const struct {
	enum dotnet_field field;
	uint16_t offset;
} changed_in_9[] = {
	{ DESCRIPTOR_CODE_DATA, 8 }, { DYNAMIC_SIGNATURE, 16 }, { DYNAMIC_SIGNATURE_SIZE, 24 },
	{ DYNAMIC_NAME, 32 },	     { MODULE_ASSEMBLY, 280 },	{ MODULE_FLAGS, 296 },
	{ THREAD_FRAME, 8 },
};

void dotnet_layout_init(struct dotnet_layout *layout, unsigned release)
{
	/* Each of these comes after one lock. */
	static const enum dotnet_field shifted[] = { MODULE_ALLOCATOR, MODULE_ASSEMBLY,
						     MODULE_FLAGS, PRECOMPILED_ENTRIES };

	layout->release = release;
	for (size_t i = 0; i < DOTNET_FIELDS; i++)
		layout->offsets[i] = fields[i].in_8;
	for (size_t i = 0; release > 8 && i < ARRAY_SIZE(changed_in_9); i++)
		layout->offsets[changed_in_9[i].field] = changed_in_9[i].offset;
	for (size_t i = 0; i < ARRAY_SIZE(shifted); i++)
		layout->offsets[shifted[i]] += dotnet_machine.lock_growth;
}

static struct json_object *member_of(struct json_object *top, const char *group, const char *name)
{
	return json_object_object_get(json_object_object_get(top, group), name);
}

/* A number may be in a list, before its type. A place among the pointers is in one more. */
static int number_in(struct json_object *value)
{
	while (json_object_is_type(value, json_type_array))
		value = json_object_array_get_idx(value, 0);
	return json_object_is_type(value, json_type_int) ? json_object_get_int(value) : -1;
}

static bool take_offsets(struct dotnet_layout *layout, struct json_object *top, struct error *error)
{
	for (size_t i = 0; i < DOTNET_FIELDS; i++) {
		int offset = number_in(json_object_object_get(
			member_of(top, "types", fields[i].type), fields[i].member));

		if (offset < 0 ||
		    offset > (i < WHOLE_FIELDS ? DOTNET_OBJECT_SIZE - WORD_SIZE : UINT16_MAX))
			return error_fail(error, "its .NET does not say where %s.%s is" CURE,
					  fields[i].type, fields[i].member);
		layout->offsets[i] = (uint16_t)offset;
	}
	return true;
}

static bool knows_contracts(struct json_object *top, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(contracts); i++) {
		const char *version =
			json_object_get_string(member_of(top, "contracts", contracts[i].name))
				?: "";
		long number = strtol(version + (*version == 'c'), NULL, 10);

		if (number < 1 || number > contracts[i].newest)
			return error_fail(error, "its .NET has a newer %s than jitprof knows" CURE,
					  contracts[i].name);
	}
	return true;
}

static void put_json(struct json_object **object)
{
	json_object_put(*object);
}

bool dotnet_layout_describe(struct dotnet_layout *layout, const char *json, uint32_t globals[2],
			    struct error *error)
{
	CLEANUP(put_json) struct json_object *top = json_tokener_parse(json);
	int collector = number_in(member_of(top, "globals", "GCThread"));
	int range_map = number_in(member_of(top, "globals", "ExecutionManagerCodeRangeMapAddress"));

	/* Not every build has its release in it, but each release describes more than the last. */
	if (!member_of(top, "contracts", "ExecutionManager") && collector >= 0) {
		dotnet_layout_init(layout, 9);
		return true;
	}
	layout->release = DOTNET_NEWEST_KNOWN + !!member_of(top, "contracts", "DebugInfo");
	globals[0] = (uint32_t)collector;
	globals[1] = (uint32_t)range_map;
	if (globals[0] >= MOST_POINTERS || globals[1] >= MOST_POINTERS)
		return error_fail(error, "its .NET does not say where its code is listed" CURE);
	return knows_contracts(top, error) && take_offsets(layout, top, error);
}

static bool read_pointers(const struct elf_file *file, uint64_t address, void *out, size_t size)
{
	if (!elf_file_read(file, address, out, size))
		return false;
	elf_file_relocate(file, address, out, size / WORD_SIZE);
	return true;
}

static bool load_descriptor(struct dotnet_layout *layout, const struct elf_file *file,
			    uint64_t address, struct error *error)
{
	uint64_t words[sizeof(struct descriptor) / WORD_SIZE] = { 0 }, pointers[MOST_POINTERS];
	struct descriptor descriptor;
	uint32_t globals[2] = { 0 };

	read_pointers(file, address, words, sizeof(words));
	memcpy(&descriptor, words, sizeof(descriptor));

	size_t size = MIN(descriptor.text_size, LARGEST_DESCRIPTION);
	AUTO_FREE char *json = alloc_zeroed(size + 1, 1);

	if (descriptor.magic != DESCRIPTOR_MAGIC ||
	    !elf_file_read(file, descriptor.text, json, size))
		return error_fail(error, "its .NET describes itself in an unknown way" CURE);
	if (!dotnet_layout_describe(layout, json, globals, error))
		return false;
	if (layout->release == 9)
		return true;
	if (!read_pointers(file, descriptor.pointers, pointers,
			   (MAX(globals[0], globals[1]) + 1) * sizeof(*pointers)))
		return error_fail(error, "its .NET's file is damaged; install it again");
	layout->capture.collector = pointers[globals[0]];
	layout->range_map = pointers[globals[1]];
	return true;
}

struct exports {
	uint64_t variables, variables_size, descriptor;
};

static void note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	struct exports *exports = context;

	if (!strcmp(name, "g_dacTable")) {
		exports->variables = symbol->st_value;
		exports->variables_size = symbol->st_size;
	} else if (!strcmp(name, "DotNetRuntimeContractDescriptor")) {
		exports->descriptor = symbol->st_value;
	}
}

/* A distribution's own build may not give its release. Gives 0 if nothing tells. */
static unsigned find_release(const struct elf_file *file, const struct exports *exports)
{
	struct dotnet_release release;

	if (dotnet_read_release(file, &release))
		return release.major;
	return exports->variables_size &&
			       exports->variables_size == dotnet_machine.variables_size_in_8
		       ? 8
		       : 0;
}

enum vm_presence dotnet_layout_load(struct dotnet_layout *layout, const struct elf_file *file,
				    struct error *error)
{
	struct exports exports = { 0 };

	if (file->is_64_bit && (size_t)file->status.st_size >= SMALLEST_BUILD)
		elf_visit_exports(file, note_export, &exports);
	if (!exports.variables)
		return VM_ABSENT;

	unsigned release = exports.descriptor ? 0 : find_release(file, &exports);

	if (release == 8 || release == 9) {
		dotnet_layout_init(layout, release);
	} else if (!exports.descriptor) {
		error_set(error, "its .NET is not 8 or 9, and does not describe itself");
		return VM_UNREADABLE;
	} else if (!load_descriptor(layout, file, exports.descriptor, error)) {
		return VM_UNREADABLE;
	}
	layout->variables = exports.variables;
	layout->capture.is_indirect = !layout->range_map;
	if (layout->capture.is_indirect)
		layout->capture.collector = exports.variables + VARIABLE_COLLECTOR * WORD_SIZE;
	layout->capture.frame_offset = layout->offsets[THREAD_FRAME];
	return VM_READABLE;
}
