#include "runtimes/hotspot/layout.h"

#include "base/cleanup.h"

#define LONGEST_TABLE (256 * KIB)
#define LONGEST_NAME 48
#define ANY 0, UINT8_MAX
#define SINCE(release) release, UINT8_MAX
#define UNTIL(release) 0, release
#define ONLY_SURVEYED 0, 0
#define IN(member) offsetof(struct hotspot_layout, member)

static const struct hotspot_field fields[] = {
	{ "StubRoutines", "_call_stub_return_address", IN(call_stub_return), ANY },
	{ "AbstractInterpreter", "_code", IN(interpreter), ANY },
	{ "Universe", "_collectedHeap", IN(java_heap), ANY },
	{ "PerfMemory", "_start", IN(counters_start), ANY },
	{ "PerfMemory", "_top", IN(counters_top), ANY },
	{ "CollectedHeap", "_total_collections", IN(heap_collections), ANY },

	{ "JVMFlag", "flags", IN(flags), SINCE(11) },
	{ "JVMFlag", "numFlags", IN(flag_count), SINCE(11) },
	{ "JVMFlag", "_name", IN(flag_name), SINCE(11) },
	{ "JVMFlag", "_addr", IN(flag_value), SINCE(11) },
	{ "JVMFlag", NULL, IN(sizeof_flag), SINCE(11) },
	{ "Flag", "flags", IN(flags), ONLY_SURVEYED },
	{ "Flag", "numFlags", IN(flag_count), ONLY_SURVEYED },
	{ "Flag", "_name", IN(flag_name), ONLY_SURVEYED },
	{ "Flag", "_addr", IN(flag_value), ONLY_SURVEYED },
	{ "Flag", NULL, IN(sizeof_flag), ONLY_SURVEYED },
	{ "Flag", NULL, IN(has_old_flags), ONLY_SURVEYED },
	{ "NotificationThread", NULL, IN(has_notifier), ONLY_SURVEYED },

	{ "CodeCache", "_heap", IN(code_heaps), UNTIL(8) },
	{ "CodeCache", "_heaps", IN(code_heaps), SINCE(11) },
	{ "GenericGrowableArray", "_len", IN(array_length), UNTIL(11) },
	{ "GrowableArrayBase", "_len", IN(array_length), SINCE(17) },
	{ "GrowableArray<int>", "_data", IN(array_data), ANY },
	{ "CodeHeap", "_memory", IN(heap_memory), ANY },
	{ "CodeHeap", "_segmap", IN(heap_segments), ANY },
	{ "CodeHeap", "_log2_segment_size", IN(heap_segment_shift), ANY },
	{ "VirtualSpace", "_low_boundary", IN(space_start), ANY },
	{ "VirtualSpace", "_high_boundary", IN(space_end), ANY },
	{ "HeapBlock::Header", "_used", IN(block_used), ANY },
	{ "HeapBlock", NULL, IN(sizeof_block), ANY },

	{ "CodeBlob", "_name", IN(blob_name), ANY },
	{ "CodeBlob", "_size", IN(blob_size), ANY },
	{ "CodeBlob", "_frame_size", IN(blob_frame_size), ANY },
	{ "CodeBlob", "_frame_complete_offset", IN(blob_frame_complete), ANY },
	{ "CodeBlob", "_code_offset", IN(blob_code), UNTIL(8) },
	{ "CodeBlob", "_code_begin", IN(blob_code), 11, 21 },
	{ "CodeBlob", "_code_offset", IN(blob_code), SINCE(25) },
	{ "CodeBlob", "_data_offset", IN(blob_data), ANY },
	{ "CodeBlob", "_oop_maps", IN(blob_oop_maps), ANY },
	{ "OopMapSet", "_om_count", IN(oop_map_count), UNTIL(8) },
	{ "ImmutableOopMapSet", "_count", IN(oop_map_count), SINCE(11) },
	{ "CodeBlob", "_mutable_data", IN(blob_mutable_data), SINCE(25) },
	{ "CodeBlob", "_mutable_data_size", IN(blob_mutable_size), SINCE(25) },
	{ "CodeBlob", "_relocation_size", IN(blob_relocation_size), SINCE(25) },

	{ "CompiledMethod", "_method", IN(nmethod_method), 11, 21 },
	{ "CompiledMethod", "_scopes_data_begin", IN(nmethod_scopes), 11, 21 },
	{ "CompiledMethod", "_deopt_handler_begin", IN(nmethod_deopt), 11, 21 },
	{ "CompiledMethod", "_deopt_mh_handler_begin", IN(nmethod_handle_deopt), 11, 21 },
	{ "nmethod", "_method", IN(nmethod_method), UNTIL(8) },
	{ "nmethod", "_scopes_data_offset", IN(nmethod_scopes), UNTIL(8) },
	{ "nmethod", "_deoptimize_offset", IN(nmethod_deopt), UNTIL(8) },
	{ "nmethod", "_deoptimize_mh_offset", IN(nmethod_handle_deopt), UNTIL(8) },
	{ "nmethod", "_method", IN(nmethod_method), SINCE(25) },
	{ "nmethod", "_scopes_data_offset", IN(nmethod_scopes), SINCE(25) },
	{ "nmethod", "_deopt_handler_offset", IN(nmethod_deopt), SINCE(25) },
	{ "nmethod", "_deopt_mh_handler_offset", IN(nmethod_handle_deopt), SINCE(25) },
	{ "nmethod", "_immutable_data", IN(nmethod_immutable_data), SINCE(25) },
	{ "nmethod", "_immutable_data_size", IN(nmethod_immutable_size), SINCE(25) },
	{ "nmethod", "_metadata_offset", IN(nmethod_metadata), UNTIL(21) },
	{ "nmethod", "_dependencies_offset", IN(nmethod_dependencies), UNTIL(21) },
	{ "nmethod", "_scopes_pcs_offset", IN(nmethod_pcs), ANY },
	{ "nmethod", "_compile_id", IN(nmethod_id), ANY },
	{ "nmethod", "_comp_level", IN(nmethod_level), ANY },
	{ "nmethod", "_stub_offset", IN(nmethod_stubs), ANY },
	{ "nmethod", "_orig_pc_offset", IN(nmethod_original_pc), ANY },
	{ "nmethod", NULL, IN(sizeof_nmethod), ANY },
	{ "PcDesc", "_pc_offset", IN(pc_offset), ANY },
	{ "PcDesc", "_scope_decode_offset", IN(pc_scope), ANY },
	{ "PcDesc", NULL, IN(sizeof_pc), ANY },

	{ "Method", "_constMethod", IN(method_constant), ANY },
	{ "ConstMethod", "_constants", IN(constant_pool), ANY },
	{ "ConstMethod", "_constMethod_size", IN(constant_size), ANY },
	{ "ConstMethod", "_flags", IN(constant_flags), UNTIL(17) },
	{ "ConstMethod", "_flags._flags", IN(constant_flags), SINCE(21) },
	{ "ConstMethod", "_code_size", IN(constant_code_size), ANY },
	{ "ConstMethod", "_name_index", IN(constant_name), ANY },
	{ "ConstMethod", "_signature_index", IN(constant_signature), ANY },
	{ "ConstMethod", NULL, IN(sizeof_constant), ANY },
	{ "ConstantPool", "_pool_holder", IN(pool_holder), ANY },
	{ "ConstantPool", "_length", IN(pool_length), ANY },
	{ "ConstantPool", "_source_file_name_index", IN(pool_source_file), SINCE(17) },
	{ "ConstantPool", NULL, IN(sizeof_pool), ANY },
	{ "InstanceKlass", "_source_file_name_index", IN(class_source_file), UNTIL(11) },
	{ "Klass", "_name", IN(class_name), ANY },
	{ "Symbol", "_length", IN(symbol_length), ANY },
	{ "Symbol", "_body", IN(symbol_body), ANY },

	{ "StubQueue", "_stub_buffer", IN(queue_buffer), ANY },
	{ "StubQueue", "_queue_end", IN(queue_end), ANY },
	{ "InterpreterCodelet", "_size", IN(codelet_size), ANY },
	{ "InterpreterCodelet", "_description", IN(codelet_description), ANY },
};

