#include "runtimes/php/functions.h"

#include "base/macros.h"
#include "sampler/sample.h"

/* In one function. The annotation lists each, for every function that is sampled. */
#define MOST_LINES (1 << 16)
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
	const char *separator = *class_name ? "::" : "";

	if (!*function->file)
		return alloc_printf("%s%s%s", class_name, separator, name);
	return alloc_printf("%s%s%s %s:%u", class_name, separator, *name ? name : "{main}",
			    function->file, function->first_line);
}

static uint32_t count_lines(const struct php_description *function)
{
	if (function->last_line < function->first_line)
		return 0;
	return MIN(function->last_line - function->first_line, MOST_LINES - 1) + 1;
}

const struct php_function *php_function_find(struct php_functions *functions,
					     const struct php_description *description)
{
	struct key key;
	char *end = stpcpy(key.texts, description->file) + 1;

	key.first_line = description->first_line;
	key.last_line = description->last_line;
	end = stpcpy(stpcpy(end, description->class_name) + 1, description->name);

	size_t size = (size_t)(end - (char *)&key);
	uint32_t index = intern_add(&functions->keys, &key, size);

	if (index < functions->all.count)
		return functions->all.items[index];

	struct php_function function = {
		.id = ++functions->last_id,
		.file = (const char *)intern_data(&functions->keys, index) +
			offsetof(struct key, texts),
		.first_line = key.first_line,
		.line_count = count_lines(description),
		.name = format_name(description),
	};

	functions->bytes += 2 * (sizeof(function) + size);
	return *array_add(&functions->all) = alloc_copy(&function, sizeof(function));
}

void php_functions_clear(struct php_functions *functions)
{
	for (size_t i = 0; i < functions->all.count; i++) {
		free(functions->all.items[i]->name);
		free(functions->all.items[i]);
	}
	array_free(&functions->all);
	intern_deinit(&functions->keys);
	*functions = (struct php_functions){ .last_id = functions->last_id };
}
