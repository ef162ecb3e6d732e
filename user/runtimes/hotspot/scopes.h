/*
 * What the compiler recorded of a compiled method: which calls are under way at which offsets.
 *
 * A position is at the end of the code that it describes, so that a call's is at its return
 * address. Unless the JVM has -XX:+DebugNonSafepoints, there are positions only at calls and polls.
 */
#pragma once

#include "runtimes/hotspot/jvm.h"

struct hotspot_position {
	uint32_t offset;
	uint32_t scope; /* the innermost */
};

/* A zeroed one is empty. */
struct hotspot_scopes {
	ARRAY(struct hotspot_position) positions; /* by offset */
	bool is_detailed;			  /* some positions are not at safepoints */
	uint8_t *stream;
	size_t stream_size;
	uint64_t *metadata; /* which the stream refers to by number */
	size_t metadata_count;
};

struct hotspot_scope {
	uint64_t method;
	uint32_t bytecode; /* its offset */
	uint32_t caller;   /* a scope; 0 for the method that was compiled */
};

/* `header` is the start of the nmethod at `address`. */
bool hotspot_scopes_read(struct hotspot_scopes *scopes, struct hotspot_jvm *jvm, uint64_t address,
			 const struct hotspot_object *header);

/* The index of the first position at or after `offset`, which may be their count. */
size_t hotspot_scopes_search(const struct hotspot_scopes *scopes, uint32_t offset);

bool hotspot_scopes_has_position(const struct hotspot_scopes *scopes, uint32_t offset);

bool hotspot_scopes_decode(const struct hotspot_scopes *scopes, const struct hotspot_jvm *jvm,
			   uint32_t number, struct hotspot_scope *scope);
