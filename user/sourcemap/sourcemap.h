/*
 * A source map (ECMA-426): from positions in generated JavaScript to the files that it came from.
 *
 *	sourcemap_link_resolve()	where a script's map is (link.h)
 *	sourcemap_create()		from the map's bytes
 *	sourcemap_find()		a position's origin
 *	sourcemap_function_name()	a minified function's name (function_name.h)
 *
 * Nothing in this folder opens a file. Lines and columns count from 0, and columns are in UTF-16
 * units. A map never changes, and owns every string that it hands out. Those are a target's text,
 * and are not cleaned. An error does not say which script it is about: the caller adds that.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "sourcemap/document.h"
#include "sourcemap/position.h"

struct sourcemap;

struct sourcemap_source {
	/* An absolute path if it is a local file. Else as webpack://app/src/a.ts or a.ts */
	const char *path;
	const char *content;	     /* NULL if the map has none, or there was no room for it */
	const uint32_t *line_starts; /* in `content` */
	uint32_t line_count;
};

struct sourcemap_origin {
	const struct sourcemap_source *source;
	struct sourcemap_position position; /* of the start of the mapped range */
	const char *name;		    /* NULL unless a named range starts just there */
};

/*
 * `base` is that of the map's link. Up to `content_limit` bytes of the sources' text are kept.
 * This takes 10 ms for each MB, and 2 s at worst. The bytes are not needed afterwards.
 */
struct sourcemap *sourcemap_create(const char *bytes, size_t size, const char *base,
				   size_t content_limit, struct error *error);
void sourcemap_destroy(struct sourcemap *map);

/* The bytes of memory that the map holds. */
size_t sourcemap_footprint(const struct sourcemap *map);

/* Where a line starts in the source's content, which goes on after it. NULL if it has none. */
const char *sourcemap_source_line(const struct sourcemap_source *source, uint32_t line);

/* Returns false for code with no origin, such as a bundler's own. A range ends with its line. */
bool sourcemap_find(const struct sourcemap *map, struct sourcemap_position generated,
		    struct sourcemap_origin *origin);
