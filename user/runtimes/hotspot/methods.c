#include "runtimes/hotspot/methods.h"

#include "base/cleanup.h"

#define HAS_LINES 1
#define LONG_PAIR 0xff
#define LARGEST_LINE_TABLE (256 * KIB)

static void destroy_method(struct hotspot_method *method)
{
	free(method->name);
	free(method->file);
	free(method->bytecodes);
	array_free(&method->lines);
	free(method);
}

void hotspot_methods_clear(struct hotspot_methods *methods)
{
	for (size_t i = 0; i < methods->all.count; i++)
		destroy_method(methods->all.items[i]);
	array_free(&methods->all);
	idmap_deinit(&methods->by_address);
}

/* A method, and the objects that it leads to. */
struct method_parts {
	struct hotspot_jvm *jvm;
	uint64_t constant_address, pool_address, class_address;
	uint32_t indexes;
	struct hotspot_object constant, pool;
};

static bool read_constant(struct method_parts *parts, uint64_t method)
{
	struct hotspot_jvm *jvm = parts->jvm;
	const struct hotspot_layout *layout = &jvm->layout;

	parts->constant_address = vm_read_word(&jvm->memory, method + layout->method_constant);
	if (!hotspot_read_object(jvm, parts->constant_address, layout->sizeof_constant,
				 &parts->constant))
		return false;
	parts->pool_address = hotspot_field(&parts->constant, layout->constant_pool, WORD_SIZE);
	parts->indexes =
		(uint32_t)(hotspot_field(&parts->constant, layout->constant_name, 2) << 16 |
			   hotspot_field(&parts->constant, layout->constant_signature, 2));
	return true;
}

static bool read_pool(struct method_parts *parts)
{
	struct hotspot_jvm *jvm = parts->jvm;
	const struct hotspot_layout *layout = &jvm->layout;

	if (!hotspot_read_object(jvm, parts->pool_address, layout->sizeof_pool, &parts->pool))
		return false;
	parts->class_address = hotspot_field(&parts->pool, layout->pool_holder, WORD_SIZE);
	return parts->class_address;
}

static char *read_pool_symbol(const struct method_parts *parts, uint64_t index)
{
	struct hotspot_jvm *jvm = parts->jvm;
	uint64_t slot = parts->pool_address + jvm->layout.sizeof_pool + index * WORD_SIZE;

	if (!index || index >= hotspot_field(&parts->pool, jvm->layout.pool_length, 4))
		return NULL;
	return hotspot_read_symbol(jvm, vm_read_word(&jvm->memory, slot));
}

static char *read_name(const struct method_parts *parts, const char *class)
{
	const struct hotspot_layout *layout = &parts->jvm->layout;
	AUTO_FREE char *method =
		read_pool_symbol(parts, hotspot_field(&parts->constant, layout->constant_name, 2));
	AUTO_FREE char *descriptor = read_pool_symbol(
		parts, hotspot_field(&parts->constant, layout->constant_signature, 2));

	if (!method || !descriptor || descriptor[0] != '(')
		return NULL;

	char *name = alloc_printf("%s.%s%s", class, method, descriptor);

	/* A plus comes before the address that makes a hidden class's name unique. */
	for (size_t i = 0; class[i]; i++)
		if (class[i] == '/' || !strncmp(class + i, "+0x", 3))
			name[i] = '.';
	return name;
}

static char *read_file(const struct method_parts *parts, const char *class)
{
	const struct hotspot_layout *layout = &parts->jvm->layout;
	uint64_t index =
		layout->pool_source_file
			? hotspot_field(&parts->pool, layout->pool_source_file, 2)
			: hotspot_read_number(parts->jvm,
					      parts->class_address + layout->class_source_file, 2);
	AUTO_FREE char *file = read_pool_symbol(parts, index);
	const char *slash = strrchr(class, '/');

	return file ? alloc_printf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, file)
		    : NULL;
}

static uint32_t next_difference(const struct hotspot_jvm *jvm, struct cursor *table)
{
	uint32_t zigzag = hotspot_next_number(jvm, table);

	return zigzag >> 1 ^ -(zigzag & 1);
}

static int compare_lines(const void *left, const void *right)
{
	return COMPARE(((const struct hotspot_line *)left)->bytecode,
		       ((const struct hotspot_line *)right)->bytecode);
}

