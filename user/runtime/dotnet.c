/* .NET 8 and later. */
#include <string.h>

#include "runtime/dotnet.h"

#include "base/text.h"
#include "runtime/runtime.h"

/* The last `wanted` in [start, end) that is not inside brackets, or NULL. */
static const char *last_outside_brackets(const char *start, const char *end, char wanted)
{
	const char *found = NULL;
	int depth = 0;

	for (; start < end; start++) {
		if (*start == wanted && !depth)
			found = start;
		depth += (*start == '[' || *start == '(') - (*start == ']' || *start == ')');
	}
	return found;
}

/* Copies a signature, less the "class [Assembly]" before each type. */
static void copy_signature(char *out, const char *text, const char *end)
{
	for (bool starts_type = true; text < end;) {
		const char *rest = starts_type ? text_after(text, "class ") : NULL;

		if (starts_type && !rest)
			rest = text_after(text, "valuetype ");
		if (rest) {
			text = rest + (*rest == '[' ? strcspn(rest, "]") : 0);
			text += *text == ']';
			starts_type = false;
		} else if (text_after(text, "::")) {
			/* A constructor's name starts with a dot of its own. */
			text += text[2] == '.' ? 3 : 2;
			*out++ = '.';
		} else {
			starts_type = strchr("(,<[", *text);
			*out++ = *text++;
		}
	}
	*out = '\0';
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

	const char *space =
		colons && close > colons ? last_outside_brackets(raw, colons, ' ') : NULL;

	if (!space || space == raw || space[-1] != ']')
		return false;
	name->function = alloc_bytes((size_t)(close - space) + 1);
	copy_signature(name->function, space + 1, close + 1);
	if (close[1] == '[')
		name->tier = slice_between(close + 2, close + 2 + strcspn(close + 2, "]"));
	if (text_after(close + 1, "[PreJIT]"))
		name->traits = CODE_UNCOMPILED;
	return true;
}

static void prepare_launch(struct launch_plan *plan)
{
	/* .NET 10's dump dies at the first block of stubs. This logs them one by one. */
	launch_default(plan, "DOTNET_PerfMapStubGranularity", "2");
	if (launch_get(plan, "DOTNET_PerfMapEnabled") || launch_get(plan, "COMPlus_PerfMapEnabled"))
		return;
	launch_default(plan, "DOTNET_PerfMapEnabled", "2");
	launch_default(plan, "DOTNET_PerfMapJitDumpPath", plan->scratch);
}

const struct runtime runtime_dotnet = {
	.name = ".NET",
	.id = "dotnet",
	.files = { "libcoreclr.so" },
	.is_present = dotnet_is_present,
	.tidy = tidy,
	.has_distinct_names = true,
	.prepare_launch = prepare_launch,
	.late_switch = &dotnet_switch,
};
