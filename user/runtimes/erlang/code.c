#include "runtimes/erlang/code.h"

#include "arch/registers.h"
#include "base/cleanup.h"
#include "runtimes/erlang_abi.h"

#define MOST_STEPS 256
/* How many instructions before its jump a table's address is loaded. */
#define TABLE_LEAD 3

struct erlang_step erlang_code_step(const struct erlang_code *code, uint64_t address)
{
	size_t offset = address - code->start;

	if (offset >= code->size)
		return (struct erlang_step){ 1, FLOW_TRAP };
	return erlang_step_at(cursor_over(code->bytes + offset, code->size - offset), address);
}

/* Where a path that takes no branch goes next. */
static uint64_t next_after(const struct erlang_step *step, uint64_t address)
{
	return step->flow == FLOW_JUMP ? step->value : address + step->length;
}

bool erlang_code_reloads_stack(const struct erlang_code *code, uint64_t address)
{
	for (int i = 0; i < MOST_STEPS; i++) {
		struct erlang_step step = erlang_code_step(code, address);

		if (step.effect == EFFECT_STACK_FROM_PROCESS)
			return true;
		if (step.effect == EFFECT_STACK_FROM_REGISTER || step.growth ||
		    step.flow > FLOW_JUMP)
			break;
		address = next_after(&step, address);
	}
	return false;
}

struct sweep {
	const struct erlang_code *code;
	erlang_word_reader *read;
	void *context;
	int16_t *arriving; /* by offset, the size that a jump brings there, plus one */
	struct erlang_step table;
	unsigned since_table;
	size_t entries_left;
};

/* A table may run on into the next one, whose own jump comes later and puts that right. */
static void follow_table(struct sweep *sweep, int32_t size)
{
	uint64_t at = sweep->table.value, target;

	if (sweep->table.effect == EFFECT_TABLE_FROM_LITERAL)
		at = sweep->read(sweep->context, at);
	for (; sweep->entries_left &&
	       erlang_code_has(sweep->code, target = sweep->read(sweep->context, at));
	     at += WORD_SIZE, sweep->entries_left--)
		sweep->arriving[target - sweep->code->start] = (int16_t)(size + 1);
}

/* Returns the size at the instruction that comes next in memory. */
static int32_t take_step(struct sweep *sweep, const struct erlang_step *step, int32_t size)
{
	const struct erlang_code *code = sweep->code;
	int64_t next = step->effect == EFFECT_LEAVES_FRAME ? ARCH_CALL_PUSHES
							   : (int64_t)size + step->growth;

	if (step->effect == EFFECT_TABLE || step->effect == EFFECT_TABLE_FROM_LITERAL) {
		sweep->table = *step;
		sweep->since_table = 0;
	} else if (++sweep->since_table <= TABLE_LEAD && step->flow == FLOW_COMPUTED_JUMP) {
		follow_table(sweep, size);
	}
	if ((step->flow == FLOW_BRANCH || step->flow == FLOW_JUMP) &&
	    erlang_code_has(code, step->value) && !sweep->arriving[step->value - code->start])
		sweep->arriving[step->value - code->start] = (int16_t)(size + 1);
	return step->flow >= FLOW_JUMP || next < 0 || next > ERLANG_LARGEST_FRAME ? FRAME_UNKNOWN
										  : (int32_t)next;
}

/*
 * Nearly all jumps go forwards, so one pass will do. A call that raises an exception does not
 * return, so what a jump brings is believed over what the instruction before leaves.
 */
