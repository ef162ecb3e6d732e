#include "runtimes/hotspot/methods.h"

#include "base/cleanup.h"
#include "base/text.h"

#define HAS_LINES 1
#define LONG_PAIR 0xff
#define LARGEST_LINE_TABLE (256 * KIB)

struct class_names {
	/* When it ran. The time of the read would not do: an unloaded class leaves its remains. */
	uint64_t sampled;
	const char *name;
	const char *file; /* NULL if unknown */
};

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

	parts->constant_address = vm_read_word(jvm->memory, method + layout->method_constant);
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
	return hotspot_read_symbol(jvm, vm_read_word(jvm->memory, slot));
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

/* Returns NULL if its name cannot be read. */
static const struct class_names *find_class(struct hotspot_lifetimes *lifetimes,
					    const struct method_parts *parts)
{
	struct hotspot_jvm *jvm = parts->jvm;
	struct vm_cache *cache = &jvm->vm->cache;
	const uint64_t key[] = { parts->pool_address, parts->class_address };
	struct class_names *known = vm_cache_find(cache, HOTSPOT_CLASS_KEY, key, sizeof(key));

	if (known && !hotspot_may_have_unloaded(lifetimes, known->sampled))
		return known;

	struct class_names class = { lifetimes->sampled };
	AUTO_FREE char *name = hotspot_read_symbol(
		jvm, vm_read_word(jvm->memory, parts->class_address + jvm->layout.class_name));

	if (!name)
		return NULL;

	AUTO_FREE char *file = read_file(parts, name);

	class.name = arena_string(&cache->arena, name);
	class.file = arena_string(&cache->arena, file);
	return known ? memcpy(known, &class, sizeof(class))
		     : vm_cache_add(cache, HOTSPOT_CLASS_KEY, key, sizeof(key), &class,
				    sizeof(class));
}

static uint32_t next_difference(const struct hotspot_jvm *jvm, struct cursor *table)
{
	uint32_t zigzag = hotspot_next_number(jvm, table);

	return zigzag >> 1 ^ -(zigzag & 1);
}

static int compare_lines(const void *left, const void *right)
{
	return COMPARE(((const struct vm_line_start *)left)->offset,
		       ((const struct vm_line_start *)right)->offset);
}

/* The table follows the bytecode. It has differences, a usual pair of which fits in a byte. */
static void read_lines(const struct method_parts *parts, struct hotspot_method *method)
{
	struct hotspot_jvm *jvm = parts->jvm;
	uint64_t start = method->bytecodes_address + method->function.code.size;
	uint64_t end = parts->constant_address +
		       hotspot_field(&parts->constant, jvm->layout.constant_size, 4) * WORD_SIZE;
	size_t size = end > start ? MIN(end - start, LARGEST_LINE_TABLE) : 0;
	AUTO_FREE uint8_t *bytes = vm_read_copy(jvm->memory, start, size);
	struct vm_lines *lines = &method->function.lines;
	struct vm_line_start line = { 0 };

	if (!bytes)
		return;

	struct cursor table = cursor_over(bytes, size);

	for (uint8_t pair; (pair = cursor_u8(&table));) {
		line.offset += pair == LONG_PAIR ? next_difference(jvm, &table) : pair >> 3u;
		line.number += pair == LONG_PAIR ? next_difference(jvm, &table) : pair & 7u;
		if (table.failed || line.offset >= method->function.code.size ||
		    line.number > UINT16_MAX) {
			method->has_bad_lines = true;
			array_free(&lines->sorted);
			return;
		}
		*array_add(&lines->sorted) = line;
	}
	array_sort(&lines->sorted, compare_lines);
	if (lines->sorted.count)
		lines->sorted.items->offset = 0;
	vm_cache_keep(&jvm->vm->cache, &lines->sorted);
}

static void remove_span(char *start, const char *end)
{
	memmove(start, end, strlen(end) + 1);
}

