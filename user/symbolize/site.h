/*
 * What is known about one address in one piece of code: its name, and how to unwind from it.
 *
 * Each fact is worked out when first asked for and then cached. The key is the code's identity
 * and not its address, so a reused address gets a new site, and processes that map the same file
 * share theirs. A shortcut leads from a process and an address to its site, for as long as nothing
 * near that address changes.
 */
#pragma once

#include "base/intern.h"
#include "symbolize/machine_code.h"
#include "symbolize/naming.h"

/* Zero it, then set `naming`. */
struct site_cache {
	struct naming naming;
	struct intern keys;
	ARRAY(struct site_facts) facts;
	struct intern rules;
	struct intern frame_lists;
	struct shortcut *shortcuts;
	size_t shortcut_count;

	/* The sample that is being resolved. */
	struct process *process;
	uint64_t time;
	bool is_sure;
	struct place place; /* the last that was looked up */
};

/* Valid while one sample is being resolved. */
struct site {
	struct site_cache *cache;
	uint64_t address; /* for a return address, one byte back: the call may end its function */
	uint32_t id;
	bool is_return;
	bool is_in_jit_code; /* that we are sure of */
	bool is_in_module;
	bool ends_jit_code; /* it is the last byte */
};

/* It can be used again afterwards. */
void site_cache_deinit(struct site_cache *cache);

/* Starts on a sample. Empties the cache if it has grown too large. */
void site_cache_begin(struct site_cache *cache, struct process *process, uint64_t time);

/* Fails, and yet gives a site that can be named, if nothing executable is known at `pc`. */
bool site_find(struct site *site, struct site_cache *cache, uint64_t pc, bool is_return);

/* Slow beside the rest, unless it is the site that was last found afresh. */
struct place site_place(const struct site *site);

struct place_name site_name(const struct site *site);

/* The innermost first. */
const uint32_t *site_frames(const struct site *site, size_t *count);

/* These return NULL if there is no such rule. */
const struct cfi_rule *site_jit_rule(const struct site *site);
const struct cfi_rule *site_file_rule(const struct site *site);
const struct cfi_rule *site_runtime_rule(const struct site *site);
const struct cfi_rule *site_inferred_rule(const struct site *site, enum cfi_inference *trust);

/* For a return address: whether the instruction before it is a call. */
enum answer site_follows_call(const struct site *site);
