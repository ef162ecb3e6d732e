/* One script: its name, where its lines start, and its source map. */
#pragma once

#include "runtimes/v8/heap.h"
#include "sourcemap/sourcemap.h"
#include "target/source_file.h"

struct v8_script {
	char *name;
	uint32_t line_offset; /* where it lies in a larger file */
	uint32_t column_offset;
	ARRAY(uint32_t) line_starts;
	uint64_t digest;       /* of its text, as in struct source_proof */
	struct sourcemap *map; /* or NULL */
	uint64_t built;	       /* by when, since 1970; 0 if that was before the program started */
	bool is_transpiled;    /* as it was loaded, so the file of its name has other lines */
};

/* Lines and columns count from 1. */
struct v8_place {
	const char *path;
	const char *text;	   /* from the start of that line, if a map holds it */
	struct source_proof proof; /* for the file, besides its being older than the program */
	uint32_t line;
	uint32_t column;
	bool is_mapped;
};

/* Evaluated code has only its sourceURL, if that. Returns NULL on failure. The caller frees it. */
char *v8_script_name(struct v8_heap *heap, const struct v8_object *object);

/* Returns NULL unless the object is a JavaScript script that can be read whole. It has no map. */
struct v8_script *v8_script_read(struct v8_heap *heap, const struct v8_object *object);
void v8_script_destroy(struct v8_script *script);

/* The memory that it holds, apart from its map. */
size_t v8_script_footprint(const struct v8_script *script);

/* The line and column, in the script's own text, of an offset into it. */
struct sourcemap_position v8_script_position(const struct v8_script *script, uint32_t offset);

/* Where the text at `offset` came from, if the map says; otherwise where it is. */
struct v8_place v8_script_locate(const struct v8_script *script, uint32_t offset);
