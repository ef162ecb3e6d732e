/* .NET 8 and later. */
#include <string.h>

#include "runtimes/dotnet/runtime.h"

#include "base/text.h"
#include "runtime/runtime.h"
#include "runtimes/dotnet/name.h"

/* Where TYPE starts in "RETURNS [ASSEMBLY] TYPE", which ends at `end`; or NULL. */
static const char *find_type(const char *start, const char *end)
{
	const char *found = NULL;

	for (int depth = 0; start < end; start++) {
		depth += (*start == '[' || *start == '(') - (*start == ']' || *start == ')');
		if (!depth && text_after(start, "] "))
			found = start + 2;
	}
	return found;
}

/* RETURNS [ASSEMBLY] TYPE::METHOD(PARAMETERS)[TIER], or "stub<N> KIND<DETAIL>" */
static bool parse_name(const char *raw, struct name *name)
{
	const char *colons = strstr(raw, "::"), *close = strrchr(raw, ')');

	if (text_after(raw, "stub<") && strchr(raw, ' ')) {
		raw = strchr(raw, ' ') + 1;
		name->function = alloc_printf("stub %.*s", (int)strcspn(raw, "<"), raw);
		name->role = ROLE_RUNTIME;
		return true;
	}

	const char *type = colons && close > colons ? find_type(raw, colons) : NULL;

	if (!type)
		return false;
	name->function = dotnet_name_method(slice_between(type, close + 1));
	if (close[1] == '[')
		name->tier = slice_between(close + 2, close + 2 + strcspn(close + 2, "]"));
	if (text_after(close + 1, "[PreJIT]"))
		name->traits = CODE_UNCOMPILED;
	if (strstr(raw, "dynamicClass::Regex"))
		name->traits |= CODE_HOLDS_DATA;
	if (strstr(raw, "IL_STUB"))
		name->role = ROLE_RUNTIME;
	return true;
}

/* .NET 10 stops writing its dump, for good, partway through the first record of such a name. */
static char *explain_cut_dump(const char *raw, const char *dump, const char *map)
{
	if (!text_after(raw, "stub") || !strstr(raw, " ReportStubBlock<"))
		return NULL;
	if (map)
		return alloc_printf(
			"names now come from %s, as is usual with .NET 10; it lacks only the "
			"precompiled methods that are first called from here on",
			map);
	return alloc_printf(".NET 10 has stopped writing %s at a block of stubs, so its newest "
			    "functions will be unnamed; restart it with "
			    "DOTNET_PerfMapStubGranularity=2 as well",
			    dump);
}

const struct runtime runtime_dotnet = {
	.name = ".NET",
	.id = "dotnet",
	/* The second holds its compiled code, and shows a single-file application as it starts. */
	.files = { "libcoreclr.so", "memfd:doublemapper" },
	.is_present = dotnet_is_present,
	.parse_logged_name = parse_name,
	.has_distinct_names = true,
	.late_switch = &dotnet_switch,
	.syntax = {
		.programs = LIST("dotnet"),
		.with_value = LIST("--runtimeconfig", "--depsfile", "--additionalprobingpath",
				   "--additional-deps", "--fx-version", "--roll-forward"),
		.alone = LIST("exec"),
		.apps = LIST("*.dll"),
	},
	.libraries = LIST("System.", "Microsoft.", "Interop", "Newtonsoft.", "Npgsql.", "Grpc."),
	.signs = {
		.routines = "stub |.*IL_STUB",
		.collectors = "(WKS|SVR)::gc_heap::(garbage_collect|gc_thread|bgc_thread)",
		.compilers = "jitNativeCode|\\[libclrjit",
	},
	.symbols_cure = "run dotnet-symbol --symbols on that file, which puts them beside it",
	.stripped_files = LIST("libcoreclr.so", "libclrjit.so", "libclrgc"),
	.explain_cut_dump = explain_cut_dump,
	.formats = { { "Nettrace\x14", "a .NET trace; record the process with jitprof instead", 9 } },
};
