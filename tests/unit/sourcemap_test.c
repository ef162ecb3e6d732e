#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "sourcemap/function_name.h"
#include "sourcemap/link.h"
#include "unit.h"

#define BASE "/app/dist/out.js.map"
#define AUTO_MAP CLEANUP(cleanup_map)
#define MAP(mappings)                                                                    \
	"{\"version\":3,\"sources\":[\"a.ts\",null],\"names\":[\"total\"],\"mappings\":" \
	"\"" mappings "\"}"
#define SECTION(line, column, map) \
	"{\"offset\":{\"line\":" #line ",\"column\":" #column "},\"map\":" map "}"
#define INDEX(sections) "{\"version\":3,\"sections\":[" sections "]}"

static void cleanup_map(struct sourcemap **map)
{
	sourcemap_destroy(*map);
}

static struct sourcemap *parse(const char *text)
{
	struct error error;
	struct sourcemap *map = sourcemap_create(text, strlen(text), BASE, 8, &error);

	if (!map)
		fail_msg("%s", error.message);
	return map;
}

static void assert_explains(const struct error *error, const char *cause)
{
	if (!strstr(error->message, cause) || !strstr(error->message, "; "))
		fail_msg("\"%s\" lacks \"%s\" or a cure", error->message, cause);
}

static void assert_refused(const char *text, const char *cause)
{
	struct error error;

	assert_null(sourcemap_create(text, strlen(text), BASE, 0, &error));
	assert_explains(&error, cause);
}

static struct sourcemap_origin origin_at(const struct sourcemap *map, uint32_t line,
					 uint32_t column)
{
	struct sourcemap_origin origin = { 0 };

	sourcemap_find(map, (struct sourcemap_position){ .line = line, .column = column }, &origin);
	return origin;
}

static void assert_origin(const struct sourcemap *map, uint32_t line, uint32_t column,
			  const char *expected)
{
	struct sourcemap_origin origin = origin_at(map, line, column);
	char found[100] = "none";

	if (origin.source)
		snprintf(found, sizeof(found), "%s:%u:%u %s", text_basename(origin.source->path),
			 origin.position.line, origin.position.column, origin.name ?: "-");
	assert_string_equal(found, expected);
}

static void write_vlq(FILE *out, int64_t number)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	uint64_t value = number < 0 ? (uint64_t)-number * 2 + 1 : (uint64_t)number * 2;

	for (; value >= 32; value /= 32)
		fputc(digits[32 + value % 32], out);
	fputc(digits[value], out);
}

/* `head`, then `count` times `item`, then `tail`. */
static char *repeated(const char *head, const char *item, size_t count, const char *tail)
{
	size_t length = strlen(item);
	char *text = alloc_bytes(strlen(head) + count * length + strlen(tail) + 1);
	char *body = stpcpy(text, head);

	for (size_t i = 0; i < count * length; i++)
		body[i] = item[i % length];
	stpcpy(body + count * length, tail);
	return text;
}

TEST(positions)
{
	AUTO_MAP struct sourcemap *map = parse(MAP("EAAA,IACEA,I,ECAA;;ADgBD"));

	assert_origin(map, 0, 1, "none");
	assert_origin(map, 0, 2, "a.ts:0:0 -");
	assert_origin(map, 0, 6, "a.ts:1:2 total");
	assert_origin(map, 0, 9, "a.ts:1:2 -");
	assert_origin(map, 0, 10, "none"); /* a segment of one field */
	assert_origin(map, 0, 12, "none"); /* a null source */
	assert_origin(map, 2, 500, "a.ts:17:1 -");
	assert_origin(map, 3, 0, "none");
}

TEST(segments_out_of_order)
{
	AUTO_MAP struct sourcemap *map = parse(MAP("UAAA,LACA"));

	assert_origin(map, 0, 9, "a.ts:1:0 -");
	assert_origin(map, 0, 10, "a.ts:0:0 -");
}