const struct hotspot_field *hotspot_field_at(size_t index)
{
	return index < ARRAY_SIZE(fields) ? &fields[index] : NULL;
}

struct loader {
	struct hotspot_layout *layout;
	struct vm_memory *memory;
	uint64_t exports[EXPORT_COUNT]; /* their values */
	bool is_found[ARRAY_SIZE(fields)];
};

static bool is_wanted(const struct loader *loader, const struct hotspot_field *field)
{
	unsigned release = loader->layout->release;

	return !release || (release >= field->first && release <= field->last);
}

static bool is_variable(const struct hotspot_field *field)
{
	return field->member < IN(array_length);
}

/* Gives 0 for a column that is outside the entry. */
static uint64_t read_column(const struct loader *loader, struct cursor entry,
			    enum hotspot_export column)
{
	return hotspot_field_in(entry, loader->exports[column], WORD_SIZE);
}

static void take_entry(struct loader *loader, struct cursor entry, const char *type, bool is_type)
{
	char name[LONGEST_NAME] = "";

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const struct hotspot_field *field = &fields[i];

		if (is_type != !field->name || !is_wanted(loader, field) ||
		    strcmp(field->type, type) != 0)
			continue;
		if (!is_type && !name[0])
			hotspot_read_text(loader->memory,
					  read_column(loader, entry, EXPORT_FIELD_NAME), name,
					  sizeof(name));
		if (!is_type && strcmp(field->name, name) != 0)
			continue;

		uint64_t value = read_column(loader, entry,
					     is_type		  ? EXPORT_TYPE_SIZE
					     : is_variable(field) ? EXPORT_FIELD_ADDRESS
								  : EXPORT_FIELD_OFFSET);

		if (!is_variable(field) && value >= HOTSPOT_LARGEST_TYPE - WORD_SIZE)
			continue;
		memcpy((char *)loader->layout + field->member, &value, sizeof(value));
		loader->is_found[i] = true;
	}
}

