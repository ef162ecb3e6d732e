#include "arch/long_search.h"

#include "arch/code_window.h"
#include "base/macros.h"

#define MAX_STEPS 8192	/* in each direction */
#define BRIEF_STEPS 512 /* in all */
#define STEPS_PER_READ 16
#define MAX_ROUTES 96
#define SEEN_BITS 11
#define MAX_SEEN (3 << (SEEN_BITS - 2))
#define ENTRY_REACH (16 * KIB)
#define STACK_ALIGNMENT 16
#define COLD_DISTANCE ((int64_t)(16 * KIB))
#define NO_SP INT32_MIN

/* A route costs one for each instruction, and more for each assumption. */
#define CALL_COST 24
#define GENERATED_CALL_COST 1024 /* a JIT's own routines may pop their arguments */
#define UNLIKELY_COST (1U << 20)
/* How far a route may get ahead of the cheapest, which saves switching at every step. */
#define LEAD 64

/* What a rule rests on, from the weakest. */
enum evidence {
	NO_EVIDENCE,
	EMPTY_FRAME, /* which is also what running into another function looks like */
	HOST_FRAME,
	NEIGHBOURING_CODE,
	WAY_FROM_ENTRY,
	WAY_PAST_CALL,
	WAY_TO_RETURN,
};

struct route {
	struct path path;
	uint32_t cost;
	int32_t assumed_sp; /* the highest at which it assumed that the same function goes on */
	int32_t lowest_sp;  /* since the last of those */
	bool is_unlikely;   /* one of them was unlikely */
	bool is_cold;	    /* it took a branch to far away, where most calls do not return */
	bool may_be_astray; /* it went on after a call that is unlikely to return */
};

struct search {
	struct code_window window;
	const struct cfi_surroundings *surroundings;
	uint64_t goal; /* the pc, in a search from an entry; otherwise 0 */
	unsigned steps_left;
	struct route waiting[MAX_ROUTES];
	unsigned waiting_count;
	uint32_t seen[1 << SEEN_BITS]; /* the starts of blocks, by hash */
	unsigned seen_count;
	bool saw_switch;
	struct route at_switch; /* the first */
	bool saw_empty_return;
	enum evidence best;
	struct cfi_rule *rule;
};

static bool is_new_block(struct search *search, uint64_t address)
{
	uint32_t key = (uint32_t)address | 1U << 31, slot = key * 0x9e3779b9 >> (32 - SEEN_BITS);

	for (; search->seen[slot]; slot = (slot + 1) % ARRAY_SIZE(search->seen))
		if (search->seen[slot] == key)
			return false;
	if (search->seen_count == MAX_SEEN)
		return false;
	search->seen[slot] = key;
	search->seen_count++;
	return true;
}

/* The list is in order of falling cost. When it is full, the dearest route is dropped. */
static void postpone(struct search *search, const struct route *route)
{
	struct route *list = search->waiting;
	unsigned at = search->waiting_count;

	while (at && list[at - 1].cost < route->cost)
		at--;
	if (search->waiting_count < MAX_ROUTES) {
		memmove(list + at + 1, list + at, (search->waiting_count++ - at) * sizeof(*list));
		list[at] = *route;
	} else if (at) {
		memmove(list, list + 1, (at - 1) * sizeof(*list));
		list[at - 1] = *route;
	}
}

/* From where the route started; NO_SP if that is unknown. */
static int32_t sp_of(const struct route *route)
{
	struct path_value sp = route->path.registers[REG_SP];

	return path_is_relative_to(sp, REG_SP) ? sp.offset : NO_SP;
}

/* Whether a function could call with its stack pointer at `sp`, if that was `top` at its entry. */
static bool is_aligned(int32_t sp, int32_t top)
{
	return sp < top && (top + ARCH_CALL_PUSHES - sp) % STACK_ALIGNMENT == 0;
}

static bool has_aligned_frame(const struct route *route)
{
	return sp_of(route) == NO_SP || is_aligned(sp_of(route), 0);
}

static void assume_same_function(struct route *route, bool is_likely)
{
	route->assumed_sp = MAX(route->assumed_sp, sp_of(route));
	route->lowest_sp = sp_of(route);
	route->path.may_have_left = true;
	route->cost += is_likely ? CALL_COST : UNLIKELY_COST;
	route->is_unlikely |= !is_likely;
}

/* Compilers pad the space after a call that does not return, though also that before a loop. */
static void pass_call(struct search *search, struct route *route)
{
	struct path ahead = route->path;
	struct path_step next = code_window_step(&search->window, &ahead);
	bool is_likely = !route->is_cold && next.flow != PATH_STOPS && !next.is_padding;

	assume_same_function(route, is_likely);
	route->may_be_astray |= !is_likely;
	if (!search->surroundings->is_in_file)
		route->cost += GENERATED_CALL_COST;
}

/* Popping arguments keeps the stack aligned for a call. Leaving a frame aligns it as on entry. */
static bool has_left_frame(const struct route *route)
{
	return sp_of(route) > route->lowest_sp &&
	       (route->lowest_sp == NO_SP || is_aligned(route->lowest_sp, sp_of(route)));
}

