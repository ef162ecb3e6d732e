#include "runtimes/cpython/layout.h"

#define SMALLEST_BUILD MIB
#define OLDEST 9
/* In PY_VERSION_HEX. Until this, a version's structures can still change. */
#define RELEASE_CANDIDATE 0xc0
#define OBJECT_TYPE 8 /* where there is a GIL */

static const struct cpython_layout tabled[] = {
	{
		.minor = 9,
		.interpreter_modules = 856,
		.runtime_interpreters = 32,
		.interpreter_threads = 8,
		.thread_id = 176,
		.thread_frame = 24,
		.frame_code = 32,
		.frame_instruction = 104,
		.frame_generator = 96,
		.frame_saved_stack = 72,
		.frame_previous = 24,
		.code_name = 112,
		.code_file = 104,
		.code_first_line = 40,
		.code_lines = 120,
		.code_bytecode = 48,
	},
	{
		.minor = 10,
		.interpreter_modules = 856,
		.runtime_interpreters = 32,
		.interpreter_threads = 8,
		.thread_id = 176,
		.thread_frame = 24,
		.frame_code = 32,
		.frame_instruction = 96,
		.frame_generator = 88,
		.frame_saved_stack = 80,
		.frame_previous = 24,
		.code_name = 112,
		.code_file = 104,
		.code_first_line = 40,
		.code_lines = 120,
		.code_bytecode = 48,
	},
	{
		.minor = 11,
		.interpreter_modules = 888,
		.runtime_interpreters = 40,
		.interpreter_threads = 16,
		.thread_id = 152,
		.thread_frame = 56,
		.cframe_frame = 8,
		.cframe_previous = 16,
		.frame_code = 32,
		.frame_instruction = 56,
		.frame_previous = 48,
		.frame_entry = 68,
		.code_name = 128,
		.code_file = 112,
		.code_first_line = 72,
		.code_lines = 136,
		.code_instructions = 184,
	},
	{
		.minor = 12,
		.interpreter_modules = 944,
		.runtime_interpreters = 40,
		.interpreter_threads = 72,
		.thread_id = 136,
		.thread_frame = 56,
		.cframe_previous = 8,
		.frame_instruction = 56,
		.frame_previous = 8,
		.frame_entry = 70,
		.code_name = 128,
		.code_file = 112,
		.code_first_line = 68,
		.code_lines = 136,
		.code_instructions = 192,
	},
};

#define FIRST_DESCRIBED 13
#define DESCRIBED_VERSIONS 3
#define DESCRIPTION_WORDS 64
#define FREE_THREADED_WORD 2
#define OLD_CODE_SIZE 176 /* before 3.11 */

/* A field of the layout, and where it is in each version's _Py_DebugOffsets; 0 if nowhere. */
struct described_field {
	size_t offset;
	size_t size;
	uint16_t places[DESCRIBED_VERSIONS];
};

#define FIELD(name) \
	offsetof(struct cpython_layout, name), sizeof(((struct cpython_layout *)0)->name)

static const struct described_field described[] = {
	{ FIELD(runtime_interpreters), { 40, 40, 40 } },
	{ FIELD(interpreter_next), { 64, 64, 64 } },
	{ FIELD(interpreter_threads), { 72, 72, 72 } },
	{ FIELD(interpreter_modules), { 88, 96, 96 } },
	{ FIELD(frame_values), { 256, 280, 344 } },
	{ FIELD(thread_next), { 168, 192, 192 } },
	{ FIELD(thread_id), { 192, 216, 240 } },
	{ FIELD(thread_frame), { 184, 208, 208 } },
	{ FIELD(frame_code), { 240, 264, 328 } },
	{ FIELD(frame_instruction), { 248, 272, 336 } },
	{ FIELD(frame_previous), { 232, 256, 320 } },
	{ FIELD(frame_entry), { 264, 288, 352 } },
	{ FIELD(frame_copy), { 0, 304, 368 } },
	{ FIELD(code_name), { 296, 336, 400 } },
	{ FIELD(code_file), { 280, 320, 384 } },
	{ FIELD(code_first_line), { 312, 352, 416 } },
	{ FIELD(code_lines), { 304, 344, 408 } },
	{ FIELD(code_instructions), { 344, 384, 448 } },
	{ FIELD(code_copies), { 0, 392, 456 } },
	{ FIELD(object_type), { 360, 408, 472 } },
};

