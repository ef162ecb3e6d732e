/*
 * How to unwind from each address in each piece of code.
 *
 * Each fact is worked out when first asked for and then cached. The key is the code's identity
 * and not its address, so a reused address gets a new entry, and processes that map the same file
 * share theirs. A shortcut leads from a process and an address to its entry, for as long as nothing
 * near that address changes.
 */
#pragma once

#include "base/cache_age.h"
#include "base/intern.h"
#include "unwind/machine_code.h"

#define PC_CACHE_LOCATIONS 64

/* A zeroed one is empty. */
struct pc_cache {
	uint64_t generation; /* changes when the entries are dropped, and their numbers reused */
	struct intern keys;
	ARRAY(struct pc_facts) facts;
	struct intern rules;
	struct code_pages pages;
	struct cache_age age;
	struct shortcut *shortcuts;
	size_t shortcut_count;

	/* The sample that is being resolved. */
	struct process *process;
	uint64_t time;
	bool is_sure;
	struct code_location locations[PC_CACHE_LOCATIONS]; /* looked up for it, by hash */
	uint64_t has_location;				    /* a bit for each */
};

/* Valid while one sample is being resolved. */
struct cached_pc {
	struct pc_cache *cache;
	uint64_t address; /* for a return address, one byte back: the call may end its function */
	uint32_t id;	  /* of the entry. They count up from zero */
	bool is_return;
	bool is_in_jit_code; /* that we are sure of */
	bool is_in_module;
	bool ends_jit_code : 1; /* it is the last byte */
	bool has_shortcut : 1;
};

/* The cache can be used again afterwards. */
void pc_cache_deinit(struct pc_cache *cache);

/* Starts on a sample. Empties the cache if it has grown too large, or is mostly stale. */
void pc_cache_begin(struct pc_cache *cache, struct process *process, uint64_t time);

/* Fails, and yet gives an entry, if nothing executable is known at `pc`. */
bool pc_cache_find(struct cached_pc *found, struct pc_cache *cache, uint64_t pc, bool is_return);

/* Whether what was found for a sample at `time`, in this process and generation, holds for this. */
bool cached_pc_still_holds(const struct cached_pc *pc, uint64_t time);

/* Slow beside the rest, unless the address has already been looked up for this sample. */
struct code_location cached_pc_location(const struct cached_pc *pc);

/* These return NULL if there is no such rule. */
const struct cfi_rule *cached_pc_jit_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_file_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_runtime_rule(const struct cached_pc *pc);
const struct cfi_rule *cached_pc_inferred_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust);
const struct cfi_rule *cached_pc_searched_rule(const struct cached_pc *pc,
					       enum cfi_inference *trust);

enum cfi_record cached_pc_record(const struct cached_pc *pc);

/* For a return address: whether the instruction before it is a call. */
enum answer cached_pc_follows_call(const struct cached_pc *pc);
