#include "runtimes/dotnet/logged_name.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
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

/* KIND is the function that made the stub, which for some says nothing of what it does. */
static char *name_stub(const char *kind)
{
	const char *detail = strchrnul(kind, '<');

	if (strcasestr(detail, "precode"))
		return alloc_string(DOTNET_PRECODE);
	if (strstr(detail, "WriteBarrier"))
		return alloc_string(DOTNET_WRITE_BARRIER);
	if (text_after(kind, "Link<"))
		return alloc_string(DOTNET_STUB);
	return alloc_printf("stub %.*s", (int)(detail - kind), kind);
}

bool dotnet_parse_name(const char *raw, struct name *name)
{
	const char *colons = strstr(raw, "::"), *close = strrchr(raw, ')');

	/* From .NET 10 on, a stub has no number. */
	if ((text_after(raw, "stub<") && strchr(raw, ' ')) ||
	    (text_after(raw, "stub ") && text_ends_with(raw, ">"))) {
		name->function = name_stub(strchr(raw, ' ') + 1);
		name->role = ROLE_RUNTIME;
		return true;
	}

	const char *type = colons && close > colons ? find_type(raw, colons) : NULL;

	if (!type)
		return false;
	name->function = dotnet_name_method(slice_between(type, close + 1));
	if (close[1] == '[')
		name->tier = slice_between(close + 2, close + 2 + strcspn(close + 2, "]"));
	if (text_after(close + 1, "[" DOTNET_PRECOMPILED "]"))
		name->traits = CODE_UNCOMPILED;
	if (strstr(raw, "dynamicClass::Regex"))
		name->traits |= CODE_HOLDS_DATA;
	if (strstr(raw, "IL_STUB"))
		name->role = ROLE_RUNTIME;
	return true;
}