static void add_generators(struct cpython_layout *layout, uint8_t head)
{
	if (layout->minor <= 10) {
		layout->generator_frame = head;
		layout->generator_caller = layout->minor == 9 ? 88 : 80;
		layout->frame_values = layout->minor == 10 ? 64 : 0;
		return;
	}
	head += layout->minor == 11 ? 8 : 0;
	layout->generator_caller = head + 32;
	layout->generator_state = head + 51;
	layout->generator_frame = head + 56;
	layout->state_created = layout->minor >= 15 ? 0 : layout->minor >= 13 ? -3 : -2;
	layout->state_running = layout->minor >= 15 ? 4 : 0;
	layout->frame_top = 64;
	layout->frame_object_frame = layout->object_length + 8;
	if (layout->minor <= 12)
		layout->frame_values = 72;
}

static void add_containers(struct cpython_layout *layout, uint8_t head)
{
	layout->type_subclasses = head + 344;
	layout->function_globals = head + (layout->minor == 9 ? 8 : 0);
	layout->function_closure = head + (layout->minor == 9 ? 32 : 56);
	layout->method_self = layout->list_items = head + 8;
	layout->tuple_items = head + (layout->minor >= 14 ? 16 : 8);
	layout->dict_keys = layout->set_mask = head + 16;
	layout->dict_values = layout->set_table = head + 24;
}

/* Types, strings and bytes differ only by the size of the head that every object has. */
static void add_common_objects(struct cpython_layout *layout, bool is_free_threaded)
{
	uint8_t head = layout->object_type + 8;

	layout->object_length = head;
	layout->type_name = head + 8;
	layout->type_flags = head + 152;
	layout->bytes_data = head + 16;
	layout->text_state = head + 16;
	layout->text_kind_bit = is_free_threaded && layout->minor >= 14 ? 8 : 2;
	layout->text_ascii_size = head + (layout->minor >= 12 ? 24 : 32);
	layout->text_compact_size = head + (layout->minor >= 12 ? 40 : 56);
	add_generators(layout, head);
	add_containers(layout, head);
}

bool cpython_layout_of_version(struct cpython_layout *layout, unsigned minor)
{
	if (minor - OLDEST >= ARRAY_SIZE(tabled))
		return false;
	*layout = tabled[minor - OLDEST];
	layout->thread_next = 8;
	layout->object_type = OBJECT_TYPE;
	add_common_objects(layout, false);
	return true;
}

static bool read_description(struct cpython_layout *layout, const struct elf_file *file,
			     uint64_t runtime, unsigned minor)
{
	uint64_t words[DESCRIPTION_WORDS];

	if (!elf_file_read(file, runtime, words, sizeof(words)) ||
	    memcmp(words, "xdebugpy", sizeof(*words)) != 0)
		return false;
	*layout = (struct cpython_layout){ .minor = (uint8_t)minor };
	for (size_t i = 0; i < ARRAY_SIZE(described); i++) {
		size_t place = described[i].places[minor - FIRST_DESCRIBED];
		uint64_t value = place ? words[place / sizeof(*words)] : 0;

		if (value >> 8 * described[i].size)
			return false;
		memcpy((char *)layout + described[i].offset, &value, described[i].size);
	}
	add_common_objects(layout, words[FREE_THREADED_WORD]);
	return true;
}

