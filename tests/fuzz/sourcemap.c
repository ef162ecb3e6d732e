/* Source maps. The input is three lines: a script's name, some of its text, and a map or a URL. */
#include "base/alloc.h"
#include "fuzz.h"
#include "sourcemap/function_name.h"
#include "sourcemap/link.h"

#define CONTENT_LIMIT 64

static void check_origin(const struct sourcemap_origin *origin)
{
	const struct sourcemap_source *source = origin->source;

	CHECK(*source->path != '/' || !strstr(source->path, "/../"));
	CHECK(!source->content || strlen(source->content) < CONTENT_LIMIT);

	const char *line = sourcemap_source_line(source, origin->position.line);

	CHECK(source->content ? strstr(source->content, line) != NULL : !line);
	CHECK(!origin->name || strlen(origin->name) > 0);
	CHECK(origin->position.line <= INT32_MAX && origin->position.column <= INT32_MAX);
}

static void check_map(const char *bytes, size_t size, const char *base, const char *text)
{
	struct error error;
	/* Of its exact size, so that a read past the end is caught. */
	AUTO_FREE char *copy = alloc_copy(bytes, size);
	struct sourcemap *map = sourcemap_create(copy, size, base, CONTENT_LIMIT, &error);

	if (!map) {
		CHECK(strstr(error.message, "; "));
		return;
	}
	for (uint32_t i = 0; i < 256; i++) {
		struct sourcemap_function function = {
			.name = "a",
			.start = { .line = i / 64, .column = i % 64 },
			.text_before = text,
		};
		struct sourcemap_origin origin;
		const char *name = sourcemap_function_name(map, &function);

		CHECK(!name || (strlen(name) > 0 && strchr(text, 'a')));
		if (sourcemap_find(map, function.start, &origin))
			check_origin(&origin);
	}
	sourcemap_destroy(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *input = memcpy(alloc_zeroed(size + 1, 1), data, size);
	char *rest = input;
	const char *script = strsep(&rest, "\n"), *line = strsep(&rest, "\n");
	struct sourcemap_link link;
	struct error error;

	if (!rest)
		return 0;

	AUTO_FREE char *text = alloc_string(line);

	check_map(rest, size - (size_t)(rest - input), script, text);
	if (!sourcemap_link_resolve(&link, rest, script, &error))
		return 0;
	if (link.bytes)
		check_map(link.bytes, link.size, link.base, text);
	else
		CHECK(*link.base == '/' && !strstr(link.base, "/../"));
	sourcemap_link_deinit(&link);
	return 0;
}
