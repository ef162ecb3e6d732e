#include "base/alloc.h"
#include "base/cleanup.h"
#include "runtime/runtime.h"
#include "unit.h"

static void assert_tidied(const char *program, const char *raw, const char *expected)
{
	CLEANUP(name_deinit)
	struct name name = runtime_parse_name(runtime_detect_file(program), raw, NAMES_WITH_TIERS);

	assert_string_equal(name.function, expected);
}

TEST(v8)
{
	assert_tidied("node", "JS:*'leaf /srv/app.js:1:14", "leaf app.js:1 [turbofan]");
	assert_tidied("node", "JS:~ [worker eval]:1:14",
		      "(anonymous) [worker eval]:1 [interpreted]");
	assert_tidied("electron", "JS:o+leaf app.js:1:14", "leaf app.js:1 [maglev]");
	assert_tidied("node", "JS:~ node:internal/timers:4:2",
		      "(anonymous) node:internal/timers:4 [interpreted]");
	assert_tidied("node", "JS:^get size /my app/lib/index.js:7:3",
		      "get size lib/index.js:7 [baseline]");
	assert_tidied("deno", "JS:~open file:///a/node_modules/b/node_modules/c/d.js:2:1",
		      "open c/d.js:2 [interpreted]");
	assert_tidied("node", "JS:wasm-function[0]-0-liftoff", "wasm-function[0] [liftoff]");
	assert_tidied("node", "Builtin:JSEntry", "Builtin:JSEntry");
}

TEST(dotnet)
{
	assert_tidied("libcoreclr.so", "float64 [p] P::Leaf(int32)[OptimizedTier1]",
		      "P.Leaf(int32) [OptimizedTier1]");
	assert_tidied(
		"libcoreclr.so",
		"instance void [System.Private.CoreLib] A.List`1[System.__Canon]::.ctor(class "
		"[System.Runtime]B.C,valuetype D,!0[])[PreJIT]",
		"A.List<__Canon>.ctor(B.C,D,!0[]) [PreJIT]");
	assert_tidied("libcoreclr.so", "stub<2> GenerateResolveStub<GenerateResolveStub>",
		      "stub GenerateResolveStub");
}

TEST(hotspot)
{
	assert_tidied("libjvm.so", "Hot.leaf(I)J [C2]", "Hot.leaf [C2]");
	assert_tidied("libjvm.so", "double a.Hot.leaf(int, long[])", "a.Hot.leaf");
	assert_tidied("libjvm.so", "Hot$$Lambda.0x00007f00c0001234.run()V", "Hot$$Lambda.run");
	assert_tidied("libjvm.so", "a.Hot$$Lambda$14.0x0000000800c03000.run()V",
		      "a.Hot$$Lambda.run");
	assert_tidied("libjvm.so", "void Hot$$Lambda$3/1831932724.run()", "Hot$$Lambda.run");
	assert_tidied("libjvm.so", "a.Form$MH.245257410.invoke()V", "a.Form$MH.invoke");
	assert_tidied("libjvm.so", "a.v2.Hot$1.lambda$run$0()V", "a.v2.Hot$1.lambda$run$0");
	assert_tidied("libjvm.so", "StubRoutines (1)", "StubRoutines (1)");
	assert_tidied("other", "double Hot.leaf(int)", "double Hot.leaf(int)");
}

TEST(the_others)
{
	assert_tidied("python3.14", "py::Finder.find:<frozen os>", "Finder.find <frozen os>");
	assert_tidied("python3.14", "py::f:/lib/site-packages/a/b.py", "f a/b.py");
	assert_tidied("beam.smp", "$hot:leaf/2-CodeInfoPrologue", "hot:leaf/2");
	assert_tidied("php8.2", "TRACE-1$A::leaf$7", "A::leaf [trace]");
	assert_tidied("php-fpm", "JIT$$leave_function_handler", "JIT$$leave_function_handler");
	assert_tidied("libjulia.so.1", "julia_my_leaf_73", "my_leaf");
	assert_tidied("ruby", "[JIT] -@@/a/app.rb:1", "-@ app.rb [yjit]");
	assert_tidied("bun", "JSC-DFG: leaf#EPzveU", "leaf [DFG]");
}

static void assert_finished(const char *function, const char *path, const char *expected)
{
	CLEANUP(name_deinit)
	struct name name = { .function = alloc_string(function),
			     .path = path ? alloc_string(path) : NULL,
			     .line = 7 };
	runtime_set php = runtime_detect_file("php8.2");

	runtime_finish_name(runtime_next(&php), &name, NAMES_WITH_TIERS, NULL);
	assert_string_equal(name.function, expected);
}

TEST(a_name_from_a_reader_is_finished_in_the_same_way)
{
	assert_finished("A\\B::c", "/my app/index.php", "A\\B::c my app/index.php:7");
	assert_finished("PDO::query", NULL, "PDO::query");
}

TEST(any_part_of_a_name_is_safe)
{
	static const char *const names[] = {
		"JS:o*'a b file:///index.js:1:2",
		"JS:f-0-turbofan",
		"stub<1> a<b>",
		"[JIT] a@@/b:1",
		"void [a] B::.c(class [d]E,valuetype [f])[G]",
		"a B.0x1f.c(I)V [C1]",
		"py::a:/__init__.py",
		"TRACE-1$a$2",
		"japi1_a_1",
		"JSC-A: #b",
		"py::a:index.://",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		for (size_t end = 0; end <= strlen(names[i]); end++) {
			for (size_t start = 0; start <= end; start++) {
				AUTO_FREE char *raw = strndup(names[i] + start, end - start);

				for (unsigned bit = 0; runtimes[bit]; bit++) {
					CLEANUP(name_deinit)
					struct name name = runtime_parse_name(1u << bit, raw,
									      NAMES_WITH_TIERS);

					assert_true(strlen(name.function) < strlen(raw) + 32);
				}
			}
		}
	}
}

RUN(T(v8), T(dotnet), T(hotspot), T(the_others),
    T(a_name_from_a_reader_is_finished_in_the_same_way), T(any_part_of_a_name_is_safe))
