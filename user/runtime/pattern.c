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

/* RegExp:PATTERN, or from V8 13 on, RegExp.> src: 'PATTERN' flags: 'FLAGS' */
struct slice pattern_in_name(const char *raw)
{
	static const char flags[] = "' flags: '";
	const char *start = text_after(raw, "RegExp:"), *end = NULL;

	if (start)
		return slice_of(start);
	start = text_after(raw, "RegExp.") ? strstr(raw, " src: '") : NULL;
	if (!start)
		return slice_of("");
	start += strlen(" src: '");
	for (const char *at = start; (at = strstr(at, flags)); at++)
		end = at;
	/* A name that was cut short may end inside the pattern. */
	if (!end ||
	    strcmp(end + strlen(flags) + strspn(end + strlen(flags), "dgilmsuvy"), "'") != 0)
		return slice_of(start);
	return slice_between(start, end);
}
