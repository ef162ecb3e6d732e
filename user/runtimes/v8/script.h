/* The text of one script, whichever isolates have loaded it: its name, lines and source map. */
#pragma once

#include "runtimes/v8/heap.h"
#include "sourcemap/sourcemap.h"
#include "target/source_file.h"

struct v8_script {
	const char *name;
	uint32_t line_offset; /* where it lies in a larger file */
	uint32_t column_offset;
	ARRAY(uint32_t) line_starts;
	uint64_t digest;       /* of its text, as in struct source_proof */
	struct sourcemap *map; /* or NULL */
	uint64_t built;	       /* by when, since 1970; 0 if that was before the program started */
	bool is_transpiled;    /* as it was loaded, so the file of its name has other lines */
	bool omits_columns;
	uint32_t function_count;
	struct v8_function **functions; /* by literal; NULL until read */
	struct vm_cache *cache;		/* that it is in */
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

static inline uint64_t v8_script_map_url(const struct v8_heap *heap, const struct v8_object *object)
{
	return v8_field(object, heap->layout->script_source_url + WORD_SIZE);
}

/* Whether a live script has the shape that the layout gives it. This checks only the first few. */
bool v8_script_is_sound(struct v8_heap *heap, const struct v8_object *object);

/* Evaluated code has only its sourceURL, if that. Returns NULL on failure. The caller frees it. */
char *v8_script_name(struct v8_heap *heap, const struct v8_object *object);

/* Sets the lines, which the caller frees, and the digest. Fails unless all the text is read. */
bool v8_script_read_text(struct v8_heap *heap, const struct v8_object *object,
			 struct v8_script *script);

/* The line and column, in the script's own text, of an offset into it. */
struct sourcemap_position v8_script_position(const struct v8_script *script, uint32_t offset);

/* Where the text at `offset` came from, if the map says; otherwise where it is. */
struct v8_place v8_script_locate(const struct v8_script *script, uint32_t offset);
