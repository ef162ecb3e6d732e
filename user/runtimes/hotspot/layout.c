#include "runtimes/hotspot/layout.h"

#include "base/cleanup.h"

#define LONGEST_TABLE (256 * KIB)
#define LONGEST_NAME 48
#define IN(member) offsetof(struct hotspot_layout, member)
#define WITH(member) NEEDED_WITH, IN(member)
#define WITHOUT(member) NEEDED_WITHOUT, IN(member)

/* Rows with the same member are its names in different releases, the newest first. */
static const struct hotspot_field fields[] = {
	{ "StubRoutines", "_call_stub_return_address", IN(call_stub_return) },
	{ "AbstractInterpreter", "_code", IN(interpreter) },
	{ "Universe", "_collectedHeap", IN(java_heap) },
	{ "PerfMemory", "_start", IN(counters_start) },
	{ "PerfMemory", "_top", IN(counters_top) },
	{ "CollectedHeap", "_total_collections", IN(heap_collections) },

	{ "JVMFlag", "flags", IN(flags) },
	{ "Flag", "flags", IN(flags) },
	{ "JVMFlag", "numFlags", IN(flag_count) },
	{ "Flag", "numFlags", IN(flag_count) },
	{ "JVMFlag", "_name", IN(flag_name) },
	{ "Flag", "_name", IN(flag_name) },
	{ "JVMFlag", "_addr", IN(flag_value) },
	{ "Flag", "_addr", IN(flag_value) },
	{ "JVMFlag", NULL, IN(sizeof_flag) },
	{ "Flag", NULL, IN(sizeof_flag) },
	{ "Flag", NULL, IN(has_old_flags), NOT_NEEDED },
	{ "NotificationThread", NULL, IN(has_notifier), NOT_NEEDED },

	{ "CodeCache", "_heaps", IN(code_heaps), WITHOUT(only_code_heap) },
	{ "CodeCache", "_heap", IN(only_code_heap), NOT_NEEDED },
	{ "GrowableArrayBase", "_len", IN(array_length) },
	{ "GenericGrowableArray", "_len", IN(array_length) },
	{ "GrowableArray<int>", "_data", IN(array_data) },
	{ "CodeHeap", "_memory", IN(heap_memory) },
	{ "CodeHeap", "_segmap", IN(heap_segments) },
	{ "CodeHeap", "_log2_segment_size", IN(heap_segment_shift) },
	{ "VirtualSpace", "_low_boundary", IN(space_start) },
	{ "VirtualSpace", "_high_boundary", IN(space_end) },
	{ "HeapBlock::Header", "_used", IN(block_used) },
	{ "HeapBlock", NULL, IN(sizeof_block) },

	{ "CodeBlob", "_name", IN(blob_name) },
	{ "CodeBlob", "_size", IN(blob_size) },
	{ "CodeBlob", "_frame_size", IN(blob_frame_size) },
	{ "CodeBlob", "_frame_complete_offset", IN(blob_frame_complete) },
	{ "CodeBlob", "_code_offset", IN(blob_code) },
	{ "CodeBlob", "_code_begin", IN(blob_code) },
	{ "CodeBlob", "_code_begin", IN(has_pointers), NOT_NEEDED },
	{ "CodeBlob", "_data_offset", IN(blob_data) },
	{ "CodeBlob", "_oop_maps", IN(blob_oop_maps) },
	{ "ImmutableOopMapSet", "_count", IN(oop_map_count) },
	{ "OopMapSet", "_om_count", IN(oop_map_count) },
	{ "CodeBlob", "_mutable_data", IN(blob_mutable_data), NOT_NEEDED },
	{ "CodeBlob", "_mutable_data_size", IN(blob_mutable_size), WITH(blob_mutable_data) },
	{ "CodeBlob", "_relocation_size", IN(blob_relocation_size), WITH(blob_mutable_data) },

	{ "nmethod", "_method", IN(nmethod_method) },
	{ "CompiledMethod", "_method", IN(nmethod_method) },
	{ "nmethod", "_scopes_data_offset", IN(nmethod_scopes) },
	{ "CompiledMethod", "_scopes_data_begin", IN(nmethod_scopes) },
	{ "nmethod", "_deopt_handler_entry_offset", IN(nmethod_deopt) },
	{ "nmethod", "_deopt_handler_offset", IN(nmethod_deopt) },
	{ "CompiledMethod", "_deopt_handler_begin", IN(nmethod_deopt) },
	{ "nmethod", "_deoptimize_offset", IN(nmethod_deopt) },
	{ "nmethod", "_deopt_mh_handler_offset", IN(nmethod_handle_deopt), NOT_NEEDED },
	{ "CompiledMethod", "_deopt_mh_handler_begin", IN(nmethod_handle_deopt), NOT_NEEDED },
	{ "nmethod", "_deoptimize_mh_offset", IN(nmethod_handle_deopt), NOT_NEEDED },
	{ "nmethod", "_immutable_data", IN(nmethod_immutable_data), NOT_NEEDED },
	{ "nmethod", "_immutable_data_size", IN(nmethod_immutable_size),
	  WITH(nmethod_immutable_data) },
	{ "nmethod", "_dependencies_offset", IN(nmethod_dependencies),
	  WITHOUT(nmethod_immutable_data) },
	{ "nmethod", "_metadata_offset", IN(nmethod_metadata), WITHOUT(blob_mutable_data) },
	{ "nmethod", "_scopes_pcs_offset", IN(nmethod_pcs) },
	{ "nmethod", "_compile_id", IN(nmethod_id) },
	{ "nmethod", "_comp_level", IN(nmethod_level) },
	{ "nmethod", "_stub_offset", IN(nmethod_stubs) },
	{ "nmethod", "_orig_pc_offset", IN(nmethod_original_pc) },
	{ "nmethod", NULL, IN(sizeof_nmethod) },
	{ "PcDesc", "_pc_offset", IN(pc_offset) },
	{ "PcDesc", "_scope_decode_offset", IN(pc_scope) },
	{ "PcDesc", NULL, IN(sizeof_pc) },

	{ "Method", "_constMethod", IN(method_constant) },
	{ "ConstMethod", "_constants", IN(constant_pool) },
	{ "ConstMethod", "_constMethod_size", IN(constant_size) },
	{ "ConstMethod", "_flags._flags", IN(constant_flags) },
	{ "ConstMethod", "_flags", IN(constant_flags) },
	{ "ConstMethod", "_code_size", IN(constant_code_size) },
	{ "ConstMethod", "_name_index", IN(constant_name) },
	{ "ConstMethod", "_signature_index", IN(constant_signature) },
	{ "ConstMethod", NULL, IN(sizeof_constant) },
	{ "ConstantPool", "_pool_holder", IN(pool_holder) },
	{ "ConstantPool", "_length", IN(pool_length) },
	{ "ConstantPool", "_source_file_name_index", IN(pool_source_file),
	  WITHOUT(class_source_file) },
	{ "ConstantPool", NULL, IN(sizeof_pool) },
	{ "InstanceKlass", "_source_file_name_index", IN(class_source_file), NOT_NEEDED },
	{ "Klass", "_name", IN(class_name) },
	{ "Symbol", "_length", IN(symbol_length) },
	{ "Symbol", "_length_and_refcount", IN(symbol_length), .skip = 2 },
	{ "Symbol", "_body", IN(symbol_body) },

	{ "StubQueue", "_stub_buffer", IN(queue_buffer) },
	{ "StubQueue", "_queue_end", IN(queue_end) },
	{ "InterpreterCodelet", "_size", IN(codelet_size) },
	{ "InterpreterCodelet", "_description", IN(codelet_description) },

	{ "ThreadsSMRSupport", "_java_thread_list", IN(thread_list), LOADED_LATE },
	{ "Threads", "_thread_list", IN(first_thread), LOADED_LATE },
	{ "ThreadsList", "_length", IN(list_length), LOADED_LATE },
	{ "ThreadsList", "_threads", IN(list_threads), LOADED_LATE },
	{ "JavaThread", "_next", IN(thread_next), LOADED_LATE },
	{ "JavaThread", "_stack_base", IN(thread_stack_base), LOADED_LATE },
	{ "JavaThread", "_stack_size", IN(thread_stack_size), LOADED_LATE },
	{ "JavaThread", "_threadObj", IN(thread_object), LOADED_LATE },
	{ "JavaThread", "_vthread", IN(thread_mounted), LOADED_LATE },
	{ "JavaThread", "_current_pending_monitor", IN(thread_pending_monitor), LOADED_LATE },
	{ "Thread", "_current_pending_monitor", IN(thread_pending_monitor), LOADED_LATE },
	{ "JavaThread", "_monitor_owner_id", IN(thread_owner_id), LOADED_LATE },
	{ "JavaThread", "_lock_stack", IN(thread_lock_stack), LOADED_LATE },
	{ "LockStack", "_top", IN(lock_stack_top), LOADED_LATE },
	{ "LockStack", "_base[0]", IN(lock_stack_base), LOADED_LATE },
	{ "ObjectMonitor", "_owner", IN(monitor_owner), LOADED_LATE },
	{ "ObjectMonitor", "_object", IN(monitor_object), LOADED_LATE },
	{ "ObjectMonitor", "_stack_locker", IN(monitor_stack_locker), LOADED_LATE },

	{ "CompressedOops", "_base", IN(reference_base), LOADED_LATE },
	{ "CompressedOops", "_narrow_oop._base", IN(reference_base), LOADED_LATE },
	{ "Universe", "_narrow_oop._base", IN(reference_base), LOADED_LATE },
	{ "CompressedOops", "_shift", IN(reference_shift), LOADED_LATE },
	{ "CompressedOops", "_narrow_oop._shift", IN(reference_shift), LOADED_LATE },
	{ "Universe", "_narrow_oop._shift", IN(reference_shift), LOADED_LATE },
	{ "CompressedKlassPointers", "_base", IN(class_base), LOADED_LATE },
	{ "CompressedKlassPointers", "_narrow_klass._base", IN(class_base), LOADED_LATE },
	{ "Universe", "_narrow_klass._base", IN(class_base), LOADED_LATE },
	{ "CompressedKlassPointers", "_shift", IN(class_shift), LOADED_LATE },
	{ "CompressedKlassPointers", "_narrow_klass._shift", IN(class_shift), LOADED_LATE },
	{ "Universe", "_narrow_klass._shift", IN(class_shift), LOADED_LATE },
	{ "ZGlobalsForVMStructs", "_instance_p", IN(z_globals), LOADED_LATE },
	{ "ZGlobalsForVMStructs", "_ZPointerLoadBadMask", IN(z_bad_mask), LOADED_LATE },
	{ "ZGlobalsForVMStructs", "_ZPointerLoadShift", IN(z_shift), LOADED_LATE },
	{ "ZGlobalsForVMStructs", "_ZAddressBadMask", IN(z_old_bad_mask), LOADED_LATE },
	{ "XGlobalsForVMStructs", "_instance_p", IN(x_globals), LOADED_LATE },
	{ "XGlobalsForVMStructs", "_XAddressBadMask", IN(x_bad_mask), LOADED_LATE },

	{ "Klass", "_super", IN(class_super), LOADED_LATE },
	{ "Klass", "_layout_helper", IN(class_size), LOADED_LATE },
	{ "Klass", "_next_link", IN(class_next), LOADED_LATE },
	{ "Klass", "_class_loader_data", IN(class_loader), LOADED_LATE },
	{ "ClassLoaderData", "_klasses", IN(loader_classes), LOADED_LATE },
	{ "InstanceKlass", "_constants", IN(class_constants), LOADED_LATE },
	{ "InstanceKlass", "_methods", IN(class_methods), LOADED_LATE },
	{ "InstanceKlass", "_fieldinfo_stream", IN(class_field_stream), LOADED_LATE },
	{ "InstanceKlass", "_fields", IN(class_fields), LOADED_LATE },
	{ "InstanceKlass", "_java_fields_count", IN(class_field_count), LOADED_LATE },
};

