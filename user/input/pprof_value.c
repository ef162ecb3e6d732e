#include "input/pprof_value.h"

#include "base/log.h"
#include "profile/values.h"

#define MAX_TYPES 1024

struct stored_type {
	bool exists;
	size_t index;
	const char *name;
	struct quantity quantity;
};

struct stored_types {
	struct stored_type asked_for;
	struct stored_type by_default;
	struct stored_type samples;
	struct stored_type last;
	struct stored_type period;
	struct input_choices names;
};

static struct stored_type read_type(struct pprof_file *file, struct cursor bytes, size_t index)
{
	PPROF_NUMBERS(file, bytes, type, TYPE_UNIT);

	const char *name = pprof_file_string(file, type[TYPE_NAME]);

	return (struct stored_type){
		.exists = true,
		.index = index,
		.name = name,
		.quantity = quantity_make(name, pprof_file_string(file, type[TYPE_UNIT])),
	};
}

static void read_types(const struct input *input, struct pprof_file *file,
		       struct stored_types *types)
{
	const char *by_default = pprof_file_string(file, file->scalars[PROFILE_DEFAULT_TYPE]);
	struct cursor bytes = proto_buffer_bytes(&file->tables);
	size_t count = 0;

	for (struct proto_field field; pprof_file_next_field(file, &bytes, &field);) {
		if (field.number == PROFILE_PERIOD_TYPE)
			types->period = read_type(file, field.bytes, 0);
		if (field.number != PROFILE_SAMPLE_TYPE)
			continue;
		if (count == MAX_TYPES)
			pprof_file_fail(file, "it has more than the limit of 1024 types of value");
		types->last = read_type(file, field.bytes, count++);
		input_add_choice(&types->names, types->last.name);
		if (input->value && !strcmp(types->last.name, input->value))
			types->asked_for = types->last;
		if (*by_default && !strcmp(types->last.name, by_default))
			types->by_default = types->last;
		if (quantity_is_whole_samples(&types->last.quantity))
			types->samples = types->last;
	}
}

/* With no default, the format says the last. Samples say the same as time, and how surely. */
static const struct stored_type *choose(const struct input *input, const struct stored_types *types,
					bool is_ours)
{
	if (input->value)
		return &types->asked_for;
	if (types->by_default.exists && !is_ours)
		return &types->by_default;
	if (types->samples.exists && quantity_nanoseconds(&types->last.quantity))
		return &types->samples;
	return &types->last;
}

size_t pprof_value_choose(const struct input *input, struct pprof_file *file, bool is_ours)
{
	struct profile *profile = input->profile;
	struct stored_types types = { 0 };

	read_types(input, file, &types);
	if (!types.last.exists)
		pprof_file_fail(file, "it does not say what its samples measure");
	if (file->has_failed)
		return 0;

	const struct stored_type *chosen = choose(input, &types, is_ours);

	if (!chosen->exists) {
		file->has_failed = !input_lacks_value(input, types.names.text, file->error);
		return 0;
	}
	profile->quantity = chosen->quantity;
	if (quantity_is_whole_samples(&chosen->quantity)) {
		profile->period = file->scalars[PROFILE_PERIOD] *
				  quantity_nanoseconds(&types.period.quantity);
		profile->is_wall = !strcmp(types.period.quantity.type, VALUE_WALL);
		return chosen->index;
	}
	profile->period = quantity_nanoseconds(&chosen->quantity);
	profile->is_wall = !strcmp(chosen->name, VALUE_WALL);
	if (!input->value && types.last.index)
		log_line("%s: showing %s; --value chooses from: %s", input->path,
			 chosen->quantity.type, types.names.text);
	return chosen->index;
}
