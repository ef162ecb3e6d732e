#include "view/totals.h"

#include "view/parts.h"

struct counter {
	struct totals *totals;
	const struct profile *profile;
	const struct boxes *boxes;
	uint8_t *parts;	       /* NULL unless it is by language */
	bool *has_language;    /* by the box of a process */
	uint32_t *counted_in;  /* by box, one past the last stack in its total */
	struct intern holders; /* each a struct wait_total and a holder, as two pointers */
	ARRAY(uint64_t) held;  /* for each of those */
};

static enum frame_kind kind_at(const struct profile *profile, const struct stack *stack,
			       size_t depth)
{
	return profile_frame(profile, stack->frames[depth])->kind;
}

/* Every wait ends in the scheduler, so it is charged to the function that entered the kernel. */
static size_t find_running(const struct profile *profile, const struct stack *stack)
{
	size_t depth = stack->depth - 1;

	if (!depth || !stack_is_waiting(profile, stack))
		return depth;
	for (size_t user = depth--; user--;) {
		enum frame_kind kind = kind_at(profile, stack, user);

		if (kind != FRAME_KERNEL)
			return frame_kind_is_call(kind) ? user : depth;
	}
	return depth;
}

/* The depth of the frame that a stack's samples are charged to. */
static size_t find_owner(const struct profile *profile, const struct stack *stack)
{
	size_t depth = find_running(profile, stack);

	return depth - (depth && kind_at(profile, stack, depth) == FRAME_INLINED);
}

static bool has_native_below(const struct counter *counter, const struct stack *stack, size_t depth)
{
	while (++depth < stack->depth)
		if (frame_kind_is_code(kind_at(counter->profile, stack, depth)) &&
		    counter->parts[stack_box(counter->boxes, stack, depth)] != PART_LANGUAGE)
			return true;
	return false;
}

/* Folded stacks do not say which frame is the process's, but have it first. */
static uint32_t process_of(const struct counter *counter, const struct stack *stack)
{
	size_t depth = 0;

	while (depth + 1 < stack->depth && kind_at(counter->profile, stack, depth) == FRAME_GROUP)
		depth++;
	return stack_box(counter->boxes, stack, depth);
}

/* Returns the stack's depth if no frame has the part. */
static size_t find_innermost(const struct counter *counter, const struct stack *stack,
			     enum part part)
{
	for (size_t depth = stack->depth; depth--;)
		if (counter->parts[stack_box(counter->boxes, stack, depth)] == part)
			return depth;
	return stack->depth;
}

static void find_languages(struct counter *counter)
{
	counter->parts = parts_find(counter->profile, counter->boxes);
	for (uint32_t id = 0; id < profile_stack_count(counter->profile); id++) {
		struct stack stack = profile_stack(counter->profile, id);

		if (find_innermost(counter, &stack, PART_LANGUAGE) < stack.depth)
			counter->totals->is_by_language =
				counter->has_language[process_of(counter, &stack)] = true;
	}
}

static void count_stripped(struct counter *counter, const struct stack *stack)
{
	size_t stripped = find_innermost(counter, stack, PART_STRIPPED);
	size_t language = find_innermost(counter, stack, PART_LANGUAGE);

	if (stripped == stack->depth || (language > stripped && language < stack->depth))
		return;
	counter->totals->in_stripped += stack->samples;
	counter->totals->stripped =
		&counter->boxes->all.items[stack_box(counter->boxes, stack, stripped)];
}

static void count_work(struct counter *counter, const struct stack *stack)
{
	struct totals *totals = counter->totals;

	if (stack_is_waiting(counter->profile, stack))
		return;
	if (find_innermost(counter, stack, PART_COLLECTOR) < stack->depth)
		totals->collecting += stack->samples;
	else if (find_innermost(counter, stack, PART_BACKGROUND_COLLECTOR) < stack->depth)
		totals->collecting_in_background += stack->samples;
	else if (find_innermost(counter, stack, PART_COMPILER) < stack->depth)
		totals->compiling += stack->samples;
	else
		count_stripped(counter, stack);
	if (kind_at(counter->profile, stack, stack->depth - 1) == FRAME_KERNEL)
		totals->in_kernel += stack->samples;
}

