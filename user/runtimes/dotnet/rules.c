/* Unwinding through .NET's code. */
#include "runtimes/dotnet/code.h"
#include "runtimes/dotnet/unwind_info.h"

/* Also moves on to the time of the sample that is being walked. */
static struct dotnet_process *process_at(struct rule_source *source, const struct cached_pc *where)
{
	struct dotnet_process *dotnet = CONTAINER_OF(source, struct dotnet_process, rules);

	dotnet_lifetimes_move_to(&dotnet->lifetimes, where->cache->time);
	return dotnet;
}

static bool find_leaving_rule(const struct dotnet_code *code, uint64_t pc, struct cfi_rule *rule)
{
	uint8_t bytes[DOTNET_EPILOGUE_BYTES];
	uint32_t offset = (uint32_t)(pc - code->code.start);
	size_t size = MIN(sizeof(bytes), code->code.size - offset);

	return block_source_read(&code->bytes, pc, bytes, size) &&
	       dotnet_rule_leaving(rule, cursor_over(bytes, size), offset, code->code.size);
}

static bool find_rule(const struct dotnet_code *code, const struct cached_pc *where,
		      struct cfi_rule *rule)
{
	uint32_t offset = (uint32_t)(where->address - code->code.start);
	const struct dotnet_part *part =
		code->parts.items +
		COUNT_LEADING(code->parts.count, i, code->parts.items[i].offset <= offset) - 1;

	if (!where->is_return && !dotnet_machine.describes_epilogues &&
	    find_leaving_rule(code, where->address, rule))
		return true;
	return dotnet_rule_at(rule, part->unwind_data, offset - part->offset);
}

static enum rule_offer offer(struct rule_source *source, const struct cached_pc *where,
			     const struct registers *frame, unsigned attempt, struct cfi_rule *rule)
{
	struct dotnet_process *dotnet = process_at(source, where);
	const struct dotnet_code *code = dotnet_code_at(dotnet, where);

	(void)frame;
	if (code && code->code.kind != CODE_OF_STUB)
		return !attempt && find_rule(code, where, rule) ? RULE_SURE : RULE_NONE_LEFT;
	if (where->is_return || (!code && !dotnet_name_loose_stub(dotnet, where)))
		return RULE_NOT_CLAIMED;
	return dotnet_guess_in_stub(rule, attempt) ? RULE_GUESSED : RULE_NOT_CLAIMED;
}

static enum answer is_caller(struct rule_source *source, uint64_t callee,
			     const struct cached_pc *where, const struct registers *guessed,
			     struct cfi_memory *stack)
{
	const struct dotnet_code *code = dotnet_code_at(process_at(source, where), where);

	(void)callee, (void)stack;
	if (!code || code->code.kind == CODE_OF_STUB)
		return ANSWER_UNKNOWN;
	return !guessed || cached_pc_follows_call(where) == ANSWER_YES ? ANSWER_YES : ANSWER_NO;
}

const struct rule_source dotnet_rule_source = {
	.offer = offer,
	.is_caller = is_caller,
};