/* The route would now return to its caller, with that much certainty. */
static bool conclude(struct search *search, const struct route *route, enum evidence evidence)
{
	int32_t sp = sp_of(route);

	if (search->goal)
		return false;
	if (route->path.passed_call)
		evidence = MIN(evidence, WAY_PAST_CALL);
	if (route->is_unlikely)
		evidence = MIN(evidence, NEIGHBOURING_CODE);
	if (sp != NO_SP && route->assumed_sp != NO_SP && route->may_be_astray &&
	    !is_aligned(route->assumed_sp, sp))
		return false;
	if (sp != NO_SP && sp <= route->assumed_sp) {
		if (sp < route->assumed_sp)
			return false;
		evidence = EMPTY_FRAME;
		search->saw_empty_return = true;
	}
	if (evidence <= search->best || !path_rule_at_return(&route->path, search->rule))
		return false;
	search->best = evidence;
	return true;
}

/*
 * Code that jumps into the middle of a function runs in that function's frame. It may have pushed
 * more, since the function can reload its stack pointer, as an interpreter does after a trace.
 */
static bool joins_host(struct search *search, const struct route *route)
{
	struct cfi_rule rule;

	if (search->goal || route->is_unlikely ||
	    !search->surroundings->find_rule(search->window.code, route->path.at, &rule) ||
	    rule.cfa.kind != CFI_IS_REGISTER || rule.cfa.base != REG_SP ||
	    rule.cfa.offset <= ARCH_CALL_PUSHES || rule.is_signal_frame)
		return false;
	if (search->best < HOST_FRAME) {
		*search->rule = rule;
		search->best = HOST_FRAME;
	}
	return true;
}

static void jump(struct search *search, const struct route *from, uint64_t target)
{
	struct route route = *from;
	bool is_far = target - search->window.address >= search->window.size;

	route.path.at = target;
	if (!search->goal)
		route.lowest_sp = sp_of(from);
	if (is_new_block(search, target) && !(is_far && joins_host(search, &route)))
		postpone(search, &route);
}

static void branch(struct search *search, const struct route *from, uint64_t target)
{
	struct route route = *from;

	route.is_cold |= (int64_t)(target - route.path.at) < -COLD_DISTANCE;
	jump(search, &route, target);
}

/* The cases of a switch lie among the code that follows it, and have the frame that it had. */
static void try_next_case(struct search *search, const struct route *from)
{
	if (!search->saw_switch || (!search->goal && (has_left_frame(from) || from->may_be_astray)))
		return;

	struct route route = search->goal ? search->at_switch : *from;

	route.path.at = from->path.at;
	assume_same_function(&route, false);
	if (is_new_block(search, route.path.at))
		postpone(search, &route);
}

static void jump_indirectly(struct search *search, const struct route *route,
			    const struct path_step *step)
{
	if (step->target) {
		jump(search, route, step->target);
		return;
	}
	if (step->is_through_got || has_left_frame(route)) {
		conclude(search, route, WAY_PAST_CALL);
	} else if (!search->saw_switch && (!search->goal || has_aligned_frame(route))) {
		if (route->assumed_sp == NO_SP)
			conclude(search, route, EMPTY_FRAME);
		search->saw_switch = true;
		search->at_switch = *route;
	}
	try_next_case(search, route);
}

static void leave(struct search *search, const struct route *route, uint16_t argument_bytes)
{
	if (search->goal && !sp_of(route))
		try_next_case(search, route);
	/* The caller's rule is for the stack pointer that it will have after the return. */
	if (conclude(search, route, WAY_TO_RETURN)) {
		search->rule->cfa.offset += argument_bytes;
		search->rule->registers[REG_PC].offset -= argument_bytes;
	}
}

/* Returns whether the route goes on to the next instruction. */
static bool step(struct search *search, struct route *route)
{
	struct path_step step = code_window_step(&search->window, &route->path);

	route->cost++;
	switch (step.flow) {
	case PATH_GOES_ON:
	case PATH_BUILDS_RECORD:
		route->lowest_sp = MIN(route->lowest_sp, sp_of(route));
		return !search->goal || sp_of(route) <= 0;
	case PATH_CALLS:
		if (route->path.at != search->goal || !search->surroundings->is_return)
			pass_call(search, route);
		return !search->goal || has_aligned_frame(route);
	case PATH_BRANCHES:
		branch(search, route, step.target);
		return is_new_block(search, route->path.at);
	case PATH_JUMPS:
		jump(search, route, step.target);
		try_next_case(search, route);
		return false;
	case PATH_JUMPS_INDIRECTLY:
		jump_indirectly(search, route, &step);
		return false;
	case PATH_RETURNS:
		leave(search, route, step.argument_bytes);
		return false;
	default:
		return false;
	}
}

static void start(struct search *search, struct route *route, uint64_t address)
{
	memset(search->seen, 0, sizeof(search->seen));
	search->seen_count = search->waiting_count = 0;
	search->saw_switch = false;
	*route = (struct route){ .assumed_sp = NO_SP };
	path_init(&route->path, address);
}

