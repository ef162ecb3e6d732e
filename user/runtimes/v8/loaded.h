/*
 * The scripts that each isolate has loaded.
 *
 * One is known by its thread, by the number that its isolate gave it, and by where it lay. The
 * number tells it from a later script there; the place and the thread tell it from a script of
 * another isolate, which has numbers of its own.
 *
 * Isolates that load the same text share one struct v8_script, and so its functions. Processes
 * share it too if they have one user and one cgroup, since each believes what another has said.
 * They do not share a script that has a source map, which may differ for the same text.
 */
#pragma once

#include "runtimes/v8/shared.h"
#include "runtimes/v8/source_maps.h"

/* What is known of the isolate that a thread runs. */
struct v8_thread {
	uint32_t tid;
	uint32_t newest_script;
	uint64_t met;	 /* when it was first sampled */
	uint64_t cgroup; /* that it was in then */
	uint64_t root;
	uint64_t busy_since; /* 0 if its event loop was idle in its last sample */
	uint64_t builtins;   /* 0 if unknown */
	bool sought_builtins;
};

struct v8_script_place {
	uint64_t shared; /* 0 unless that function points to its script through a DebugInfo */
	uint64_t tid;
	uint32_t id;
	uint32_t place;
};

struct v8_loaded {
	struct v8_script_place key;
	struct v8_script *script; /* NULL for that of the builtins */
	uint64_t pointer;
	uint64_t functions; /* its array of them, when it was last seen to be alive */
	uint64_t alive;	    /* which was then */
	uint32_t id;
	uint32_t list_index;
	struct v8_loaded *older;
};

/* Zero it, then set the first three members. */
struct v8_scripts {
	struct vm *vm;
	struct v8_heap *heap;
	struct v8_source_maps *maps; /* NULL to do without */
	uint32_t list;		     /* from a thread's root; 0 until it is found */
	struct v8_thread *thread;    /* of the sample; NULL if it is not known to run JavaScript */
	struct v8_loaded *newest;
	struct v8_loaded *last_found;
};

/* Reads the function's script if it is new. Returns NULL if either has by then died. */
struct v8_loaded *v8_loaded_find(struct v8_scripts *scripts, const struct v8_identity *identity);

/* Whether the function is where it was, and all that it points to is still its own. */
bool v8_is_alive(struct v8_scripts *scripts, const struct v8_identity *identity);
