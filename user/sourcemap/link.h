/* Where a script's source map is: inside its sourceMappingURL, or in a local file. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct sourcemap_link {
	/* What the sources are relative to: the map's absolute path, or the script's if inline. */
	char *base;
	/* The inline map. If this is NULL, the caller reads `base`, with the target's rights. */
	char *bytes;
	size_t size;
};

/* `script` is the script's path or URL. A remote map is refused. Failure leaves `link` zeroed. */
bool sourcemap_link_resolve(struct sourcemap_link *link, const char *url, const char *script,
			    struct error *error);
void sourcemap_link_deinit(struct sourcemap_link *link);
