#include "runtimes/v8/regexp.h"

#include "base/cleanup.h"
#include "runtimes/v8/logged_names.h"
#include "runtimes/v8/strings.h"

#define LONGEST_PATTERN 400
#define CHECKED_BYTES (32 * KIB)

#define JS_REGEXP_DATA 24

/* A RegExpData, and the array that stood for one before V8 13. */
static const struct data_layout {
	int source, flags, code;
} as_object = { .source = V8_REGEXP_SOURCE, .flags = V8_REGEXP_FLAGS, .code = 56 },
  as_array = { .source = 24, .flags = 32, .code = 40 };

static const struct data_layout *read_data(struct v8_heap *heap, uint64_t argument,
					   struct v8_object *data)
{
	int type = heap->layout->types.regexp_data;

	if (type)
		return v8_read_typed(heap, argument, type, data) ? &as_object : NULL;
	/* The JSRegExp may be dead, or have moved. What it points to is checked instead. */
	argument = vm_read_word(heap->memory, argument - 1 + JS_REGEXP_DATA);
	return v8_read_array(heap, argument, data) ? &as_array : NULL;
}

static void spell_flags(int32_t flags, char *out)
{
	static const char by_bit[] = "gimyusldv";

	for (const char *letter = "dgilmsuvy"; *letter; letter++)
		if (flags >> (strchr(by_bit, *letter) - by_bit) & 1)
			*out++ = *letter;
	*out = '\0';
}

static char *read_name(struct v8_heap *heap, uint64_t start, uint64_t argument)
{
	struct v8_object data;
	const struct data_layout *layout = read_data(heap, argument, &data);
	char flags[16];

	/* It has code for strings of one byte a character, and then code for those of two. */
	if (!layout ||
	    !v8_audit_count(&heap->audit, V8_AUDIT_REGEXPS,
			    v8_code_object_start(heap, v8_field(&data, layout->code)) == start ||
				    v8_code_object_start(heap, v8_field(&data, layout->code + 8)) ==
					    start))
		return NULL;

	AUTO_FREE char *source =
		v8_string_copy(heap, v8_field(&data, layout->source), LONGEST_PATTERN);

	if (!source)
		return NULL;
	if (!heap->layout->regexp_prefix)
		return alloc_printf("RegExp:%s", source);
	spell_flags(v8_smi_field(&data, layout->flags), flags);
	return alloc_printf("%s src: '%s' flags: '%s'", heap->layout->regexp_prefix, source, flags);
}

static struct vm_function *add_pattern(struct vm *vm, const char *raw)
{
	struct arena *arena = &vm->cache.arena;
	CLEANUP(name_deinit) struct name name = { 0 };

	v8_parse_pattern(raw, &name);

	struct vm_function function = { .name = "RegExp",
					.role = ROLE_RUNTIME,
					.pattern = arena_copy(arena, name.pattern.start,
							      (size_t)name.pattern.length),
					.with_pattern = arena_string(arena, raw) };

	return arena_copy(arena, &function, sizeof(function));
}

void v8_regexp_name(struct v8_scripts *scripts, struct v8_code *code, uint64_t argument)
{
	struct v8_heap *heap = scripts->heap;
	size_t size = MIN(code->code.size, CHECKED_BYTES);
	AUTO_FREE void *bytes = vm_read_copy(heap->memory, code->code.start, size);
	uint32_t checksum = bytes ? intern_hash(bytes, size) : 0;

	/* Code that cannot be read has gone with its process, and so has not been replaced. */
	if (code->pattern && (!bytes || checksum == code->checksum))
		return;

	AUTO_FREE char *raw = read_name(heap, code->code.start, argument);

	code->pattern = raw ? add_pattern(scripts->vm, raw) : NULL;
	code->checksum = checksum;
	code->code.id = ++scripts->vm->context->serials;
}
