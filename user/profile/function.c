#include "profile/function.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

struct function_key function_key_make(const struct function_identity *function)
{
	char *name = text_clean(function->name);

	if (!function_is_located(function))
		return (struct function_key){ .bytes = name, .size = strlen(name) };

	AUTO_FREE char *path = text_clean(function->start.path ? function->start.path : "");
	const uint32_t numbers[] = { function->start.line, function->start.column };
	size_t name_size = strlen(name) + 1, size = name_size + strlen(path) + 1 + sizeof(numbers);
	char *bytes = alloc_resize(name, size, 1);

	memcpy(stpcpy(bytes + name_size, path) + 1, numbers, sizeof(numbers));
	return (struct function_key){ .bytes = bytes, .size = size };
}

void function_key_deinit(struct function_key *key)
{
	free(key->bytes);
}

struct function_identity function_from_key(const char *key, size_t size)
{
	size_t length = strlen(key);
	uint32_t numbers[2];

	if (length == size)
		return (struct function_identity){ .name = key, .start.path = "" };
	memcpy(numbers, key + size - sizeof(numbers), sizeof(numbers));
	return (struct function_identity){
		.name = key,
		.start = { .path = key + length + 1, .line = numbers[0], .column = numbers[1] },
	};
}

char *function_to_text(const struct function_identity *function)
{
	return alloc_printf("%s\t%s:%u:%u", function->name, function->start.path,
			    function->start.line, function->start.column);
}

bool function_from_text(char *text, struct function_identity *function)
{
	char *tab = strchr(text, '\t'), *column = tab ? strrchr(tab, ':') : NULL;
	char *line = column ? memrchr(tab, ':', (size_t)(column - tab)) : NULL;

	if (!line)
		return false;
	*tab = *line = '\0';
	*function = (struct function_identity){
		.name = text,
		.start = { .path = tab + 1,
			   .line = (uint32_t)strtoul(line + 1, NULL, 10),
			   .column = (uint32_t)strtoul(column + 1, NULL, 10) },
	};
	return true;
}