TEST(many_segments_are_packed_without_loss)
{
	enum {
		COUNT = 3000,
		PER_LINE = 100
	};
	uint32_t lines[COUNT];
	uint64_t seed = 1;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs("{\"version\":3,\"sources\":[\"a.ts\"],\"mappings\":\"", out);
	for (uint32_t i = 0; i < COUNT; i++) {
		lines[i] = (uint32_t)random_below(&seed, 1ULL << i % 32);
		fputs(!i ? "AA" : i % PER_LINE ? ",EA" : ";AA", out);
		write_vlq(out, (int64_t)lines[i] - (i ? lines[i - 1] : 0));
		fputc('A', out);
	}
	fputs("\"}", out);
	fclose(out);

	AUTO_MAP struct sourcemap *map = parse(text);

	for (uint32_t i = 0; i < 2 * COUNT; i++)
		assert_int_equal(origin_at(map, i / 2 / PER_LINE, i % (2 * PER_LINE)).position.line,
				 lines[i / 2]);
	assert_in_range(sourcemap_footprint(map), 3 * COUNT, 8 * COUNT);
}

TEST(index_map)
{
	const char *second = "{\"version\":3,\"sources\":[\"b.ts\"],\"names\":[\"sum\"],"
			     "\"mappings\":\"EAAAA;EACA\"}";
	AUTO_FREE char *text =
		alloc_printf(INDEX(SECTION(0, 0, MAP("AAAAA")) "," SECTION(0, 10, "%s")), second);
	AUTO_MAP struct sourcemap *map = parse(text);

	assert_origin(map, 0, 0, "a.ts:0:0 total");
	assert_origin(map, 0, 11, "none");
	assert_origin(map, 0, 12, "b.ts:0:0 sum");
	assert_origin(map, 1, 2, "b.ts:1:0 -");
}

TEST(what_surrounds_the_json)
{
	const char *texts[] = { TEXT_BOM MAP("AACA") "\r\n\r\n", ")]}'\n" MAP("AACA"),
				TEXT_BOM ")]}', \"\r\n\r\n" MAP("AACA"), ")]}'" MAP("AACA") };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		AUTO_MAP struct sourcemap *map = parse(texts[i]);

		assert_origin(map, 0, 0, "a.ts:1:0 -");
	}
}

static void assert_path(const char *root, const char *source, const char *expected)
{
	AUTO_FREE char *text = alloc_printf(
		"{\"version\":3,\"sourceRoot\":\"%s\",\"sources\":[\"%s\"],\"mappings\":\"AAAA\"}",
		root, source);
	AUTO_MAP struct sourcemap *map = parse(text);

	assert_string_equal(origin_at(map, 0, 0).source->path, expected);
}

TEST(paths_of_sources)
{
	assert_path("", "../src/./a.ts", "/app/src/a.ts");
	assert_path("", "../../../../a.ts", "/a.ts");
	assert_path("", "/srv//a.ts", "/srv/a.ts");
	assert_path("", "caf%C3%a9%20100%.%00#1.ts", "/app/dist/caf\xc3\xa9 100%.%00#1.ts");
	assert_path("../src", "a.ts", "/app/src/a.ts");
	assert_path("file:///srv/", "a.ts", "/srv/a.ts");
	assert_path("lib", "FILE://localhost/my%20app/a.ts", "/my app/a.ts");
	assert_path("", "file://far/a.ts", "file://far/a.ts");
	assert_path("", "webpack://shop/./src/a.vue?1f", "webpack://shop/src/a.vue");
	assert_path("https://me:a%2Fb@far", "a.ts?key=1", "https://far/a.ts");
	assert_path("", "webpack://shop/../../b/../a.ts", "webpack://shop/../../a.ts");
	assert_path("webpack:///", "./a.ts", "webpack:///a.ts");
}