const struct hotspot_field *hotspot_field_at(size_t index)
{
	return index < ARRAY_SIZE(fields) ? &fields[index] : NULL;
}

struct loader {
	struct hotspot_layout *layout;
	struct vm_memory *memory;
	uint64_t exports[EXPORT_COUNT]; /* their values */
	bool is_late;
	bool is_found[ARRAY_SIZE(fields)];
};

static uint64_t *member_at(const struct loader *loader, size_t offset)
{
	return (uint64_t *)((char *)loader->layout + offset);
}

/* Whether one of the first `count` rows has given that member its value. */
static bool is_filled(const struct loader *loader, size_t member, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (loader->is_found[i] && fields[i].member == member)
			return true;
	return false;
}

static bool is_needed(const struct loader *loader, const struct hotspot_field *field)
{
	if (field->need != NEEDED_WITH && field->need != NEEDED_WITHOUT)
		return field->need == NEEDED;
	return (*member_at(loader, field->other) != 0) == (field->need == NEEDED_WITH);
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
	size_t limit = loader->is_late ? HOTSPOT_LARGEST_THREAD : HOTSPOT_LARGEST_TYPE;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const struct hotspot_field *field = &fields[i];

		if (is_type != !field->name || loader->is_late != (field->need == LOADED_LATE) ||
		    strcmp(field->type, type) != 0)
			continue;
		if (!is_type && !name[0])
			hotspot_read_text(loader->memory,
					  read_column(loader, entry, EXPORT_FIELD_NAME), name,
					  sizeof(name));
		if ((!is_type && strcmp(field->name, name) != 0) ||
		    is_filled(loader, field->member, i))
			continue;

		uint64_t value = read_column(loader, entry,
					     is_type		  ? EXPORT_TYPE_SIZE
					     : is_variable(field) ? EXPORT_FIELD_ADDRESS
								  : EXPORT_FIELD_OFFSET) +
				 field->skip;

		if (!is_variable(field) && value >= limit - WORD_SIZE)
			continue;
		*member_at(loader, field->member) = value;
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

void hotspot_layout_load_late(struct hotspot_layout *layout, struct vm_memory *memory,
			      const struct hotspot_build *build, uint64_t bias)
{
	struct loader loader = { .layout = layout, .memory = memory, .is_late = true };

	read_fields(&loader, build->exports, bias);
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
		if (is_filled(&loader, fields[i].member, ARRAY_SIZE(fields)) ||
		    !is_needed(&loader, &fields[i]))
			continue;
		error_set(error, "its JDK %u does not describe %s%s%s", build->release,
			  fields[i].type, fields[i].name ? "::" : "", fields[i].name ?: "");
		return LAYOUT_UNKNOWN;
	}
	return LAYOUT_KNOWN;
}
