#include "sourcemap/document.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/text.h"

/* json-c takes about 100 bytes for a value, however short its text, and 800 for an object. */
#define MAX_VALUES 1000000
#define VALUES_IN_OBJECT 8

static bool skip(struct cursor *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return cursor_left(text) >= length && !memcmp(text->at, prefix, length) &&
	       cursor_take(text, length);
}

/* Refuses what would swell in json-c, which has no limit of its own. */
static bool check_value_count(struct cursor text, struct error *error)
{
	bool is_in_string = false;
	size_t count = 0;

	while (cursor_left(&text)) {
		uint8_t byte = cursor_u8(&text);

		if (byte == '"')
			is_in_string = !is_in_string;
		else if (is_in_string && byte == '\\')
			cursor_u8(&text);
		else if (is_in_string)
			continue;
		else if (byte == '{' || byte == '[')
			count += VALUES_IN_OBJECT;
		else if (byte == ',' || byte == ':')
			count++;
		/* Even when strict, json-c takes keys in single quotes, which would hide values. */
		else if (byte == '\'')
			return error_fail(error, "the source map is not JSON; build it again");
	}
	if (count > MAX_VALUES)
		return error_fail(error, "the source map has over %d values; split the bundle",
				  MAX_VALUES);
	return true;
}

struct json_object *sourcemap_document_parse(const char *bytes, size_t size, struct error *error)
{
	struct cursor text = cursor_over(bytes, size);

	if (size > SOURCEMAP_MAX_SIZE) {
		error_set(error,
			  "the source map is over %zu MiB; "
			  "build it without sourcesContent, or split the bundle",
			  SOURCEMAP_MAX_SIZE / MIB);
		return NULL;
	}
	skip(&text, TEXT_BOM);
	if (skip(&text, ")]}'"))
		while (cursor_left(&text) && !strchr("\r\n{", *text.at))
			cursor_u8(&text);
	if (!check_value_count(text, error))
		return NULL;

	struct json_tokener *tokener = json_tokener_new();

	if (!tokener)
		alloc_fail();
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);

	struct json_object *top =
		json_tokener_parse_ex(tokener, (const char *)text.at, (int)cursor_left(&text));
	enum json_tokener_error status = json_tokener_get_error(tokener);
	size_t offset = size - cursor_left(&text) + json_tokener_get_parse_end(tokener);

	json_tokener_free(tokener);
	if (json_object_is_type(top, json_type_object))
		return top;
	json_object_put(top);
	if (status == json_tokener_continue)
		error_set(error, "the source map is cut short; build it again");
	else if (status == json_tokener_success)
		error_set(error, "the source map is not a JSON object; build it again");
	else
		error_set(error, "the source map is not JSON at byte %zu (%s); build it again",
			  offset, json_tokener_error_desc(status));
	return NULL;
}
