/* Loading the source maps that one process's scripts name. */
#pragma once

#include "base/intern.h"
#include "runtimes/v8/script.h"

/* Zero it, then set the first three members. */
struct v8_source_maps {
	struct proc *proc;
	size_t *shared_bytes; /* what the maps of all processes hold */
	bool keeps_sources;
	bool is_full; /* a map has been refused for lack of room */
	size_t bytes;
	ARRAY(struct sourcemap *) all;
	struct intern warned; /* the names of scripts */
};

/* Gives the script its map, if it names one. If that cannot be used, says why, once. */
void v8_source_maps_load(struct v8_source_maps *maps, struct v8_heap *heap,
			 const struct v8_object *object, struct v8_script *script);

/* Frees the maps. */
void v8_source_maps_forget(struct v8_source_maps *maps);

/* The name that the function at `start` had in its source, or NULL. `source` is a string. */
const char *v8_original_name(struct v8_heap *heap, const struct v8_script *script, uint64_t source,
			     const char *name, uint32_t start);
