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
static bool tidy(const char *raw, struct name *name)
{
	const char *colons = strstr(raw, "::"), *close = strrchr(raw, ')');

	if (text_after(raw, "stub<") && strchr(raw, ' ')) {
		raw = strchr(raw, ' ') + 1;
		name->function = alloc_printf("stub %.*s", (int)strcspn(raw, "<"), raw);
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
	return true;
}

bool dotnet_is_stub_block(const char *raw)
{
	return text_after(raw, "stub") && strstr(raw, " ReportStubBlock<");
}

const struct runtime runtime_dotnet = {
	.name = ".NET",
	.id = "dotnet",
	/* The second holds its compiled code, and shows a single-file application as it starts. */
	.files = { "libcoreclr.so", "memfd:doublemapper" },
	.is_present = dotnet_is_present,
	.tidy = tidy,
	.has_distinct_names = true,
	.late_switch = &dotnet_switch,
};
