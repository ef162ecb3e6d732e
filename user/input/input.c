#include "input/input.h"

#include "base/text.h"

bool input_add_stack(const struct input *input, struct stack stack)
{
	struct profile *profile = input->profile;

	if (stack.samples > INPUT_SAMPLES_MAX - profile->samples)
		return false;
	if (stack.samples)
		profile_add_stack(profile, stack);
	profile->is_wall |= profile->waiting_samples > 0;
	return true;
}

static bool is_state(const char *name)
{
	static const char *const states[] = { STATE_NAMES };

	for (size_t i = 1; name[0] == '[' && i < ARRAY_SIZE(states); i++) {
		const char *rest = text_after(name + 1, states[i]);

		if (rest && !strcmp(rest, "]"))
			return true;
	}
	return false;
}

void input_classify(struct frame_source *frame)
{
	const char *name = frame->function;

	if (frame->kind == FRAME_NATIVE && !strcmp(name, TRUNCATED_NAME))
		frame->kind = FRAME_TRUNCATED;
	else if (frame->kind == FRAME_NATIVE && is_state(name))
		frame->kind = FRAME_STATE;
	else
		frame->is_unnamed = name[0] == '[' && text_ends_with(name, "]");
}