void erlang_frame_sizes_find(struct erlang_frame_sizes *sizes, const struct erlang_code *code,
			     erlang_word_reader *read, void *context)
{
	AUTO_FREE int16_t *arriving = alloc_zeroed(code->size + 1, sizeof(*arriving));
	struct sweep sweep = {
		code, read, context, arriving, .since_table = TABLE_LEAD, .entries_left = code->size
	};
	int32_t size = ARCH_CALL_PUSHES, last = FRAME_UNKNOWN;
	struct erlang_step step = { 0 };

	for (uint32_t offset = 0; offset < code->size;) {
		if (arriving[offset])
			size = arriving[offset] - 1;
		if (size != last)
			*array_add(&sizes->sorted) =
				(struct erlang_frame_size){ offset, (int16_t)size,
							    step.flow == FLOW_CALL };
		last = size;
		if (size == FRAME_UNKNOWN) {
			step.flow = FLOW_TRAP;
			offset++;
			continue;
		}
		step = erlang_code_step(code, code->start + offset);
		size = take_step(&sweep, &step, size);
		offset += step.length;
	}
}

/* An exception pushes the address of the code that raises it, which may follow no call. */
static int32_t swept_size(const struct erlang_frame_sizes *sizes, uint64_t offset, bool is_return)
{
	const struct erlang_frame_size *items = sizes->sorted.items;
	size_t before = COUNT_LEADING(sizes->sorted.count, i, items[i].offset <= offset);

	if (before && is_return && items[before - 1].offset == offset &&
	    items[before - 1].follows_call)
		before--;
	return before ? items[before - 1].size : FRAME_UNKNOWN;
}

/* The first instruction from there on that does more than move terms about. */
static struct erlang_step skip_moves(const struct erlang_code *code, uint64_t address)
{
	struct erlang_step step = erlang_code_step(code, address);

	for (int i = 0; i < MOST_STEPS && step.flow == FLOW_ON && !step.growth &&
			step.effect != EFFECT_LEAVES_FRAME && step.effect != EFFECT_TABLE;
	     i++)
		step = erlang_code_step(code, address += step.length);
	return step;
}

/* No jump leads to an exception's handler, so its size follows from where it leads. */
static int32_t size_from_ending(const struct erlang_frame_sizes *sizes,
				const struct erlang_code *code, uint64_t address)
{
	int64_t grown = 0, size = FRAME_UNKNOWN;

	for (int i = 0; i < MOST_STEPS && size == FRAME_UNKNOWN; i++) {
		struct erlang_step step = erlang_code_step(code, address);

		if (step.effect == EFFECT_LEAVES_FRAME || step.flow == FLOW_CALL)
			return FRAME_FILLED;
		if (step.flow == FLOW_TRAP)
			break;
		grown += step.growth;
		address = next_after(&step, address);
		size = step.flow > FLOW_JUMP || !erlang_code_has(code, address)
			       ? ARCH_CALL_PUSHES
			       : swept_size(sizes, address - code->start, false);
	}
	return size == FRAME_UNKNOWN || (uint64_t)(size - grown) > ERLANG_LARGEST_FRAME
		       ? FRAME_UNKNOWN
		       : (int32_t)(size - grown);
}

int32_t erlang_frame_size_at(const struct erlang_frame_sizes *sizes, const struct erlang_code *code,
			     uint64_t address, bool is_return, bool is_last)
{
	int32_t size = swept_size(sizes, address - code->start, is_return);

	/* A handler's frame was filled before the exception. */
	if (is_return)
		return size == FRAME_UNKNOWN ? FRAME_FILLED : size;
	if (size != FRAME_UNKNOWN && !is_last)
		return size;

	/*
	 * A closure's entry copies its variables and jumps to its function. Those entries follow
	 * the last function, which may seem to run on into them. A veneer may lie in any function.
	 */
	struct erlang_step end = skip_moves(code, address);

	if (end.flow == FLOW_JUMP && end.value == code->start)
		return ARCH_CALL_PUSHES;
	if (end.flow == FLOW_JUMP && erlang_code_has(code, end.value))
		end = skip_moves(code, end.value);
	if (end.flow == FLOW_COMPUTED_JUMP ||
	    (end.flow == FLOW_JUMP && !erlang_code_has(code, end.value)))
		return FRAME_NONE;
	return size == FRAME_UNKNOWN ? size_from_ending(sizes, code, address) : size;
}
