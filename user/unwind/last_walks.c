#include "unwind/last_walks.h"

void last_walks_deinit(struct last_walks *walks)
{
	for (size_t i = 0; i < ARRAY_SIZE(walks->by_thread); i++)
		array_free(&walks->by_thread[i].frames);
}

struct last_walk *last_walks_find(struct last_walks *walks, const struct sample *sample,
				  const struct frame_cache *cache)
{
	struct last_walk *last = &walks->by_thread[sample->tid % ARRAY_SIZE(walks->by_thread)];
	bool may_hold = last->process == cache->process->serial &&
			last->revision == cache->revision && last->stack_base == sample->stack_base;

	if (!may_hold)
		last->frames.count = 0;
	last->process = cache->process->serial;
	last->revision = cache->revision;
	last->stack_base = sample->stack_base;
	last->in_question = last->frames.count;
	return last;
}

static bool is_same_state(const struct physical_frame *a, const struct physical_frame *b)
{
	return a->pc == b->pc && a->sp == b->sp && a->fp == b->fp &&
	       a->vm_register == b->vm_register && a->where.is_return && b->where.is_return &&
	       a->is_sp_lower_bound == b->is_sp_lower_bound;
}

static bool leads_to(struct cfi_memory *stack, const struct physical_frame *frame,
		     const struct physical_frame *caller)
{
	struct short_registers found = { 0, frame->sp, frame->fp, frame->vm_register };

	return short_rule_apply(frame->exit, stack, &found) && found.pc == caller->pc &&
	       found.sp == caller->sp && found.fp == caller->fp &&
	       found.vm_register == caller->vm_register;
}

size_t last_walk_resume(struct last_walk *last, const struct stack_copy *stack,
			struct physical_frame *frame, size_t room)
{
	const struct physical_frame *kept = last->frames.items;

	while (last->in_question && kept[last->in_question - 1].sp < frame->sp)
		last->in_question--;

	size_t count = last->in_question;

	if (!count || count > room || !is_same_state(&kept[count - 1], frame))
		return 0;

	/* Reading moves a copy on through the frame links, which the walk may yet need. */
	struct stack_copy trial = *stack;

	for (size_t i = count; i-- > 0;)
		stack_copy_prefetch_word(stack, kept[i].sp - WORD_SIZE);
	for (size_t i = count; i-- > 0;) {
		if (!cached_pc_still_holds(&kept[i].where, last->time) ||
		    (i && !leads_to(&trial.memory, &kept[i], &kept[i - 1]))) {
			last->in_question = i;
			return 0;
		}
	}
	for (size_t i = 0; i < count; i++)
		frame[i] = kept[count - 1 - i];
	return count;
}

void last_walk_keep(struct last_walk *last, const struct physical_stack *stack, size_t resumed)
{
	size_t count = stack->frames.count;
	struct physical_frame *kept = array_reserve(&last->frames, count);

	for (size_t i = resumed; i < count; i++)
		kept[i] = stack->frames.items[count - 1 - i];
	last->frames.count = count;
	last->time = kept->where.cache->time;
}
