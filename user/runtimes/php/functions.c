#include "runtimes/php/functions.h"

#include "base/cleanup.h"

/* In one function. The annotation lists each, for every function that is sampled. */
#define MOST_LINES (1 << 16)
#define FUNCTION_KEY 1
#define CLOSURE "{closure"

struct key {
	uint32_t first_line;
	uint32_t last_line;
	char texts[3 * PHP_TEXT_BYTES]; /* the file, the class and the name */
};

static char *format_name(const struct php_description *function)
{
	/* By version, PHP calls one `Space\{closure}` or `{closure:PATH:LINE}`. */
	const char *name = strstr(function->name, CLOSURE) ? CLOSURE "}" : function->name;
	const char *class_name = *name ? function->class_name : "";

	return alloc_printf("%s%s%s", class_name, *class_name ? "::" : "",
			    *name || !*function->file ? name : "{main}");
}

static uint32_t count_lines(const struct php_description *function)
{
	if (function->last_line < function->first_line)
		return 0;
	return MIN(function->last_line - function->first_line, MOST_LINES - 1) + 1;
}

struct vm_function *php_function_find(struct vm *vm, const struct php_description *description)
{
	struct vm_cache *cache = &vm->build->cache;
	struct key key;
	char *end = stpcpy(key.texts, description->file) + 1;

	key.first_line = description->first_line;
	key.last_line = description->last_line;
	end = stpcpy(stpcpy(end, description->class_name) + 1, description->name);

	size_t size = (size_t)(end - (char *)&key);
	struct vm_function *known = vm_cache_find(cache, FUNCTION_KEY, &key, size);

	if (known)
		return known;

	AUTO_FREE char *name = format_name(description);
	struct vm_function function = { .name = arena_string(&cache->arena, name),
					.role = ROLE_RUNTIME };

	if (*description->file) {
		function.role = ROLE_UNKNOWN;
		function.start = (struct source_position){ .path = arena_string(&cache->arena,
										description->file),
							   .line = key.first_line };
		function.lines.file = function.start.path;
		function.code = vm_code_make(vm, VM_SOURCE_LINES, 0, count_lines(description));
	}
	return vm_cache_add(cache, FUNCTION_KEY, &key, size, &function, sizeof(function));
}
