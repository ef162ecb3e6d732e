#include "arch/infer.h"

#include "arch/x86_64/path.h"
#include "arch/x86_64/thorough.h"
#include "base/macros.h"

#define MAX_STEPS 512
#define MAX_PATHS 16
#define MAX_TARGETS 64
#define PROLOGUE_STEPS 12
#define MAX_READS 6

struct search {
	struct x86_window window;
	struct x86_path waiting[MAX_PATHS];
	unsigned waiting_count;
	uint64_t targets[MAX_TARGETS]; /* of the jumps taken, so that no loop runs twice */
	unsigned target_count;
	enum cfi_inference best;
	struct cfi_rule *rule;
};

/* Records the rule for a path that has the return address on top of its stack. */
static void conclude(struct search *search, const struct x86_path *path, enum cfi_inference trust)
{
	if (path->passed_call)
		trust = MIN(trust, CFI_INFERRED_PAST_CALL);
	if (trust > search->best && x86_path_rule_at_start(path, search->rule))
		search->best = trust;
}

static bool is_new_target(struct search *search, uint64_t target)
{
	for (unsigned i = 0; i < search->target_count; i++)
		if (search->targets[i] == target)
			return false;
	if (search->target_count == MAX_TARGETS)
		return false;
	search->targets[search->target_count++] = target;
	return true;
}

static void branch(struct search *search, const struct x86_path *path, int64_t distance)
{
	uint64_t target = path->at + (uint64_t)distance;

	if (search->waiting_count < MAX_PATHS && is_new_target(search, target)) {
		search->waiting[search->waiting_count] = *path;
		search->waiting[search->waiting_count++].at = target;
	}
}

/*
 * `mov rbp, rsp` builds a frame record, and so shows where the return address is. Code that only
 * borrows rbp looks the same, so the answer waits for a return to confirm or replace it.
 */
static void build_frame(struct search *search, const struct x86_path *path)
{
	struct x86_path left = *path;

	x86_path_leave(&left);
	if (left.registers[X86_RBP].kind == X86_LOADED || x86_is_unchanged(&left, X86_RBP))
		conclude(search, &left, CFI_INFERRED_PAST_CALL);
}

/* Returns whether the path goes on to the next instruction. */
static bool step(struct search *search, struct x86_path *path)
{
	struct x86_instruction in;
	enum x86_flow flow = x86_path_step(path, &search->window, &in);
	/* A jump that has just taken down the frame is surely a tail call. */
	bool popped_frame = path->registers[X86_RBP].kind == X86_LOADED;

	switch (flow) {
	case X86_GOES_ON:
		return true;
	case X86_COPIES_SP:
		build_frame(search, path);
		return true;
	case X86_CALLS:
		return search->best < CFI_INFERRED_PAST_CALL;
	case X86_BRANCHES:
		branch(search, path, in.immediate);
		return true;
	case X86_JUMPS:
		/* The target may be out of sight, as it is for a jump to a library. */
		if (popped_frame)
			conclude(search, path, CFI_INFERRED_EXACTLY);
		branch(search, path, in.immediate);
		return false;
	case X86_JUMPS_INDIRECTLY:
		conclude(search, path,
			 popped_frame ? CFI_INFERRED_EXACTLY : CFI_INFERRED_FROM_JUMP);
		return false;
	case X86_RETURNS:
		conclude(search, path, CFI_INFERRED_EXACTLY);
		return false;
	default:
		return false;
	}
}

static void start(struct search *search, struct x86_path *path, struct cfi_code *code, uint64_t pc,
		  struct cfi_rule *rule)
{
	x86_window_init(&search->window, code, MAX_READS);
	search->rule = rule;
	search->best = CFI_INFERRED_NOTHING;
	search->waiting_count = search->target_count = 0;
	x86_path_init(path, pc);
}

enum cfi_inference cfi_infer(struct cfi_code *code, uint64_t pc, struct cfi_rule *rule)
{
	struct search search;
	struct x86_path path;

	if (code->surroundings)
		return x86_infer_thoroughly(code, pc, rule);
	start(&search, &path, code, pc, rule);
	for (unsigned steps = 0; steps < MAX_STEPS && search.best != CFI_INFERRED_EXACTLY;
	     steps++) {
		if (step(&search, &path))
			continue;
		if (!search.waiting_count)
			break;
		path = search.waiting[--search.waiting_count];
	}
	return search.best;
}

bool cfi_opens_frame(struct cfi_code *code, uint64_t entry)
{
	struct search search;
	struct cfi_rule rule;
	struct x86_path path;

	start(&search, &path, code, entry, &rule);
	for (unsigned steps = 0; steps < PROLOGUE_STEPS && step(&search, &path); steps++)
		if (path.passed_call || !x86_is_unchanged(&path, X86_RSP))
			return true;
	return !search.window.size;
}

bool cfi_follows_call(struct cursor code)
{
	struct x86_instruction instruction;

	for (; cursor_left(&code); code.at++)
		if (x86_decode(code, &instruction) && instruction.length == cursor_left(&code) &&
		    x86_is_call(&instruction))
			return true;
	return false;
}