TEST(contents_are_kept_while_they_fit)
{
	AUTO_MAP struct sourcemap *map =
		parse("{\"version\":3,\"sources\":[\"a\",\"b\",\"c\",\"d\",\"e\"],"
		      "\"sourcesContent\":[\"a\\nb\",\"long\",null,\"d\"],"
		      "\"mappings\":\"AAAA;ACAA;ACAA;ACAA;ACAA\"}");

	assert_string_equal(origin_at(map, 0, 0).source->content, "a\nb");
	assert_string_equal(sourcemap_source_line(origin_at(map, 0, 0).source, 1), "b");
	assert_string_equal(sourcemap_source_line(origin_at(map, 0, 0).source, 2), "");
	assert_null(sourcemap_source_line(origin_at(map, 1, 0).source, 0));
	assert_null(origin_at(map, 2, 0).source->content);
	assert_string_equal(origin_at(map, 3, 0).source->content, "d");
	assert_null(origin_at(map, 4, 0).source->content);
}

TEST(broken_maps)
{
	assert_refused("", "cut short");
	assert_refused("{\"version\":3,\"sour", "cut short");
	assert_refused("<html>", "not JSON at byte 0");
	assert_refused("{'\"':[]}", "not JSON");
	assert_refused(MAP("") "}", "not JSON");
	assert_refused("[]", "not a JSON object");
	assert_refused("{\"version\":2}", "version 3");
	assert_refused("{\"version\":3,\"sources\":[]}", "no mappings");
	assert_refused("{\"version\":3,\"mappings\":\"\"}", "no list of sources");
	assert_refused(MAP("AAAA;AA"), "line 2");
	assert_refused(MAP("AAAAAA"), "invalid mapping");
	assert_refused(MAP("AAAg"), "invalid mapping");
	assert_refused(MAP("AA=A"), "invalid mapping");
	assert_refused(MAP("AEAA"), "invalid mapping");	 /* no such source */
	assert_refused(MAP("AAAAC"), "invalid mapping"); /* no such name */
	assert_refused(MAP("AADA"), "invalid mapping");	 /* line -1 */
	assert_refused(MAP("ggggggE"), "invalid mapping");
	assert_refused(INDEX(SECTION(-1, 0, MAP(""))), "section 1");
	assert_refused(INDEX(SECTION(0, 0, INDEX(""))), "no mappings");
	assert_refused(INDEX(SECTION(0, 0, MAP(";AAAA")) "," SECTION(0, 9, MAP(""))), "overlap");
}

TEST(huge_maps)
{
	AUTO_FREE char *objects = repeated("{\"x\":[", "{},", 200000, "0]}");
	AUTO_FREE char *sources =
		repeated("{\"version\":3,\"mappings\":\"\",\"sources\":[", "0,", 65536, "0]}");
	AUTO_FREE char *root = repeated("{\"version\":3,\"mappings\":\"\",\"sourceRoot\":\"", "r",
					MIB, "\",\"sources\":[");
	AUTO_FREE char *paths = repeated(root, "\"file:///a\",", 40, "0]}");
	AUTO_FREE char *bytes = alloc_zeroed(SOURCEMAP_MAX_SIZE + 1, 1);
	struct error error;

	assert_refused(objects, "values");
	assert_refused(sources, "65536 sources");
	assert_refused(paths, "MiB of paths");
	assert_null(sourcemap_create(bytes, SOURCEMAP_MAX_SIZE + 1, BASE, 0, &error));
	assert_explains(&error, "over 64 MiB");
}

static void assert_link(const char *url, const char *script, const char *base, const char *bytes)
{
	struct sourcemap_link link;
	struct error error;

	assert_true(sourcemap_link_resolve(&link, url, script, &error));
	assert_string_equal(link.base, base);
	assert_int_equal(link.size, bytes ? strlen(bytes) : 0);
	if (bytes)
		assert_memory_equal(link.bytes, bytes, link.size);
	else
		assert_null(link.bytes);
	sourcemap_link_deinit(&link);
}

static void assert_link_refused(const char *url, const char *script, const char *cause)
{
	struct sourcemap_link link;
	struct error error;

	assert_false(sourcemap_link_resolve(&link, url, script, &error));
	assert_explains(&error, cause);
}

