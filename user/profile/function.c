#include "profile/function.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

char *function_to_key(const struct function_identity *function, size_t *size)
{
	char *key = text_clean(function->name);
	size_t length = *size = strlen(key);

	if (!function_is_located(function))
		return key;

	AUTO_FREE char *path = text_clean(function->start.path ? function->start.path : "");
	const uint32_t numbers[] = { function->start.line, function->start.column };

	*size = length + 1 + strlen(path) + 1 + sizeof(numbers);
	key = alloc_resize(key, *size, 1);
	memcpy(stpcpy(key + length + 1, path) + 1, numbers, sizeof(numbers));
	return key;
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