/* Every wait ends in the same few functions of a library, which say nothing of whose it is. */
static size_t find_waiter(const struct counter *counter, const struct stack *stack, bool is_idle)
{
	size_t language = find_innermost(counter, stack, PART_LANGUAGE);
	size_t native = find_owner(counter->profile, stack);

	for (size_t depth = stack->depth; !is_idle && depth--;) {
		uint32_t box = stack_box(counter->boxes, stack, depth);

		if (counter->parts[box] == PART_LANGUAGE &&
		    counter->boxes->all.items[box].role == ROLE_APPLICATION)
			return depth;
	}
	if (language < stack->depth)
		return language;
	for (size_t depth = native + 1; depth--;) {
		const struct frame *frame = profile_frame(counter->profile, stack->frames[depth]);

		if (frame_kind_is_code(frame->kind) && !frame->is_unnamed)
			return depth;
	}
	return native;
}

static void count_wait(struct counter *counter, struct function_totals *function, unsigned kind,
		       const char *holder, uint64_t samples)
{
	if (!function->waits)
		function->waits =
			arena_copy(&counter->totals->arena, (struct wait_total[WAIT_KINDS]){ 0 },
				   WAIT_KINDS * sizeof(struct wait_total));

	struct wait_total *wait = &function->waits[kind];
	const void *const key[] = { wait, holder };

	wait->samples += samples;
	if (!holder)
		return;

	uint32_t id = intern_add(&counter->holders, key, sizeof(key));
	uint64_t held = *array_at(&counter->held, id) += samples;

	if (held > wait->by_holder) {
		wait->holder = holder;
		wait->by_holder = held;
	}
}

static void count_stack(struct counter *counter, const struct stack *stack)
{
	const struct profile *profile = counter->profile;
	struct function_totals *functions = counter->totals->functions.items;
	bool is_waiting = stack_is_waiting(profile, stack);
	unsigned kind = is_waiting ? wait_kind_of(profile, stack) : WAIT_KINDS;
	const char *holder =
		wait_kind_has_holder(kind) ? profile_label(profile, stack, LABEL_HOLDER) : NULL;
	bool by_language = counter->parts && counter->has_language[process_of(counter, stack)];
	size_t own = !by_language ? find_owner(profile, stack)
		     : is_waiting ? find_waiter(counter, stack, kind == REASON_IDLE)
				  : find_innermost(counter, stack, PART_LANGUAGE);
	bool is_outside = by_language &&
			  (own == stack->depth ||
			   counter->parts[stack_box(counter->boxes, stack, own)] != PART_LANGUAGE);

	counter->totals->outside += is_outside ? stack->samples : 0;
	if (own == stack->depth)
		return;

	struct function_totals *owner = &functions[stack_box(counter->boxes, stack, own)];

	owner->self += stack->samples;
	owner->base_self += stack->base_samples;
	owner->idle += kind == REASON_IDLE ? stack->samples : 0;
	if (!by_language || is_outside || has_native_below(counter, stack, own))
		owner->native += stack->samples;
	for (size_t depth = 0; depth < stack->depth; depth++) {
		uint32_t box = stack_box(counter->boxes, stack, depth);

		if (counter->counted_in[box] == stack->id + 1 ||
		    (by_language && depth != own && counter->parts[box] != PART_LANGUAGE))
			continue;
		counter->counted_in[box] = stack->id + 1;
		functions[box].total += stack->samples;
		functions[box].base_total += stack->base_samples;
		if (is_waiting)
			count_wait(counter, &functions[box], kind, holder, stack->samples);
	}
}

void totals_init(struct totals *totals, const struct profile *profile, const struct boxes *boxes,
		 bool by_language)
{
	size_t count = boxes->all.count;
	struct counter counter = { .totals = totals,
				   .profile = profile,
				   .boxes = boxes,
				   .has_language = alloc_zeroed(count, sizeof(bool)),
				   .counted_in = alloc_zeroed(count, sizeof(uint32_t)) };

	*totals = (struct totals){
		.functions = { .items = alloc_zeroed(count, sizeof(struct function_totals)),
			       .capacity = count },
	};
	if (by_language)
		find_languages(&counter);
	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		count_stack(&counter, &stack);
		if (totals->is_by_language)
			count_work(&counter, &stack);
	}
	for (size_t box = 0; box < count; box++) {
		struct function_totals function = totals->functions.items[box];

		function.box = &boxes->all.items[box];
		if (frame_kind_is_code(function.box->kind) &&
		    (function.total || function.base_total))
			totals->functions.items[totals->functions.count++] = function;
	}
	free(counter.parts);
	free(counter.has_language);
	free(counter.counted_in);
	intern_deinit(&counter.holders);
	array_free(&counter.held);
}

void totals_deinit(struct totals *totals)
{
	array_free(&totals->functions);
	arena_deinit(&totals->arena);
}
