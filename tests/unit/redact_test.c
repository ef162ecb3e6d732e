/* What is left of names and paths once their data is gone, and which patterns are text. */
#include "base/cleanup.h"
#include "base/redact.h"
#include "runtime/runtime.h"
#include "symbolize/literals.h"
#include "unit.h"

TEST(urls_lose_their_data)
{
	static const char *const cases[][2] = {
		{ "JS:*f data:text/javascript,a = 'b /c':1:80", "JS:*f data::1:80" },
		{ "py::f:DATA:;base64,AAAA", "py::f:DATA:" },
		{ "{main} data://text/plain;base64,AAAA:3", "{main} data::3" },
		{ "[JIT] f@https://me:p@ss@host:8/a@1.rb?k=v w:3",
		  "[JIT] f@https://host:8/a@1.rb:3" },
		{ "f file:///a.mjs#key:1:2", "f file:///a.mjs:1:2" },
		{ "f /a.js?key=1:1:2", "f /a.js:1:2" },
		{ "//me:key@host/a.map", "//host/a.map" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *name = redact_name(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}

TEST(names_that_only_look_like_them_stay)
{
	static const char *const names[] = {
		"data:parse/2",
		"py::data:/srv/a,b.py",
		"[JIT] Cart.empty?@/srv/a.rb:3",
		"JS:~#count /c#/a.js:1",
		"f webpack://@shop/api/a.ts",
		"metadata:,",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *name = redact_name(names[i]);

		assert_string_equal(name, names[i]);
	}
}

TEST(the_code_of_a_pattern_is_data_unless_names_are_raw)
{
	static const char *const names[] = {
		"RegExp:key",
		"RegExp.> src: 'key' flags: 'g'",
		"JSC-YarrJIT: /key/g",
		("bool [System.Text.RegularExpressions] "
		 "dynamicClass::Regex1_TryMatch(int32)[Optimized]"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CLEANUP(name_deinit)
		struct name tidy = runtime_parse_name(RUNTIMES_ALL, names[i], NAMES_TIDY);
		CLEANUP(name_deinit)
		struct name raw = runtime_parse_name(RUNTIMES_ALL, names[i], NAMES_RAW);

		assert_null(strstr(tidy.function, "key"));
		assert_true(tidy.traits & CODE_HOLDS_DATA);
		assert_string_equal(raw.function, names[i]);
		assert_false(raw.traits & CODE_HOLDS_DATA);
	}
}

static bool is_literal(const struct literals *literals, const char *raw)
{
	CLEANUP(name_deinit) struct name name = runtime_parse_name(0, raw, NAMES_TIDY);

	return literals_have(literals, name.pattern);
}

TEST(only_a_whole_literal_is_text)
{
	static const char text[] = "x = a / b, /c[/\\]]\\/' flags: '/g; // d\n'e' /f\n/";
	CLEANUP(literals_deinit) struct literals literals = { 0 };

	literals_add_text(&literals, text, strlen(text));
	assert_true(is_literal(&literals, "RegExp:c[/\\]]\\/' flags: '"));
	assert_true(is_literal(&literals, "RegExp.< src: 'c[/\\]]\\/' flags: '' flags: 'g'"));
	assert_true(is_literal(&literals, "JSC-YarrJIT: /c[/\\]]\\/' flags: '/g"));
	assert_false(literals_have(&literals, slice_of("c")));
	assert_false(literals_have(&literals, slice_of("e")));
	assert_false(literals_have(&literals, slice_of("f")));
}

RUN(T(urls_lose_their_data), T(names_that_only_look_like_them_stay),
    T(the_code_of_a_pattern_is_data_unless_names_are_raw), T(only_a_whole_literal_is_text))
