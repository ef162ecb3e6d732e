#include "arch/infer.h"

#include "arch/code_window.h"
#include "arch/long_search.h"
#include "base/macros.h"

#define MAX_STEPS 512
#define MAX_PATHS 16
#define MAX_TARGETS 64
#define PROLOGUE_STEPS 12
#define RECORD_STEPS 32
#define MAX_READS 6

struct search {
	struct code_window window;
	struct path waiting[MAX_PATHS];
	unsigned waiting_count;
	uint64_t targets[MAX_TARGETS]; /* of the jumps taken, so that no loop runs twice */
	unsigned target_count;
	enum cfi_inference best;
	struct cfi_rule *rule;
};

/* A rule that does not know where its frame ends gives way to another of the same trust. */
static bool is_wanted(const struct search *search, enum cfi_inference trust)
{
	return trust > search->best || (trust == search->best && search->rule->is_cfa_lower_bound);
}

/* Records the rule for a path that would now return to its caller. */
static void conclude(struct search *search, const struct path *path, enum cfi_inference trust)
{
	if (path->passed_call)
		trust = MIN(trust, CFI_INFERRED_PAST_CALL);
	if (is_wanted(search, trust) && path_rule_at_return(path, search->rule))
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

static void branch(struct search *search, const struct path *path, uint64_t target)
{
	if (search->waiting_count < MAX_PATHS && is_new_target(search, target)) {
		search->waiting[search->waiting_count] = *path;
		search->waiting[search->waiting_count++].at = target;
	}
}

/* Returns whether the path goes on to the next instruction. */
static bool step(struct search *search, struct path *path)
{
	struct path_step step = code_window_step(&search->window, path);

	switch (step.flow) {
	case PATH_GOES_ON:
		return true;
	case PATH_BUILDS_RECORD:
		/* Code that only borrows the register looks the same. A return decides. */
		if (search->best < CFI_INFERRED_PAST_CALL &&
		    path_rule_at_record(path, search->rule))
			search->best = CFI_INFERRED_PAST_CALL;
		return true;
	case PATH_CALLS:
		return is_wanted(search, CFI_INFERRED_PAST_CALL);
	case PATH_BRANCHES:
		branch(search, path, step.target);
		return true;
	case PATH_JUMPS:
		/* That is surely a tail call, whose target may be in code that cannot be read. */
		if (step.follows_epilogue)
			conclude(search, path, CFI_INFERRED_EXACTLY);
		branch(search, path, step.target);
		return false;
	case PATH_JUMPS_INDIRECTLY:
		conclude(search, path,
			 step.follows_epilogue ? CFI_INFERRED_EXACTLY : CFI_INFERRED_FROM_JUMP);
		return false;
	case PATH_RETURNS:
		conclude(search, path, CFI_INFERRED_EXACTLY);
		return false;
	default:
		return false;
	}
}

static void start(struct search *search, struct path *path, struct cfi_code *code, uint64_t pc,
		  struct cfi_rule *rule)
{
	code_window_init(&search->window, code, MAX_READS);
	search->rule = rule;
	search->best = CFI_INFERRED_NOTHING;
	search->waiting_count = search->target_count = 0;
	path_init(path, pc);
}

enum cfi_inference cfi_infer(struct cfi_code *code, uint64_t pc, struct cfi_rule *rule)
{
	struct search search;
	struct path path;

	if (cfi_find_fixed_rule(code, pc, rule))
		return CFI_INFERRED_EXACTLY;
	if (code->surroundings)
		return cfi_infer_by_long_search(code, pc, rule);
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
	struct path path;

	start(&search, &path, code, entry, &rule);
	for (unsigned steps = 0; steps < PROLOGUE_STEPS && step(&search, &path); steps++)
		if (path.passed_call || !path_is_unchanged(&path, REG_SP))
			return true;
	return !search.window.size;
}

enum cfi_record cfi_find_record(struct cfi_code *code, uint64_t entry)
{
	struct code_window window;
	struct path path;

	code_window_init(&window, code, MAX_READS);
	path_init(&path, entry);

	struct path_value outer = path_load(&path, path_original(REG_FP));

	for (unsigned steps = 0; steps < RECORD_STEPS && path_is_unchanged(&path, REG_FP);
	     steps++) {
		struct path_step step = code_window_step(&window, &path);

		if (step.flow == PATH_JUMPS && step.target)
			path.at = step.target;
		else if (step.flow > PATH_BRANCHES)
			break;
	}
	if (!path_is_relative_to(path.registers[REG_FP], REG_SP))
		return CFI_RECORD_UNKNOWN;

	struct path_value saved = path_load(&path, path.registers[REG_FP]);

	if (path_same(saved, path_original(REG_FP)))
		return CFI_RECORD_OWN;
	return path_same(saved, outer) ? CFI_RECORD_COPIED : CFI_RECORD_UNKNOWN;
}
