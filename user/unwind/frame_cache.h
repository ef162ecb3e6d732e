/*
 * All that has been learnt of each address in a stack: how to unwind from it, and what to call it.
 *
 * One look-up gives an entry, whose parts are worked out when they are first asked for. An address
 * in a file is known by its place in that file, so all the processes that map the file share its
 * entry. Any other is known by its process, and holds for as long as nothing near it changes.
 */
#pragma once

#include "base/cache_age.h"
#include "base/intern.h"
#include "profile/call.h"
#include "unwind/machine_code.h"

#define FRAME_CACHE_LOCATIONS 64

/* The first few are rules. frame_facts.h works out all but the last. */
enum frame_fact {
	FACT_JIT_RULE,
	FACT_FILE_RULE,
	FACT_INFERRED_RULE,
	FACT_SEARCHED_RULE,
	FACT_RUNTIME_RULE,
	FACT_RULES,
	FACT_FOLLOWS_CALL = FACT_RULES,
	FACT_RECORD,
	FACT_CALL,
};

/* How long an entry holds if no mapping and no log says otherwise. */
enum frame_life {
	LIFE_NONE,
	LIFE_BRIEF, /* code that nobody describes can change without notice */
	LIFE_LONG,  /* so can this, but the frame pointer or a VM reader leads out of any code */
	LIFE_UNLIMITED,
};

/* The language's calls that a physical frame stands for, the innermost first. */
struct expansion {
	uint32_t offset; /* in the code */
	uint16_t count;
	bool runs_code; /* the last of them owns the entry's code */
	struct call calls[];
};

enum {
	OWNER_IS_RETURN = 1 << 0,
	OWNER_IS_FILE = 1 << 1,
	OWNER_HAS_OWN_CONVENTION = 1 << 2, /* such a process unwinds a file's code by other rules */
	OWNER_SHIFT = 3,
};

struct cached_frame {
	uint64_t address;
	uint32_t owner;	   /* the serial of a module or a process, above some OWNER_ flags */
	uint32_t identity; /* a hash of what was there */
	uint64_t learnt : 40;
	uint64_t known : 8; /* a bit for each fact */
	uint64_t life : 2;
	uint64_t is_executable : 1;
	uint64_t is_in_jit_code : 1;
	uint64_t is_in_module : 1;
	uint64_t ends_jit_code : 1;
	uint64_t follows_call : 2;
	uint64_t record : 2;
	uint16_t rules[FACT_RULES]; /* each is a number plus one, with its trust in the top bits */
	uint16_t short_rule; /* the same, of the one that has proved to be the first choice */
	struct call call;    /* by a symbol or a log */
	/* What a VM reader found there. It decides whether that still holds. */
	struct vm_code *code;
	const struct expansion *expansion;
};

/* A zeroed one is empty. */
struct frame_cache {
	uint64_t generation; /* changes when the entries are dropped */
	struct cached_frame *entries;
	uint32_t count;
	uint32_t *slots; /* an entry's number plus one, under its hash's high bits */
	uint32_t slot_count;
	struct intern rules;
	struct intern short_rules;
	struct arena expansions;
	struct code_pages pages;
	struct cache_age age;
	/* The sample that is being resolved. */
	struct process *process;
	uint64_t time;
	bool is_sure;
	struct code_location locations[FRAME_CACHE_LOCATIONS]; /* looked up for it, by hash */
	uint64_t has_location;				       /* a bit for each */
};

/* Valid until the cache's generation changes. */
struct cached_pc {
	struct frame_cache *cache;
	struct cached_frame *entry;
	uint64_t address; /* for a return address, one byte back: the call may end its function */
	bool is_return;
	bool is_in_jit_code; /* that we are sure of */
	bool is_in_module;
};

/* The cache can be used again afterwards. */
void frame_cache_deinit(struct frame_cache *cache);

/* Starts on a sample. Empties the cache if it has grown too large, or is mostly stale. */
void frame_cache_begin(struct frame_cache *cache, struct process *process, uint64_t time);

/* Fails, and yet gives an entry, if nothing executable is known at `pc`. */
bool frame_cache_find(struct cached_pc *found, struct frame_cache *cache, uint64_t pc,
		      bool is_return);

/* Slow beside the rest, unless the address has already been looked up for this sample. */
struct code_location cached_pc_location(const struct cached_pc *pc);

/* Returns true the first time that it is asked about a fact, which the caller must then supply. */
static inline bool cached_pc_must_learn(const struct cached_pc *pc, enum frame_fact fact)
{
	if (pc->entry->known >> fact & 1)
		return false;
	pc->entry->known |= 1 << fact;
	return true;
}
