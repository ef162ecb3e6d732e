#include "input/input.h"

#include <stdio.h>

#include "base/text.h"
#include "runtime/runtime.h"

bool input_add_stack(const struct input *input, struct stack stack)
{
	struct profile *profile = input->profile;

	if (stack.samples > PROFILE_SAMPLES_MAX - profile->samples)
		return false;
	if (stack.samples)
		profile_add_stack(profile, stack);
	profile->is_wall |= profile->waiting_samples > 0;
	return true;
}

uint64_t input_footprint(const struct input *input)
{
	return profile_footprint(input->profile) + 2 * input->profile->names.arena.bytes;
}

void input_add_choice(struct input_choices *choices, const char *name)
{
	size_t used = strlen(choices->text), room = sizeof(choices->text) - used;

	if ((size_t)snprintf(choices->text + used, room, "%s%s", used ? ", " : "", name) >= room)
		memcpy(choices->text + sizeof(choices->text) - sizeof("..."), "...", sizeof("..."));
}

bool input_lacks_value(const struct input *input, const char *choices, struct error *error)
{
	return error_fail(error, "%s has no value '%s'; give --value one of: %s", input->path,
			  input->value, choices);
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
	frame->is_unnamed |= frame_kind_is_code(frame->kind) && runtime_is_interpreter(name);
	if (frame->kind == FRAME_NATIVE && !strcmp(name, INLINED_NAME))
		frame->kind = FRAME_INLINED;
}
