#include "runtime/pattern.h"

#include <string.h>

#include "base/text.h"

const char *pattern_kind(const char *raw)
{
	if (text_after(raw, "RegExp:") || (text_after(raw, "RegExp.") && strstr(raw, " src: ")))
		return "RegExp";
	return text_after(raw, "JSC-YarrJIT") ? "YarrJIT" : NULL;
}

bool pattern_is_code(const char *raw)
{
	/* .NET numbers its own. */
	return pattern_kind(raw) || strstr(raw, "dynamicClass::Regex");
}

/* The text up to the last `before_flags`. A name that was cut short may end inside the pattern. */
static struct slice up_to_flags(const char *start, const char *before_flags,
				const char *after_flags)
{
	const char *end = NULL;

	for (const char *at = start; (at = strstr(at, before_flags)); at++)
		end = at;

	const char *flags = end ? end + strlen(before_flags) : NULL;

	return flags && !strcmp(flags + strspn(flags, "dgilmsuvy"), after_flags)
		       ? slice_between(start, end)
		       : slice_of(start);
}

struct slice pattern_in_name(const char *raw)
{
	const char *start;

	if ((start = text_after(raw, "RegExp:")))
		return slice_of(start);
	/* From V8 13 on, a name is such as RegExp.> src: 'a+' flags: 'g' */
	if (text_after(raw, "RegExp.") && (start = strstr(raw, " src: '")))
		return up_to_flags(start + strlen(" src: '"), "' flags: '", "'");
	if ((start = text_after(pattern_full_name(raw), "YarrJIT: /")))
		return up_to_flags(start, "/", "");
	return slice_of("");
}

const char *pattern_full_name(const char *raw)
{
	return text_after(raw, "JSC-") ?: raw;
}