/* The table follows the bytecode. It has differences, a usual pair of which fits in a byte. */
static void read_lines(const struct method_parts *parts, struct hotspot_method *method)
{
	struct hotspot_jvm *jvm = parts->jvm;
	uint64_t start = method->code + method->code_size;
	uint64_t end = parts->constant_address +
		       hotspot_field(&parts->constant, jvm->layout.constant_size, 4) * WORD_SIZE;
	size_t size = end > start ? MIN(end - start, LARGEST_LINE_TABLE) : 0;
	AUTO_FREE uint8_t *bytes = vm_read_copy(&jvm->memory, start, size);
	struct hotspot_line line = { 0 };

	if (!bytes)
		return;

	struct cursor table = cursor_over(bytes, size);

	for (uint8_t pair; (pair = cursor_u8(&table));) {
		line.bytecode += pair == LONG_PAIR ? next_difference(jvm, &table) : pair >> 3u;
		line.number += pair == LONG_PAIR ? next_difference(jvm, &table) : pair & 7u;
		if (table.failed || line.bytecode >= method->code_size || line.number > UINT16_MAX)
			break;
		*array_add(&method->lines) = line;
	}
	array_sort(&method->lines, compare_lines);
}

/* Returns `known`, which may be NULL, if that is still what is there. */
static struct hotspot_method *read_method(struct hotspot_methods *methods, uint64_t address,
					  struct hotspot_method *known)
{
	struct hotspot_jvm *jvm = methods->lifetimes->jvm;
	const struct hotspot_layout *layout = &jvm->layout;
	struct method_parts parts = { .jvm = jvm };

	if (!read_constant(&parts, address))
		return NULL;

	uint64_t code = parts.constant_address + layout->sizeof_constant;
	bool is_alike = known && known->code == code && known->pool == parts.pool_address &&
			known->indexes == parts.indexes;

	/* Only a class that took an unloaded one's place can be that alike, and have other names.
	 */
	if (is_alike && !hotspot_may_have_unloaded(methods->lifetimes, known->sighting.ran))
		return known;
	if (!read_pool(&parts))
		return NULL;

	AUTO_FREE char *class = hotspot_read_symbol(
		jvm, vm_read_word(&jvm->memory, parts.class_address + layout->class_name));
	AUTO_FREE char *name = class ? read_name(&parts, class) : NULL;

	if (!name)
		return NULL;
	if (is_alike && !strcmp(known->name, name)) {
		/* Another class may have had its place in between, and a late sample be of that. */
		if (known->is_successor || hotspot_is_late(methods->lifetimes))
			known->sighting = (struct hotspot_sighting){ 0 };
		return known;
	}

	struct hotspot_method *method = *array_add(&methods->all) =
		alloc_one(struct hotspot_method);

	method->id = ++jvm->serials;
	method->name = alloc_string(name);
	method->is_successor = known;
	method->pool = parts.pool_address;
	method->indexes = parts.indexes;
	method->code = code;
	method->code_size = (uint32_t)hotspot_field(&parts.constant, layout->constant_code_size, 2);
	if (methods->with_lines &&
	    hotspot_field(&parts.constant, layout->constant_flags, 1) & HAS_LINES)
		method->file = read_file(&parts, class);
	if (method->file)
		read_lines(&parts, method);
	jvm->bytes += 2 * sizeof(*method) + strlen(name) + strlen(method->file ?: "") +
		      method->lines.capacity * sizeof(*method->lines.items);
	idmap_set(&methods->by_address, address, method);
	return method;
}

const struct hotspot_method *hotspot_method_find(struct hotspot_methods *methods, uint64_t address)
{
	struct hotspot_lifetimes *lifetimes = methods->lifetimes;

	if (!address || address % WORD_SIZE)
		return NULL;

	struct hotspot_method *method = idmap_get(&methods->by_address, address);

	if (!method || !hotspot_has_lasted(lifetimes, &method->sighting, false)) {
		method = read_method(methods, address, method);
		if (!method)
			return NULL;
		hotspot_note_sighting(lifetimes, &method->sighting);
	}
	return hotspot_confirm(lifetimes, &method->sighting, 0) ? method : NULL;
}

const uint8_t *hotspot_method_bytecodes(struct hotspot_methods *methods, uint64_t address)
{
	struct hotspot_jvm *jvm = methods->lifetimes->jvm;
	struct hotspot_method *method = idmap_get(&methods->by_address, address);

	if (!method->bytecodes) {
		method->bytecodes = vm_read_copy(&jvm->memory, method->code, method->code_size);
		jvm->bytes += method->bytecodes ? method->code_size : 0;
	}
	return method->bytecodes;
}

uint32_t hotspot_method_line(const struct hotspot_method *method, uint32_t bytecode)
{
	if (!method->lines.count)
		return 0;

	size_t line = COUNT_LEADING(method->lines.count - 1, i,
				    method->lines.items[i + 1].bytecode <= bytecode);

	return method->lines.items[line].number;
}
