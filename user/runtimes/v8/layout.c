#include "runtimes/v8/layout.h"

#include "base/text.h"
#include "elf/symbols.h"

/* The smallest build is some 40 MB, and other files are not worth searching. */
#define SMALLEST_BUILD (16 * MIB)
#define VERSION_PREFIX "_ZN2v88internal7Version"

// clang-format off
static const struct v8_layout versions[] = {
	{
		.major = 10, .minor = 2, /* Node 18 */
		.function_shared = 24, .shared_name = 16, .shared_script = 32,
		.script_source_url = 104,
		.bytecode_positions = 32, .bytecode_data = 56,
		.code_header = ALIGN_UP(72, V8_CODE_ALIGNMENT), .code_size = 40, .code_flags = 48,
		.code_deopt_data = 16, .code_positions = 24,
		.deopt_inlined_count = 1, .deopt_literals = 2, .deopt_id = 5,
		.deopt_shared = 6, .deopt_inlinings = 7,
		.builtin_kind = 2, .baseline_kind = 11,
		.wasm_code_size = 32, .wasm_code_index = 48, .wasm_code_flags = 16,
		.wasm_turbofan_bit = 8,
		.logs_no_columns = true,
		.reaction_handler = 24, .microtask_after_scripts = 64,
		.state_pointer = 2, .state_after_pointer = 160, .has_late_top = true,
	},
	{
		.major = 11, .minor = 3, /* Node 20 */
		.function_shared = 24, .shared_name = 16, .shared_script = 32,
		.script_source_url = 112,
		.bytecode_positions = 32, .bytecode_data = 54,
		.code_header = 16, .code_start = 40, .code_size = 56, .code_flags = 48,
		.code_deopt_data = 16, .code_positions = 24,
		.deopt_inlined_count = 1, .deopt_literals = 2, .deopt_id = 5,
		.deopt_shared = 6, .deopt_inlinings = 7,
		.builtin_kind = 2, .baseline_kind = 11,
		.wasm_code_size = 24, .wasm_code_index = 44, .wasm_code_flags = 80,
		.wasm_turbofan_bit = 8,
		.reaction_handler = 24, .microtask_after_scripts = 64,
		.state_pointer = 1, .state_after_pointer = 160,
	},
	{
		.major = 12, .minor = 4, /* Node 22 */
		.function_shared = 32, .shared_name = 16, .shared_script = 32,
		.script_source_url = 112,
		.module_scope = 3,
		.bytecode_positions = 24, .bytecode_data = 64,
		.code_header = 32, .code_start = 40, .code_size = 52, .code_flags = 48,
		.code_deopt_data = 8, .code_positions = 16,
		.deopt_inlined_count = 1, .deopt_literals = 2, .deopt_id = 5,
		.deopt_shared = 6, .deopt_inlinings = 7,
		.builtin_kind = 2, .baseline_kind = 10,
		.wasm_code_size = 24, .wasm_code_index = 44, .wasm_code_flags = 80,
		.wasm_turbofan_bit = 8,
		.reaction_handler = 32, .microtask_after_scripts = 64,
		.state_pointer = 1, .state_after_pointer = 72, .has_page_records = true,
	},
	{
		.major = 12, .minor = 9, /* Node 23 */
		.function_shared = 32, .shared_name = 24, .shared_script = 40,
		.script_source_url = 112,
		.has_scope_positions = true, .module_scope = 5,
		.bytecode_positions = 24, .bytecode_data = 64,
		.code_header = 32, .code_start = 40, .code_size = 52, .code_flags = 48,
		.code_deopt_data = 8, .code_positions = 16,
		.deopt_inlined_count = 1, .deopt_literals = 2, .deopt_id = 5,
		.deopt_shared = 6, .deopt_inlinings = 7,
		.builtin_kind = 2, .baseline_kind = 10,
		.wasm_code_size = 24, .wasm_code_index = 48, .wasm_code_flags = 88,
		.wasm_turbofan_bit = 8,
		.reaction_handler = 32, .microtask_after_scripts = 56,
		.state_pointer = 1, .state_after_pointer = 72, .has_page_records = true,
	},
	{
		.major = 13, .minor = 6, /* Node 24 */
		.function_shared = 32, .shared_name = 24, .shared_script = 40,
		.script_source_url = 112,
		.has_scope_positions = true, .module_scope = 5,
		.bytecode_positions = 24, .bytecode_data = 64,
		.code_header = 32, .code_start = 40, .code_size = 56, .code_flags = 52,
		.code_deopt_data = 8, .code_positions = 16,
		.deopt_inlined_count = 1, .deopt_literals = 3, .deopt_id = 6,
		.deopt_shared = 7, .deopt_inlinings = 8,
		.builtin_kind = 2, .baseline_kind = 10,
		.wasm_code_size = 32, .wasm_code_index = 56, .wasm_code_flags = 96,
		.wasm_turbofan_bit = 8,
		.regexp_prefix = "RegExp.>",
		.has_maglev_deopts = true,
		.counts_free_words = true,
		.reaction_handler = 32, .microtask_after_scripts = 56,
		.state_pointer = 1, .state_after_pointer = 72, .has_page_records = true,
	},
	{
		.major = 14, .minor = 1, /* Node 25 */
		.function_shared = 32, .shared_name = 24, .shared_script = 40,
		.script_source_url = 112,
		.has_scope_positions = true, .module_scope = 5,
		.bytecode_positions = 24, .bytecode_data = 64, .has_wide_position_flags = true,
		.code_header = 32, .code_start = 40, .code_size = 56, .code_flags = 52,
		.code_deopt_data = 8, .code_positions = 16,
		.deopt_inlined_count = 1, .deopt_literals = 3, .deopt_id = 6,
		.deopt_shared = 7, .deopt_inlinings = 8,
		.builtin_kind = 2, .baseline_kind = 10,
		.wasm_code_size = 32, .wasm_code_index = 56, .wasm_code_flags = 100,
		.wasm_turbofan_bit = 16,
		.regexp_prefix = "RegExp.>",
		.reaction_handler = 32, .microtask_after_scripts = 56,
		.state_pointer = 1, .state_after_pointer = 72, .has_page_records = true,
		.counts_free_words = true,
	},
	{
		.major = 14, .minor = 6, /* Node 26 */
		.function_shared = 32, .shared_name = 24, .shared_script = 40,
		.script_source_url = 112,
		.has_scope_positions = true, .module_scope = 5,
		.bytecode_positions = 24, .bytecode_data = 64, .has_wide_position_flags = true,
		.code_header = 32, .code_start = 40, .code_size = 56, .code_flags = 52,
		.code_deopt_data = 8, .code_positions = 16,
		.deopt_inlined_count = 1, .deopt_literals = 3, .deopt_id = 6,
		.deopt_shared = 7, .deopt_inlinings = 8,
		.builtin_kind = 3, .baseline_kind = 11,
		.wasm_code_size = 32, .wasm_code_index = 56, .wasm_code_flags = 120,
		.wasm_turbofan_bit = 16,
		.regexp_prefix = "RegExp.<",
		.reaction_handler = 32, .microtask_after_scripts = 56,
		.state_pointer = 1, .state_after_pointer = 72, .has_page_records = true,
		.counts_free_words = true,
	},
};
// clang-format on

