#include "runtime/name.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"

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

static const char *shorten(const char *path)
{
	static const char *const libraries[] = { "/node_modules/", "/site-packages/",
						 "/dist-packages/", "/gems/" };
	static const char *const common[] = { "index.", "__init__.", "__main__." };
	const char *name = text_basename(path), *inside = NULL;

	/* Such as node:internal/timers. */
	if (path[0] != '/' && !strstr(path, "://"))
		return path;
	for (size_t i = 0; i < ARRAY_SIZE(libraries) && !inside; i++)
		for (const char *at = path; (at = strstr(at, libraries[i])); at++)
			inside = at + strlen(libraries[i]);
	for (size_t i = 0; i < ARRAY_SIZE(common) && !inside; i++) {
		const char *slash =
			name > path ? memrchr(path, '/', (size_t)(name - 1 - path)) : NULL;

		if (slash && text_after(name, common[i]))
			inside = slash + 1;
	}
	return inside ? inside : name;
}

void name_set_with_path(struct name *name, struct slice function, struct slice path)
{
	AUTO_FREE char *whole = alloc_printf("%.*s", path.length, path.start);
	char line[16] = "";

	if (name->line)
		snprintf(line, sizeof(line), ":%u", name->line);
	name->function = alloc_printf("%.*s%s%s%s", function.length, function.start,
				      path.length || name->line ? " " : "", shorten(whole), line);
	name->path =
		alloc_string(text_after(whole, "file:///") ? whole + strlen("file://") : whole);
}
