#include "runtime/name.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct slice slice_of(const char *text)
{
	return slice_between(text, strchr(text, '\0'));
}

void name_deinit(struct name *name)
{
	free(name->function);
	free(name->path);
	free(name->redacted);
}

char *slice_copy(struct slice text)
{
	return alloc_printf("%.*s", text.length, text.start);
}

struct slice name_find_pattern(const char *start, const char *before_flags, const char *after_flags)
{
	const char *end = NULL;

	for (const char *at = start; (at = strstr(at, before_flags)); at++)
		end = at;

	const char *flags = end ? end + strlen(before_flags) : NULL;

	return flags && !strcmp(flags + strspn(flags, "dgilmsuvy"), after_flags)
		       ? slice_between(start, end)
		       : slice_of(start);
}