enum use {
	REQUIRED,
	OPTIONAL,
	CHECKED, /* against the table, if it is exported */
	FIXED,	 /* the same, for what has no place in the table */
};

#define FIELD(member) offsetof(struct v8_layout, member)
#define IS(value) 0, FIXED, value

/* Each is the start of a name after "v8dbg_". The rest is a C++ type, which varies. */
static const struct constant {
	const char *prefix;
	size_t field;
	enum use use;
	int plus; /* what a constant that is checked must exceed its field by, or else be */
} constants[] = {
	{ "type_Map__", FIELD(types.map), REQUIRED },
	{ "type_Oddball__", FIELD(types.oddball), REQUIRED },
	{ "type_Script__", FIELD(types.script), REQUIRED },
	{ "type_SharedFunctionInfo__", FIELD(types.shared), REQUIRED },
	{ "type_ScopeInfo__", FIELD(types.scope), REQUIRED },
	{ "type_Code__", FIELD(types.code), REQUIRED },
	{ "type_BytecodeArray__", FIELD(types.bytecode), REQUIRED },
	{ "type_DebugInfo__", FIELD(types.debug_info), REQUIRED },
	{ "type_InterpreterData__", FIELD(types.interpreter_data), REQUIRED },
	{ "type_UncompiledDataWithPreparseData__", FIELD(types.uncompiled_first), REQUIRED },
	{ "type_UncompiledDataWithoutPreparseDataWithJob__", FIELD(types.uncompiled_last),
	  REQUIRED },
	{ "type_ByteArray__", FIELD(types.byte_array), REQUIRED },
	{ "type_FixedArray__", FIELD(types.fixed_array), REQUIRED },
	{ "type_WeakFixedArray__", FIELD(types.weak_array), REQUIRED },
	{ "type_WeakArrayList__", FIELD(types.weak_list), REQUIRED },
	{ "type_JSRegExp__", FIELD(types.regexp), REQUIRED },
	{ "type_InstructionStream__", FIELD(types.instruction_stream), OPTIONAL },
	{ "type_SharedFunctionInfoWrapper__", FIELD(types.shared_wrapper), OPTIONAL },
	{ "type_IrRegExpData__", FIELD(types.regexp_data), OPTIONAL },
	{ "type_TrustedByteArray__", FIELD(types.trusted_byte_array), OPTIONAL },
	{ "type_TrustedFixedArray__", FIELD(types.trusted_array), OPTIONAL },
	{ "type_TrustedWeakFixedArray__", FIELD(types.trusted_weak_array), OPTIONAL },
	{ "type_ProtectedFixedArray__", FIELD(types.protected_array), OPTIONAL },
	{ "type_WasmModuleObject__", FIELD(types.wasm_module), OPTIONAL },
	{ "type_WasmInstanceObject__", FIELD(types.wasm_instance), OPTIONAL },
	{ "type_JSFunction__", FIELD(types.function), OPTIONAL },
	{ "type_JSPromise__", FIELD(types.promise), OPTIONAL },
	{ "type_PromiseCapability__", FIELD(types.capability), OPTIONAL },
	{ "type_PromiseReaction__", FIELD(types.reaction), OPTIONAL },
	{ "type_PromiseFulfillReactionJobTask__", FIELD(types.fulfill_job), OPTIONAL },
	{ "type_PromiseRejectReactionJobTask__", FIELD(types.reject_job), OPTIONAL },
	{ "type_JSAsyncFunctionObject__", FIELD(types.async_function), OPTIONAL },
	{ "type_JSAsyncGeneratorObject__", FIELD(types.async_generator), OPTIONAL },
	{ "frametype_WasmFrame", FIELD(wasm_frame), OPTIONAL },
	{ "frametype_WasmToJsFrame", FIELD(wasm_to_js_frame), OPTIONAL },
	{ "class_JSFunction__shared__", FIELD(function_shared), CHECKED },
	{ "class_SharedFunctionInfo__name_or_scope_info__", FIELD(shared_name), CHECKED },
	{ "class_SharedFunctionInfo__script", FIELD(shared_script), CHECKED },
	{ "class_BytecodeArray__data__", FIELD(bytecode_data), CHECKED },
	{ "class_InstructionStream__instruction_start__", FIELD(code_header), CHECKED },
	{ "class_Code__instruction_start__uintptr_t", FIELD(code_header), CHECKED },
	{ "class_Code__instruction_start__Address", FIELD(code_start), CHECKED },
	{ "class_Code__instruction_size__", FIELD(code_size), CHECKED },
	{ "class_Code__flags__", FIELD(code_flags), CHECKED },
	{ "DeoptimizationDataInlinedFunctionCountIndex", FIELD(deopt_inlined_count), CHECKED },
	{ "DeoptimizationDataLiteralArrayIndex", FIELD(deopt_literals), CHECKED },
	{ "DeoptimizationDataOptimizationIdIndex", FIELD(deopt_id), CHECKED },
	{ "DeoptimizationDataInliningPositionsIndex", FIELD(deopt_inlinings), CHECKED },
	{ "DeoptimizationDataSharedFunctionInfoIndex", FIELD(deopt_shared), CHECKED },
	{ "DeoptimizationDataWrappedSharedFunctionInfoIndex", FIELD(deopt_shared), CHECKED },
	{ "class_Code__deoptimization_data__", FIELD(code_deopt_data), CHECKED },
	{ "class_Code__source_position_table__", FIELD(code_positions), CHECKED },
	{ "CodeKindBaseline", FIELD(baseline_kind), CHECKED },
	{ "class_Map__instance_type__", IS(V8_MAP_TYPE) },
	{ "class_FixedArrayBase__length__", IS(V8_ARRAY_LENGTH) },
	{ "class_FixedArray__data__", IS(V8_ARRAY_DATA) },
	{ "FirstNonstringType", IS(V8_FIRST_NON_STRING) },
	{ "class_String__length__", IS(V8_STRING_LENGTH) },
	{ "class_SeqOneByteString__chars__", IS(V8_STRING_CHARACTERS) },
	{ "class_SeqTwoByteString__chars__", IS(V8_STRING_CHARACTERS) },
	{ "class_ExternalString__resource__", IS(V8_STRING_RESOURCE) },
	{ "class_ConsString__first__", IS(V8_STRING_FIRST_PART) },
	{ "class_ConsString__second__", IS(V8_STRING_SECOND_PART) },
	{ "class_SlicedString__parent__", IS(V8_STRING_FIRST_PART) },
	{ "class_SlicedString__offset__", IS(V8_STRING_SLICE_OFFSET) },
	{ "class_ThinString__actual__", IS(V8_STRING_FIRST_PART) },
	{ "class_SharedFunctionInfo__function_data__", IS(V8_SHARED_DATA) },
	{ "class_SharedFunctionInfoWrapper__shared_info__", IS(V8_WRAPPED_SHARED) },
	{ "class_UncompiledData__inferred_name__", IS(V8_UNCOMPILED_INFERRED_NAME) },
	{ "class_UncompiledData__start_position__", IS(V8_UNCOMPILED_START) },
	{ "class_UncompiledData__end_position__", IS(V8_UNCOMPILED_END) },
	{ "class_RegExpData__source__", IS(V8_REGEXP_SOURCE) },
	{ "class_Script__source__", IS(V8_SCRIPT_SOURCE) },
	{ "class_Script__name__", IS(V8_SCRIPT_NAME) },
	/* A module of WebAssembly has that in place of its functions. */
	{ "class_Script__wasm_weak_instance_list__", IS(V8_SCRIPT_FUNCTIONS) },
	{ "off_fp_context_or_frame_type", IS(-V8_FRAME_CONTEXT) },
	{ "off_fp_function", IS(-V8_FRAME_FUNCTION) },
	{ "off_fp_bytecode_offset", IS(-V8_FRAME_OFFSET) },
	/* These are not read, but they would move with their neighbours, which are. */
	{ "class_Script__line_ends__", IS(V8_SCRIPT_ID - WORD_SIZE) },
	{ "class_RegExpData__wrapper__", IS(V8_REGEXP_FLAGS + WORD_SIZE) },
	{ "class_SharedFunctionInfo__flags__", FIELD(shared_script), CHECKED,
	  V8_LITERAL_AFTER_SCRIPT - 4 },
};