bool cpython_layout_is_aligned(const struct cpython_layout *layout)
{
	const uint8_t words[] = {
		layout->thread_next,  layout->thread_id,
		layout->thread_frame, layout->frame_code,
		layout->frame_copy,   layout->frame_previous,
		layout->code_name,    layout->code_file,
		layout->code_lines,   layout->code_copies,
		layout->object_type,  layout->minor > 10 ? layout->frame_instruction : 0,
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (words[i] % 8)
			return false;
	return !(layout->code_first_line % 4) &&
	       cpython_code_bytes(layout) >= 8 * CPYTHON_FIXED_WORDS;
}

/* A build that traces references, for one, has larger objects than its version usually has. */
static bool is_borne_out(const struct cpython_layout *layout, const struct elf_file *file,
			 uint64_t code_type)
{
	uint64_t tp_basicsize;

	return cpython_layout_is_aligned(layout) &&
	       elf_file_read(file, code_type + layout->type_name + 8, &tp_basicsize,
			     sizeof(tp_basicsize)) &&
	       tp_basicsize ==
		       (layout->code_instructions ? layout->code_instructions : OLD_CODE_SIZE);
}

static void note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	struct cpython_symbols *symbols = context;

	if (!strcmp(name, CPYTHON_RUNTIME_SYMBOL))
		symbols->runtime = symbol->st_value;
	else if (!strcmp(name, "Py_Version"))
		symbols->version = symbol->st_value;
	else if (!strcmp(name, CPYTHON_CODE_TYPE_SYMBOL))
		symbols->code_type = symbol->st_value;
}

/* As PY_VERSION_HEX. Before 3.11 it shows only in which functions there are; 0 before 3.9. */
static uint32_t find_version(const struct elf_file *file, const struct cpython_symbols *symbols)
{
	uint32_t version;
	GElf_Sym symbol;

	if (symbols->version && elf_file_read(file, symbols->version, &version, sizeof(version)))
		return version;
	if (elf_find_symbol(file, "PyIter_Send", &symbol))
		return 0x030a00f0;
	return elf_find_symbol(file, "PyCMethod_New", &symbol) ? 0x030900f0 : 0;
}

static bool choose_layout(struct cpython_layout *layout, const struct elf_file *file,
			  const struct cpython_symbols *symbols, struct error *error)
{
	uint32_t version = find_version(file, symbols);
	unsigned major = version >> 24, minor = version >> 16 & 0xff;

	if (!version)
		return error_fail(error, "its Python is older than 3.%d", OLDEST);
	if (major != 3 || minor < OLDEST || minor >= FIRST_DESCRIBED + DESCRIBED_VERSIONS)
		return error_fail(error, "its Python is %u.%u, which this jitprof does not know",
				  major, minor);
	if ((version & 0xffff) < RELEASE_CANDIDATE)
		return error_fail(error, "its Python is an alpha or a beta of 3.%u", minor);
	if (!(cpython_layout_of_version(layout, minor) ||
	      read_description(layout, file, symbols->runtime, minor)) ||
	    !is_borne_out(layout, file, symbols->code_type))
		return error_fail(error, "its build of Python 3.%u has an unusual layout", minor);
	return true;
}

enum vm_presence cpython_layout_load(struct cpython_layout *layout, struct cpython_symbols *symbols,
				     const struct elf_file *file, struct error *error)
{
	GElf_Sym interpreter;

	*symbols = (struct cpython_symbols){ 0 };
	if (file->is_64_bit && (size_t)file->status.st_size >= SMALLEST_BUILD)
		elf_visit_exports(file, note_export, symbols);
	/* A program that only uses libpython can hold that library's variables too. */
	if (!symbols->runtime || !elf_find_symbol(file, "_PyEval_EvalFrameDefault", &interpreter))
		return VM_ABSENT;
	symbols->interpreter = interpreter.st_value;
	symbols->interpreter_size = interpreter.st_size;
	return choose_layout(layout, file, symbols, error) ? VM_READABLE : VM_UNREADABLE;
}