TEST(links_to_files)
{
	assert_link("a.js.map", "/app/a.js", "/app/a.js.map", NULL);
	assert_link("../maps/a%20b.map?v=1#x", "/app/dist/a.js", "/app/maps/a b.map", NULL);
	assert_link("a.map", "/50%25/a.js", "/50%25/a.map", NULL);
	assert_link("a.map", "file:///50%25/a.mjs?from=a/b", "/50%/a.map", NULL);
	assert_link("file:///maps/a.map", "evalmachine", "/maps/a.map", NULL);
	assert_link_refused("https://example.com/a.map", "/a.js", "not a local file");
	assert_link_refused("//example.com/a.map", "/a.js", "not a local file");
	assert_link_refused("/a.map", "https://example.com/a.js", "https://example.com/a.map");
	assert_link_refused("a.map", "evalmachine", "not a local file");
	assert_link_refused("", "/a.js", "no file's name");
}

TEST(inline_links)
{
	assert_link("data:application/json;base64,e30=", "/a.js", "/a.js", "{}");
	assert_link("data:application/json;charset=utf-8;base64,e30", "a.js", "a.js", "{}");
	assert_link("DATA:;BASE64,ew", "file:///a.js", "/a.js", "{");
	assert_link("data:;base64,e30%3D", "/a.js", "/a.js", "{}");
	assert_link("data:application/json,%7B1,%22#%22}", "/a.js", "/a.js", "{1,\"#\"}");
	assert_link_refused("data:;base64,e3!=", "/a.js", "not base64");
	assert_link_refused("data:application/json", "/a.js", "no data");
}

/* `before` ends at the function's start. The map names the token at `column` "total". */
static bool is_named(const char *before, const char *name, uint32_t column)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct sourcemap_function function = { .name = name, .text_before = before };

	fputs("{\"version\":3,\"sources\":[\"a.ts\"],\"names\":[\"total\"],\"mappings\":\"", out);
	write_vlq(out, column);
	fputs("AAAA\"}", out);
	fclose(out);
	while (*before)
		function.start.column += text_next(&before) > 0xffff ? 2 : 1;

	AUTO_MAP struct sourcemap *map = parse(text);
	const char *original = sourcemap_function_name(map, &function);

	if (original)
		assert_string_equal(original, "total");
	return original;
}

TEST(names_of_functions)
{
	assert_true(is_named("function a", "a", 9));
	assert_true(is_named("function* ab ", "ab", 10));
	assert_true(is_named("function \xf0\x90\x90\x80\xc3\xa9", "\xf0\x90\x90\x80\xc3\xa9", 9));
	assert_true(is_named("class b{#a", "#a", 8));
	assert_true(is_named("var a=", "a", 4));
	assert_true(is_named("f(function", "", 2));
	assert_true(is_named("var a = async function*", "a", 4));
	assert_true(is_named("x={b:1,a:function", "a", 7));
	assert_true(is_named("class a{constructor", "a", 6));
	assert_true(is_named("class a extends b.c{x;y=1;constructor", "a", 6));
	assert_true(is_named("var a=class extends b{constructor", "a", 4));
}

TEST(neighbours_do_not_name_a_function)
{
	assert_false(is_named("var a=", "a", 6)); /* the parameter of b => 1 */
	assert_false(is_named("f(a,", "", 2));
	assert_false(is_named("ab=c?d:", "ab", 5));
	assert_false(is_named("a=c?a:", "a", 4));
	assert_false(is_named("ba=", "a", 1));
	assert_false(is_named("a.run=function", "a.run", 0));
	assert_false(is_named("class b extends a{constructor", "a", 16));
	assert_false(is_named("class a{f(){class a{}}constructor", "a", 18));
}

RUN(T(positions), T(segments_out_of_order), T(many_segments_are_packed_without_loss), T(index_map),
    T(what_surrounds_the_json), T(paths_of_sources), T(contents_are_kept_while_they_fit),
    T(broken_maps), T(huge_maps), T(links_to_files), T(inline_links), T(names_of_functions),
    T(neighbours_do_not_name_a_function))
