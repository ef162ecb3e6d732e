#include "view/wait_kinds.h"

const char *wait_kind_name(unsigned kind)
{
	static const char *const names[WAIT_KINDS] = { REASON_NAMES, "awaiting", "waiting" };

	return names[kind];
}

unsigned wait_kind_of(const struct profile *profile, const struct stack *stack)
{
	const struct frame *state = profile_frame(profile, stack->frames[stack->depth - 1]);
	const char *reason = profile_label(profile, stack, LABEL_REASON);

	if (!strcmp(profile_name(profile, state->function), "[awaiting]"))
		return WAIT_AWAITING;
	for (unsigned kind = 0; reason && kind < REASON_COUNT; kind++)
		if (!strcmp(reason, wait_kind_name(kind)))
			return kind;
	return WAIT_UNEXPLAINED;
}
