/* The JVM's generated code, by address. A piece of it, with its header, is called a blob. */
#pragma once

#include "runtimes/hotspot/flow.h"
#include "runtimes/hotspot/lifetimes.h"

#define HOTSPOT_HEAPS_MAX 4

enum hotspot_blob_kind {
	BLOB_METHOD, /* compiled, or the wrapper of a native one */
	BLOB_INTERPRETER,
	BLOB_ADAPTER, /* between interpreted and compiled code */
	BLOB_STUBS,
};

/* The calls that are certainly under way somewhere in a compiled method; see places.h. */
struct hotspot_place {
	uint32_t scope;	   /* the innermost; 0 for the method that was compiled */
	uint32_t bytecode; /* in that, one that is on the right line */
	bool has_line;
	bool hides_inlined; /* further calls may be under way */
	bool is_settled;
};

struct hotspot_blob {
	struct vm_code code; /* its kind is an enum hotspot_blob_kind */
	struct hotspot_lifetime lifetime;
	uint32_t compile_id; /* 0 unless it is a method */
	uint32_t frame_size; /* in bytes, with the return address; 0 if it has no one size */
	uint32_t prologue_size;
	uint64_t address, end;
	uint64_t name_address;
	const char *name;

	/* Only a method has these. */
	uint64_t method;
	uint8_t level;
	bool is_sound;		     /* it has passed the audit */
	uint64_t stubs;		     /* its code from here on runs in no frame of its own */
	uint64_t deopt_handlers[2];  /* a frame that is to be deoptimised returns to one */
	uint32_t original_pc_offset; /* and has its true return address there */
	struct hotspot_scopes scopes;
	struct hotspot_flow flow;     /* empty until it is needed */
	struct hotspot_place *places; /* for each block of that */
};

struct hotspot_code_heap {
	uint64_t start, end;
	uint64_t segment_map;
	unsigned segment_shift;
};

/* Zero it, then set the first member. */
struct hotspot_code_cache {
	struct hotspot_lifetimes *lifetimes;
	struct hotspot_code_heap heaps[HOTSPOT_HEAPS_MAX];
	size_t heap_count;
	uint64_t name_address; /* of the last blob that was read */
	char name[64];
};

/* Finds the heaps, which never move once the JVM has started. */
void hotspot_code_cache_open(struct hotspot_code_cache *cache);

bool hotspot_code_cache_holds(const struct hotspot_code_cache *cache, uint64_t address);

/* The blob whose code is at the address, or NULL. It may be newer than the sample. */
struct hotspot_blob *hotspot_blob_find(struct hotspot_code_cache *cache, uint64_t address);

/* The same, if the frame cache has the blob for that place, and it is still there. */
struct hotspot_blob *hotspot_blob_recall(struct hotspot_code_cache *cache,
					 const struct cached_pc *where);

/* Reads its header again. */
bool hotspot_blob_is_still_there(struct hotspot_jvm *jvm, const struct hotspot_blob *blob);

static inline bool hotspot_blob_is_deopt_handler(const struct hotspot_blob *blob, uint64_t pc)
{
	return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}
