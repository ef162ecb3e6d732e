#include "sourcemap/sourcemap.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/redact.h"
#include "base/text.h"
#include "sourcemap/segments.h"
#include "sourcemap/url.h"

#define MAX_SOURCES 65536
/* Each path repeats the root and the base, so a small map could ask for a great deal. */
#define MAX_PATH_BYTES (32 * MIB)

struct sourcemap {
	struct segment_table segments;
	ARRAY(struct sourcemap_source) sources; /* a path is NULL if the map does not know it */
	ARRAY(const char *) names;
	struct arena memory; /* for what those two point to */
};

struct parser {
	struct sourcemap *map;
	struct segment_list list;
	const char *base;
	size_t content_room;
	size_t path_bytes;
};

/* These give NULL for what is missing or has another type. */
static struct json_object *member(struct json_object *object, const char *key, enum json_type type)
{
	struct json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

static size_t length_of(struct json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static const char *string_at(struct json_object *array, size_t index)
{
	struct json_object *value = array ? json_object_array_get_idx(array, index) : NULL;

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static char *resolve_source(const struct parser *parser, const char *source, const char *root)
{
	if (url_has_scheme(source))
		root = "";

	AUTO_FREE char *url = alloc_printf("%s%s%s", root,
					   !*root || text_ends_with(root, "/") ? "" : "/", source);
	AUTO_FREE char *redacted = redact_path(url);
	AUTO_FREE char *path = url_resolve(redacted, parser->base);

	return arena_string(&parser->map->memory, path);
}

static void keep_content(struct parser *parser, struct sourcemap_source *source,
			 const char *content)
{
	size_t size = content ? strlen(content) + 1 : 0;
	ARRAY(uint32_t) starts = { 0 };

	if (!size || size > parser->content_room)
		return;
	for (const char *line = text_skip_bom(content); *line; line = text_next_line(line))
		*array_add(&starts) = (uint32_t)(line - content);
	parser->content_room -= size;
	source->content = arena_string(&parser->map->memory, content);
	source->line_starts = arena_copy(&parser->map->memory, starts.items,
					 starts.count * sizeof(*starts.items));
	source->line_count = (uint32_t)starts.count;
	array_free(&starts);
}

static bool add_sources(struct parser *parser, struct json_object *object, struct error *error)
{
	struct json_object *sources = member(object, "sources", json_type_array);
	struct json_object *contents = member(object, "sourcesContent", json_type_array);
	struct json_object *root_value = member(object, "sourceRoot", json_type_string);
	const char *root = root_value ? json_object_get_string(root_value) : "";
	struct sourcemap *map = parser->map;

	if (!sources)
		return error_fail(error, "the source map has no list of sources; build it again");
	if (map->sources.count + length_of(sources) > MAX_SOURCES)
		return error_fail(error, "the source map has over %d sources; split the bundle",
				  MAX_SOURCES);
	for (size_t i = 0; i < length_of(sources); i++) {
		struct sourcemap_source *source = array_add(&map->sources);
		const char *url = string_at(sources, i);

		*source = (struct sourcemap_source){ 0 };
		if (!url || !*url)
			continue;
		parser->path_bytes += strlen(parser->base) + strlen(root) + strlen(url);
		if (parser->path_bytes > MAX_PATH_BYTES)
			return error_fail(error,
					  "the source map has over %zu MiB of paths; "
					  "split the bundle",
					  MAX_PATH_BYTES / MIB);
		source->path = resolve_source(parser, url, root);
		keep_content(parser, source, string_at(contents, i));
	}
	return true;
}

static void add_names(struct sourcemap *map, struct json_object *names)
{
	for (size_t i = 0; i < length_of(names); i++)
		*array_add(&map->names) = arena_string(&map->memory, string_at(names, i));
}

static bool check_version(struct json_object *object, struct error *error)
{
	if (json_object_get_double(json_object_object_get(object, "version")) != 3)
		return error_fail(error, "the source map is not of version 3; build it again");
	return true;
}

/* A map with no sections: the whole of a usual map, or one section of an index map. */
static bool add_plain_map(struct parser *parser, struct json_object *object,
			  struct sourcemap_position offset, struct error *error)
{
	struct json_object *mappings = member(object, "mappings", json_type_string);
	struct sourcemap *map = parser->map;
	struct segment_section section = { .offset = offset,
					   .first_source = (uint32_t)map->sources.count,
					   .first_name = (uint32_t)map->names.count };

	if (!check_version(object, error))
		return false;
	if (!mappings)
		return error_fail(error, "the source map has no mappings; build it again");
	if (!add_sources(parser, object, error))
		return false;
	add_names(map, member(object, "names", json_type_array));
	section.source_count = (uint32_t)map->sources.count - section.first_source;
	section.name_count = (uint32_t)map->names.count - section.first_name;
	return segment_list_decode(&parser->list, json_object_get_string(mappings),
				   (size_t)json_object_get_string_len(mappings), &section, error);
}

static bool read_coordinate(struct json_object *offset, const char *key, uint32_t *coordinate)
{
	struct json_object *number = member(offset, key, json_type_int);
	int64_t value = number ? json_object_get_int64(number) : -1;

	*coordinate = (uint32_t)value;
	return value >= 0 && value <= INT32_MAX;
}

static bool add_index_map(struct parser *parser, struct json_object *object,
			  struct json_object *sections, struct error *error)
{
	if (!check_version(object, error))
		return false;
	for (size_t i = 0; i < length_of(sections); i++) {
		struct json_object *section = json_object_array_get_idx(sections, i);
		struct json_object *offset = member(section, "offset", json_type_object);
		struct json_object *inner = member(section, "map", json_type_object);
		struct sourcemap_position position;

		if (!inner || !read_coordinate(offset, "line", &position.line) ||
		    !read_coordinate(offset, "column", &position.column))
			return error_fail(error,
					  "section %zu of the source map lacks an offset or a map; "
					  "build it again",
					  i + 1);
		if (!add_plain_map(parser, inner, position, error))
			return false;
	}
	return true;
}

struct sourcemap *sourcemap_create(const char *bytes, size_t size, const char *base,
				   size_t content_limit, struct error *error)
{
	struct json_object *top = sourcemap_document_parse(bytes, size, error);

	if (!top)
		return NULL;

	struct sourcemap *map = alloc_one(struct sourcemap);
	struct parser parser = { .map = map, .base = base, .content_room = content_limit };
	struct json_object *sections = member(top, "sections", json_type_array);
	bool is_valid =
		sections ? add_index_map(&parser, top, sections, error)
			 : add_plain_map(&parser, top, (struct sourcemap_position){ 0 }, error);

	json_object_put(top);
	if (is_valid) {
		segment_table_init(&map->segments, &parser.list);
	} else {
		sourcemap_destroy(map);
		map = NULL;
	}
	array_free(&parser.list.segments);
	return map;
}

void sourcemap_destroy(struct sourcemap *map)
{
	if (!map)
		return;
	array_free(&map->sources);
	array_free(&map->names);
	arena_deinit(&map->memory);
	segment_table_deinit(&map->segments);
	free(map);
}

size_t sourcemap_footprint(const struct sourcemap *map)
{
	return sizeof(*map) + segment_table_footprint(&map->segments) + map->memory.bytes +
	       map->sources.capacity * sizeof(*map->sources.items) +
	       map->names.capacity * sizeof(*map->names.items);
}

const char *sourcemap_source_line(const struct sourcemap_source *source, uint32_t line)
{
	if (!source->content)
		return NULL;
	return line < source->line_count ? source->content + source->line_starts[line] : "";
}

bool sourcemap_find(const struct sourcemap *map, struct sourcemap_position generated,
		    struct sourcemap_origin *origin)
{
	struct segment segment;

	if (!segment_table_find(&map->segments, generated, &segment) ||
	    segment.generated.line != generated.line || segment.source == SEGMENT_NONE ||
	    !map->sources.items[segment.source].path)
		return false;
	*origin = (struct sourcemap_origin){ .source = &map->sources.items[segment.source],
					     .position = segment.original };
	if (segment.name != SEGMENT_NONE && segment.generated.column == generated.column) {
		const char *name = map->names.items[segment.name];

		origin->name = name && *name ? name : NULL;
	}
	return true;
}