/* Takes one step, on this route or a cheaper one. Fails when there is none left to take. */
static bool advance(struct search *search, struct route *route)
{
	if (!search->steps_left)
		return false;
	search->steps_left--;
	if (step(search, route)) {
		if (!search->waiting_count ||
		    route->cost <= search->waiting[search->waiting_count - 1].cost + LEAD)
			return true;
		postpone(search, route);
	}
	if (!search->waiting_count)
		return false;
	*route = search->waiting[--search->waiting_count];
	return true;
}

static void search_forward(struct search *search, uint64_t pc)
{
	struct route route;

	start(search, &route, pc);
	if (search->surroundings->is_return)
		pass_call(search, &route);
	while (search->best < HOST_FRAME && advance(search, &route))
		;
}

static bool is_at_goal(const struct search *search, const struct route *route)
{
	if (route->path.at != search->goal)
		return false;
	if (search->surroundings->is_return)
		return route->path.may_have_left && route->path.passed_call;
	return !route->path.may_have_left || !route->may_be_astray;
}

/* Code that only looks like an entry gives a frame that is empty or out of alignment. */
static void search_from(struct search *search, uint64_t entry)
{
	struct route route;

	start(search, &route, entry);
	while (!is_at_goal(search, &route))
		if (!advance(search, &route))
			return;

	enum evidence evidence = route.is_unlikely ? NEIGHBOURING_CODE : WAY_FROM_ENTRY;
	bool is_proven = has_aligned_frame(&route) || route.lowest_sp < sp_of(&route) ||
			 route.path.passed_call;

	/* The cases of an earlier function's switch may seem to run on into this one. */
	if (entry != search->surroundings->entry &&
	    (!is_proven || (route.is_unlikely && search->saw_empty_return)))
		return;
	if (!is_proven && !sp_of(&route))
		evidence = EMPTY_FRAME;
	if (evidence > search->best && path_rule_at_end(&route.path, search->rule))
		search->best = evidence;
}

/* Whether `code` ends with something that control need not run on from. */
static bool ends_function(struct cursor code)
{
	struct path_step step;
	struct path path;

	for (; cursor_left(&code); code.at++) {
		path_init(&path, 0);
		if (path_step(&path, code, &step) && path.at == cursor_left(&code) &&
		    (step.is_padding || step.flow == PATH_CALLS || step.flow == PATH_JUMPS ||
		     (step.flow == PATH_RETURNS && !step.argument_bytes)))
			return true;
	}
	return false;
}

/* Tries each place before the goal where a function may start, the nearest first. */
static void search_from_likely_entries(struct search *search)
{
	struct cfi_code *code = search->window.code;
	uint64_t entry = search->goal & -(uint64_t)ARCH_FUNCTION_ALIGNMENT;
	enum evidence enough = MAX(search->best + 1, NEIGHBOURING_CODE);
	uint8_t before[CFI_CALL_BYTES];

	for (; search->goal - entry < ENTRY_REACH && search->steps_left && search->best < enough;
	     entry -= ARCH_FUNCTION_ALIGNMENT) {
		size_t size = code->read(code, entry - sizeof(before), before, sizeof(before));

		if (size < sizeof(before) || ends_function(cursor_over(before, size)))
			search_from(search, entry);
		if (size < sizeof(before))
			return;
	}
}

static void allow_steps(struct search *search, struct cfi_code *code, unsigned steps)
{
	search->steps_left = steps;
	code_window_init(&search->window, code, steps / STEPS_PER_READ);
}

enum cfi_inference cfi_infer_by_long_search(struct cfi_code *code, uint64_t pc,
					    struct cfi_rule *rule)
{
	static const enum cfi_inference trusts[] = {
		[NO_EVIDENCE] = CFI_INFERRED_NOTHING,
		[EMPTY_FRAME] = CFI_INFERRED_FROM_JUMP,
		[HOST_FRAME] = CFI_INFERRED_AT_LEAST,
		[NEIGHBOURING_CODE] = CFI_INFERRED_FROM_JUMP,
		[WAY_FROM_ENTRY] = CFI_INFERRED_PAST_CALL,
		[WAY_PAST_CALL] = CFI_INFERRED_PAST_CALL,
		[WAY_TO_RETURN] = CFI_INFERRED_EXACTLY,
	};
	struct search search;

	allow_steps(&search, code, code->surroundings->is_brief ? BRIEF_STEPS : MAX_STEPS);
	search.surroundings = code->surroundings;
	search.rule = rule;
	search.best = NO_EVIDENCE;
	search.goal = 0;
	search.saw_empty_return = false;
	search_forward(&search, pc);
	if (search.best == HOST_FRAME || !search.surroundings->is_in_file ||
	    search.best > WAY_FROM_ENTRY)
		return trusts[search.best];

	if (!search.surroundings->is_brief)
		allow_steps(&search, code, MAX_STEPS);
	search.goal = pc;
	if (search.surroundings->entry)
		search_from(&search, search.surroundings->entry);
	else if (!search.surroundings->is_brief)
		search_from_likely_entries(&search);
	return trusts[search.best];
}
