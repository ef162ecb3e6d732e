#include "runtimes/v8/wasm_module.h"

#include "base/cleanup.h"
#include "base/cursor.h"

#define MODULE_WORDS 72
#define INSTANCE_WORDS 40
#define DEEPEST_TREE 64
#define MOST_NEW_CODE (16 * KIB)
#define MOST_SECTIONS 256
#define LARGEST_NAMES (32 * MIB)
#define LONGEST_NAME KIB
#define LARGEST_PADDING 128
/* It is the last kind. There is one more before it where kinds take three bits. */
#define JUMP_TABLE_KIND(turbofan_bit) ((turbofan_bit) == 8 ? 3 : 4)
#define WASM_MAGIC 0x016d736100 /* and the version */

enum {
	INSTANCE_MODULE = 32, /* in a WasmInstanceObject, since that has had trusted data */
	MODULE_MANAGED = 24,
	FOREIGN_ADDRESS = 8,
	DESTRUCTOR_SHARED_POINTER = 24,
	CODE_INSTRUCTIONS = 8,
};

/* A node of libstdc++'s std::map, from an address to a WasmCode. */
struct tree_node {
	uint64_t colour, parent, left, right, key, value;
};

/* A std::map's root, leftmost and rightmost nodes and size come before the next member. */
#define MAP_WORDS 4

static uint64_t module_of_object(struct v8_heap *heap, const struct v8_object *object)
{
	struct vm_memory *memory = heap->memory;
	uint64_t destructor =
		vm_read_word(memory, v8_field(object, MODULE_MANAGED) - 1 + FOREIGN_ADDRESS);

	return vm_read_word(memory, vm_read_word(memory, destructor + DESTRUCTOR_SHARED_POINTER));
}

uint64_t v8_wasm_module_of(struct v8_heap *heap, uint64_t instance)
{
	const struct v8_types *types = &heap->layout->types;
	uint64_t words[INSTANCE_WORDS];
	struct v8_object field;

	if (!v8_is_pointer(instance) || !vm_read(heap->memory, instance - 1, words, sizeof(words)))
		return 0;
	for (size_t i = 1; i < INSTANCE_WORDS; i++) {
		if (!v8_is_pointer(words[i]) || !v8_read_object(heap, words[i], &field) ||
		    !field.type)
			continue;
		if (field.type == types->wasm_instance)
			v8_read_object(heap, v8_field(&field, INSTANCE_MODULE), &field);
		if (field.type == types->wasm_module)
			return module_of_object(heap, &field);
	}
	return 0;
}

static struct v8_wasm_code parse_code(const struct v8_layout *layout, uint64_t record,
				      const struct v8_object *raw)
{
	/* The flags have the kind, which is 0 for a function, and then a bit for each tier. */
	int flags = raw->head[layout->wasm_code_flags], liftoff = layout->wasm_turbofan_bit / 2;
	enum v8_wasm_tier tier = flags / liftoff % 4;
	/* The wrapper of an import has that import's index. */
	bool is_wrapper = tier == V8_WASM_TURBOFAN && flags % liftoff;

	return (struct v8_wasm_code){
		.record = record,
		.module = v8_field(raw, 0),
		.start = v8_field(raw, CODE_INSTRUCTIONS),
		.size = (uint32_t)v8_int_field(raw, layout->wasm_code_size),
		.index = is_wrapper ? -1 : v8_int_field(raw, layout->wasm_code_index),
		.tier = tier,
	};
}

bool v8_wasm_code_read(struct v8_heap *heap, uint64_t record, struct v8_wasm_code *code)
{
	struct v8_object raw = { 0 };

	if (!vm_read_some(heap->memory, record, raw.head, sizeof(raw.head)))
		return false;
	*code = parse_code(heap->layout, record, &raw);
	return true;
}

/* A jump table has its kind and no tier. Its index is -1, which no earlier number in its record is.
 */
static bool read_jump_table(struct v8_heap *heap, uint64_t module, uint64_t record,
			    struct v8_wasm_code *table)
{
	const struct v8_layout *layout = heap->layout;
	struct v8_object raw = { 0 };
	int at = layout->wasm_code_size;

	if (!record || !vm_read_some(heap->memory, record, raw.head, sizeof(raw.head)))
		return false;
	*table = parse_code(layout, record, &raw);
	while (at < layout->wasm_code_index && v8_int_field(&raw, at) != -1)
		at += (int)sizeof(int32_t);
	return table->module == module && table->size && table->index == -1 &&
	       at == layout->wasm_code_index &&
	       raw.head[layout->wasm_code_flags] % (2 * layout->wasm_turbofan_bit) ==
		       JUMP_TABLE_KIND(layout->wasm_turbofan_bit);
}

/* A module points to two jump tables, one of which starts where the other ends. */
static bool has_sound_tables(struct v8_heap *heap, uint64_t module,
			     const uint64_t words[MODULE_WORDS])
{
	struct v8_wasm_code near, far;

	for (size_t i = 0; i + 1 < MODULE_WORDS; i++)
		if (read_jump_table(heap, module, words[i], &near) &&
		    read_jump_table(heap, module, words[i + 1], &far) &&
		    far.start - (near.start + near.size) < LARGEST_PADDING)
			return true;
	return false;
}

