#include "unit/unit.h"

#include "base/cleanup.h"
#include "runtime/runtime.h"

extern const struct runtime runtime_bun;

TEST(it_is_known_by_each_of_its_names)
{
	static const char *const its[] = { "/root/.bun/bin/bun", "node_modules/bun/bin/bun.exe",
					   "bunx", "bunx.exe (deleted)", "bun-profile" };
	static const char *const others[] = { "bundle", "bunzip2", "bun.lock", "/opt/bun/server" };

	for (size_t i = 0; i < ARRAY_SIZE(its); i++)
		assert_int_equal(runtime_detect_file(its[i]), runtime_as_set(&runtime_bun));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_int_equal(runtime_detect_file(others[i]), 0);
}

TEST(only_functions_have_tiers_and_hashes)
{
	static const char *const cases[][2] = {
		{ "JSC-Baseline: #secret#DLxstH", "#secret [Baseline]" },
		{ "JSC-FTL: #CKusp5", "#CKusp5 [FTL]" },
		{ "JSC-WasmOMG: .wasm-function[0]#CO3btJ", ".wasm-function[0] [WasmOMG]" },
		{ "JSC-YarrJIT: /^#!.*/", "YarrJIT" },
		{ "JSC-DFGOSRExit: unspecified", "DFGOSRExit: unspecified" },
		{ "JSC-Thunk: at", "Thunk: at" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(name_deinit)
		struct name name = runtime_parse_name(0, cases[i][0], NAMES_WITH_TIERS);

		assert_string_equal(name.function, cases[i][1]);
	}
}

RUN(T(it_is_known_by_each_of_its_names), T(only_functions_have_tiers_and_hashes))
