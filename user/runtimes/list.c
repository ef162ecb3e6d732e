/* The runtimes that jitprof knows. Where several could have logged a name, the first is asked. */
#include "runtime/runtime.h"

// clang-format off
#define RUNTIMES(each) \
	each(deno) \
	each(node) \
	each(bun) \
	each(dotnet) \
	each(cpython) \
	each(hotspot) \
	each(erlang) \
	each(php) \
	each(julia) \
	each(ruby) \
	each(openj9) \
	each(native_image)
// clang-format on

#define DECLARE(name) extern const struct runtime runtime_##name;
#define ADDRESS_OF(name) &runtime_##name,

RUNTIMES(DECLARE)

const struct runtime *const runtimes[] = { RUNTIMES(ADDRESS_OF) NULL };