static void read_table(struct loader *loader, bool is_types)
{
	uint64_t stride = loader->exports[is_types ? EXPORT_TYPE_STRIDE : EXPORT_FIELD_STRIDE];
	AUTO_FREE uint8_t *bytes = alloc_bytes(LONGEST_TABLE);
	struct cursor table = cursor_over(
		bytes, vm_read_some(loader->memory,
				    loader->exports[is_types ? EXPORT_TYPES : EXPORT_FIELDS], bytes,
				    LONGEST_TABLE));
	char type[LONGEST_NAME] = "";
	uint64_t previous = 0;

	for (const uint8_t *at; stride && (at = cursor_take(&table, stride));) {
		struct cursor entry = cursor_over(at, stride);
		uint64_t address =
			read_column(loader, entry, is_types ? EXPORT_TYPE_NAME : EXPORT_FIELD_TYPE);

		if (!address)
			break;
		if (address != previous)
			hotspot_read_text(loader->memory, address, type, sizeof(type));
		previous = address;
		take_entry(loader, entry, type, is_types);
	}
}

static void read_fields(struct loader *loader, const uint64_t exports[EXPORT_COUNT], uint64_t bias)
{
	for (size_t i = 0; i < EXPORT_COUNT; i++)
		loader->exports[i] = vm_read_word(loader->memory, exports[i] + bias);
	read_table(loader, false);
}

void hotspot_layout_survey(struct hotspot_layout *layout, struct vm_memory *memory,
			   const uint64_t exports[EXPORT_COUNT])
{
	struct loader loader = { .layout = layout, .memory = memory };

	*layout = (struct hotspot_layout){ 0 };
	read_fields(&loader, exports, 0);
	read_table(&loader, true);
}

enum hotspot_layout_state hotspot_layout_load(struct hotspot_layout *layout,
					      struct vm_memory *memory,
					      const struct hotspot_build *build, uint64_t bias,
					      struct error *error)
{
	struct loader loader = { .layout = layout, .memory = memory };

	*layout = (struct hotspot_layout){ .release = build->release };
	read_fields(&loader, build->exports, bias);
	if (!layout->call_stub_return || !vm_read_word(memory, layout->call_stub_return))
		return LAYOUT_AWAITED;
	/* The library's constructors fill in part of the tables, and only now have surely run. */
	read_fields(&loader, build->exports, bias);
	read_table(&loader, true);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (loader.is_found[i] || !is_wanted(&loader, &fields[i]))
			continue;
		error_set(error, "its JDK %u does not describe %s%s%s", build->release,
			  fields[i].type, fields[i].name ? "::" : "", fields[i].name ?: "");
		return LAYOUT_UNKNOWN;
	}
	return LAYOUT_KNOWN;
}
