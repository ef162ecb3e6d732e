/*
 * What is known about one address in one piece of code: its name, and how to unwind from it.
 *
 * Each fact is worked out when first asked for and then cached. The key is the code's identity
 * and not its address, so a reused address gets a new site, and processes that map the same file
 * share theirs.
 */
#pragma once

#include "base/intern.h"
#include "symbolize/machine_code.h"
#include "symbolize/naming.h"

/* Zero it, then set the first member. */
struct site_cache {
	struct naming naming;
	struct intern keys;
	ARRAY(struct site_facts) facts;
	struct intern rules;
	struct intern frame_lists;
};

/* Valid while one sample is being resolved. */
struct site {
	struct site_cache *cache;
	struct place place; /* for a return address, one byte back: the call may end its function */
	bool is_return;
	uint32_t id;
};

/* It can be used again afterwards. */
void site_cache_deinit(struct site_cache *cache);

/* Empties the cache if it has grown too large. No site may be in use. */
void site_cache_trim(struct site_cache *cache);

/* Fails, and yet gives a site that can be named, if nothing executable is known at `pc`. */
bool site_find(struct site *site, struct site_cache *cache, struct process *process, uint64_t pc,
	       bool is_return, uint64_t time);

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