/* What a file exports. Each is 0 if it is missing. */
struct exports {
	const struct elf_file *file;
	int major, minor, tagged_size;
	int values[ARRAY_SIZE(constants)];
};

static int read_int(const struct elf_file *file, uint64_t address)
{
	int32_t value;

	return elf_file_read(file, address, &value, sizeof(value)) ? value : 0;
}

static void note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	struct exports *exports = context;
	const char *version = text_after(name, VERSION_PREFIX), *rest = text_after(name, "v8dbg_");
	int *value = NULL;

	if (version && !strcmp(version, "6major_E"))
		value = &exports->major;
	else if (version && !strcmp(version, "6minor_E"))
		value = &exports->minor;
	else if (rest && !strcmp(rest, "TaggedSize"))
		value = &exports->tagged_size;
	for (size_t i = 0; rest && !value && i < ARRAY_SIZE(constants); i++)
		if (text_after(rest, constants[i].prefix))
			value = &exports->values[i];
	if (value)
		*value = read_int(exports->file, symbol->st_value);
}

static bool apply_constants(struct v8_layout *layout, const struct exports *exports,
			    struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		const struct constant *constant = &constants[i];
		int *field = (int *)((char *)layout + constant->field), value = exports->values[i];
		bool is_taken = constant->use == REQUIRED || constant->use == OPTIONAL;
		int expected = constant->plus + (constant->use == FIXED ? 0 : *field);

		if (is_taken ? !value && constant->use == REQUIRED : value && value != expected)
			return error_fail(error, "its build of V8 %d.%d has an unusual layout",
					  exports->major, exports->minor);
		if (is_taken)
			*field = value;
	}
	return true;
}

static bool choose_layout(struct v8_layout *layout, const struct exports *exports,
			  struct error *error)
{
	const struct v8_layout *version = versions;

	while (version->major != exports->major || version->minor != exports->minor)
		if (++version == versions + ARRAY_SIZE(versions))
			return error_fail(error,
					  "its V8 is %d.%d, which this jitprof does not know",
					  exports->major, exports->minor);
	if (exports->tagged_size == sizeof(uint32_t))
		return error_fail(error, "its V8 is built with pointer compression");
	*layout = *version;
	return apply_constants(layout, exports, error);
}

enum vm_presence v8_layout_load(struct v8_layout *layout, const struct elf_file *file,
				struct error *error)
{
	struct exports exports = { .file = file };

	if (file->is_64_bit && (size_t)file->status.st_size >= SMALLEST_BUILD)
		elf_visit_exports(file, note_export, &exports);
	if (!exports.major)
		return VM_ABSENT;
	return choose_layout(layout, &exports, error) ? VM_READABLE : VM_UNREADABLE;
}

const struct v8_layout *v8_layout_of_version(size_t index)
{
	return index < ARRAY_SIZE(versions) ? &versions[index] : NULL;
}