void hotspot_remove_run_numbers(char *function)
{
	for (char *at = function; (at = strpbrk(at, "./"));) {
		const char *hex = text_after(at + 1, "0x"), *digits = hex ?: at + 1;
		const char *end = digits + strspn(digits, hex ? "0123456789abcdef" : "0123456789");

		if (end > digits && *end == '.')
			remove_span(at, end);
		else
			at++;
	}

	char *lambda = strstr(function, "$$Lambda$");

	if (!lambda)
		return;

	char *serial = lambda + strlen("$$Lambda");
	const char *end = serial + 1 + strspn(serial + 1, "0123456789");

	if (*end == '.')
		remove_span(serial, end);
}

static void describe(struct hotspot_method *method, const struct method_parts *parts,
		     const char *name, const char *file)
{
	const struct hotspot_layout *layout = &parts->jvm->layout;
	struct vm *vm = parts->jvm->vm;
	char *bare = arena_copy(&vm->cache.arena, name, strcspn(name, "("));

	hotspot_remove_run_numbers(bare);
	method->full_name = arena_string(&vm->cache.arena, name);
	method->function = (struct vm_function){
		.name = bare,
		/* A function that a log names now and then must be the same function there. */
		.start.path = process_has_log(vm->process) ? NULL : file,
		.hides_path = true,
		.lines.file = file,
		.code = vm_code_make(
			vm, VM_BYTECODE, 0,
			(uint32_t)hotspot_field(&parts->constant, layout->constant_code_size, 2)),
	};
	if (file && vm_wants_lines(vm) &&
	    hotspot_field(&parts->constant, layout->constant_flags, 1) & HAS_LINES)
		read_lines(parts, method);
}

/* Returns `known`, which may be NULL, if that is still what is there. */
static struct hotspot_method *read_method(struct hotspot_lifetimes *lifetimes, uint64_t address,
					  struct hotspot_method *known)
{
	struct hotspot_jvm *jvm = lifetimes->jvm;
	struct method_parts parts = { .jvm = jvm };

	if (!read_constant(&parts, address))
		return NULL;

	uint64_t bytecodes = parts.constant_address + jvm->layout.sizeof_constant;
	bool is_alike = known && known->bytecodes_address == bytecodes &&
			known->pool == parts.pool_address && known->indexes == parts.indexes;

	/* Only a class in an unloaded one's place can be that alike, and have other names. */
	if (is_alike && !hotspot_may_have_unloaded(lifetimes, known->lifetime.ran))
		return known;

	const struct class_names *class = read_pool(&parts) ? find_class(lifetimes, &parts) : NULL;
	AUTO_FREE char *name = class ? read_name(&parts, class->name) : NULL;

	if (!name)
		return NULL;
	if (is_alike && !strcmp(known->full_name, name)) {
		/* Another class may have had its place in between, and a late sample be of that. */
		if (known->is_successor || hotspot_is_late(lifetimes))
			known->lifetime = (struct hotspot_lifetime){ 0 };
		return known;
	}

	struct hotspot_method method = { .bytecodes_address = bytecodes,
					 .pool = parts.pool_address,
					 .indexes = parts.indexes,
					 .is_successor = known };

	describe(&method, &parts, name, class->file);
	return vm_cache_add(&jvm->vm->cache, HOTSPOT_METHOD_KEY, &address, sizeof(address), &method,
			    sizeof(method));
}

struct hotspot_method *hotspot_method_find(struct hotspot_lifetimes *lifetimes, uint64_t address)
{
	if (!address || address % WORD_SIZE)
		return NULL;

	struct hotspot_method *method = vm_cache_find(
		&lifetimes->jvm->vm->cache, HOTSPOT_METHOD_KEY, &address, sizeof(address));

	if (!method || !hotspot_has_lasted(lifetimes, &method->lifetime, false)) {
		method = read_method(lifetimes, address, method);
		if (!method)
			return NULL;
		hotspot_note_read(lifetimes, &method->lifetime);
	}
	return hotspot_confirm(lifetimes, &method->lifetime, 0) ? method : NULL;
}

const uint8_t *hotspot_method_bytecodes(struct hotspot_jvm *jvm, struct hotspot_method *method)
{
	if (!method->bytecodes)
		method->bytecodes = vm_read_kept(jvm->vm, method->bytecodes_address,
						 method->function.code.size);
	return method->bytecodes;
}