static bool covers(struct v8_heap *heap, uint64_t record, uint64_t module, uint64_t address,
		   struct v8_wasm_code *code)
{
	return v8_wasm_code_read(heap, record, code) && code->module == module &&
	       address - code->start < code->size;
}

/* Returns the value of the last key at or below `key`, or 0. */
static uint64_t search_tree(struct vm_memory *memory, uint64_t root, uint64_t key)
{
	struct tree_node node;
	uint64_t value = 0;

	for (int depth = 0; root && depth < DEEPEST_TREE; depth++) {
		if (!vm_read(memory, root, &node, sizeof(node)))
			return 0;
		value = node.key <= key ? node.value : value;
		root = node.key <= key ? node.right : node.left;
	}
	return value;
}

/* Code is put in a vector, and moved to the map only when V8 itself has to look something up. */
static bool search_vector(struct v8_heap *heap, const uint64_t bounds[2], uint64_t module,
			  uint64_t address, struct v8_wasm_code *code)
{
	size_t total = (bounds[1] - bounds[0]) / 8, count = MIN(total, MOST_NEW_CODE);
	AUTO_FREE uint64_t *records = vm_read_copy(heap->memory, bounds[1] - 8 * count, 8 * count);

	while (records && count)
		if (covers(heap, records[--count], module, address, code))
			return true;
	return false;
}

bool v8_wasm_code_find(struct v8_heap *heap, uint64_t module, uint64_t address,
		       struct v8_wasm_code *code)
{
	struct vm_memory *memory = heap->memory;
	uint64_t words[MODULE_WORDS];
	struct tree_node root;

	if (!vm_read(memory, module, words, sizeof(words)))
		return false;
	for (size_t i = 1; i + MAP_WORDS + 2 <= MODULE_WORDS; i++) {
		if (!words[i] || !vm_read(memory, words[i], &root, sizeof(root)) ||
		    root.parent != module + 8 * (i - 1) ||
		    vm_read_word(memory, root.value) != module)
			continue;
		if (!heap->audit.passed[V8_AUDIT_WASM] && !has_sound_tables(heap, module, words))
			return v8_audit_count(&heap->audit, V8_AUDIT_WASM, false);
		if (!covers(heap, search_tree(memory, words[i], address), module, address, code) &&
		    !search_vector(heap, words + i + MAP_WORDS, module, address, code))
			return false;
		return code->index == -1 || v8_audit_count(&heap->audit, V8_AUDIT_WASM,
							   code->tier == V8_WASM_LIFTOFF ||
								   code->tier == V8_WASM_TURBOFAN);
	}
	return false;
}

/* The module holds a pointer to the address and size of its bytes. */
static bool find_bytes(struct vm_memory *memory, uint64_t module, uint64_t span[2])
{
	uint64_t words[MODULE_WORDS];

	if (!vm_read(memory, module, words, sizeof(words)))
		return false;
	for (size_t i = 0; i < MODULE_WORDS; i++)
		if (words[i] && vm_read(memory, words[i], span, 2 * sizeof(*span)) &&
		    vm_read_word(memory, span[0]) == WASM_MAGIC)
			return true;
	return false;
}

static struct v8_bytes read_name_section(struct vm_memory *memory, uint64_t at, uint64_t end)
{
	static const char title[] = "\4name";

	for (int i = 0; at < end && i < MOST_SECTIONS; i++) {
		uint8_t head[16];
		struct cursor in = cursor_over(head, vm_read_some(memory, at, head, sizeof(head)));
		bool is_custom = !cursor_u8(&in);
		size_t size = (uint32_t)cursor_uleb(&in), skip = strlen(title);

		at += (uint64_t)(in.at - head);
		if (in.failed)
			break;
		if (is_custom && size > skip && size <= LARGEST_NAMES && cursor_left(&in) >= skip &&
		    !memcmp(in.at, title, skip))
			return (struct v8_bytes){ .data = vm_read_copy(memory, at + skip,
								       size - skip),
						  .size = size - skip };
		at += size;
	}
	return (struct v8_bytes){ 0 };
}

char *v8_wasm_function_name(struct v8_heap *heap, uint64_t module, uint32_t index)
{
	const uint8_t function_names = 1;
	uint64_t span[2];

	if (!find_bytes(heap->memory, module, span))
		return NULL;

	CLEANUP(v8_bytes_deinit)
	struct v8_bytes section = read_name_section(heap->memory, span[0] + 8, span[0] + span[1]);

	if (!section.data)
		return NULL;

	struct cursor in = cursor_over(section.data, section.size);

	while (cursor_left(&in) && cursor_u8(&in) != function_names)
		cursor_take(&in, cursor_uleb(&in));
	cursor_uleb(&in); /* the subsection's size */
	for (uint64_t count = cursor_uleb(&in); count && !in.failed; count--) {
		uint64_t number = cursor_uleb(&in), length = cursor_uleb(&in);
		const uint8_t *name = cursor_take(&in, length);

		if (number == index && length && !in.failed)
			return alloc_printf("%.*s", (int)MIN(length, LONGEST_NAME), name);
	}
	return NULL;
}
