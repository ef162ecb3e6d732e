/* A walk up one sample's stack, and the judging of each caller that a rule leads to. */
#pragma once

#include "unwind/physical_frame.h"
#include "unwind/rule_source.h"
#include "unwind/stack_copy.h"

#define MAX_STACK_SWITCHES 4

struct frame_state {
	struct registers registers;
	struct cached_pc where;
	bool is_planted;	/* its pc was put on the stack by something other than a call */
	bool ends_chain;	/* its callee's frame record says that no frame lies beyond */
	bool is_sp_lower_bound; /* its callee's rule could not tell where that frame ends */
};

struct walk {
	struct rule_source *rule_source; /* or NULL */
	struct stack_copy stack;
	uint64_t stack_base; /* as the sample's, while the walk is on that stack */
	struct cfi_rule frame_pointer_rule;
	struct frame_state *frame;
	struct frame_state *caller; /* the one being tried. A step swaps the two */
	/* The stretches of stack walked so far; the last is the current one. */
	struct {
		uint64_t low, high;
	} visited[MAX_STACK_SWITCHES + 1];
	unsigned switches;
	unsigned tries; /* of ways out of this frame */
	/* Set if a rule may have needed a register that a short one lost. NULL forbids those. */
	bool *misses_registers;
	bool has_lost_registers;
	bool is_go;
	bool is_trial; /* it only finds out where a frame would lead */
};

enum outcome {
	STEPPED,
	REJECTED, /* another method may do better */
	RAN_OUT,  /* the caller is in stack that was not copied */
	AT_ROOT,
};

/* Code that nobody describes, in a VM whose code has a frame record whenever it calls. */
static inline bool is_framed_vm_code(const struct cached_pc *where)
{
	return !where->is_in_jit_code && !where->is_in_module &&
	       where->cache->process->calls_from_frames;
}

static inline bool walk_is_executable(const struct walk *walk, uint64_t address)
{
	const struct frame_cache *cache = walk->frame->where.cache;

	return timeline_find_past(&cache->process->space, address, cache->time).item;
}

/*
 * Moves on to the caller that `rule` gives, if that is believable. `rule` may be NULL. `is_guess`:
 * it rests on an assumption, so the return address must prove itself.
 */
enum outcome walk_try_rule(struct walk *walk, const struct cfi_rule *rule, bool is_guess);

/* Steps by the rule that was the first choice at this return address, if that is believable. */
bool walk_step_as_before(struct walk *walk);
