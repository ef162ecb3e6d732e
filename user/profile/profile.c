#include "profile/profile.h"

#include "base/cleanup.h"
#include "base/text.h"

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[] = {
		[FRAME_PROCESS] = "process",	 [FRAME_THREAD] = "thread",
		[FRAME_GROUP] = "group",	 [FRAME_STATE] = "waiting",
		[FRAME_TRUNCATED] = "truncated", [FRAME_INLINED] = "inlined",
		[FRAME_NATIVE] = "native",	 [FRAME_JIT] = "jit",
		[FRAME_KERNEL] = "kernel",
	};

	return names[kind];
}

void profile_init(struct profile *profile)
{
	*profile = (struct profile){ .max_bytes = PROFILE_MAX_BYTES };
	profile_add_name(profile, "");
	intern_add(&profile->label_sets, "", 0);
}

void profile_deinit(struct profile *profile)
{
	intern_deinit(&profile->names);
	intern_deinit(&profile->frames);
	intern_deinit(&profile->label_sets);
	intern_deinit(&profile->chains);
	intern_deinit(&profile->stacks);
	array_free(&profile->counts);
	activity_destroy(profile->activity);
	history_destroy(profile->history);
	versions_destroy(profile->versions);
}

static size_t set_footprint(const struct intern *set)
{
	return set->arena.bytes + set->entries.count * sizeof(struct intern_entry) +
	       set->slot_count * sizeof(*set->slots);
}

size_t profile_footprint(const struct profile *profile)
{
	return set_footprint(&profile->names) + set_footprint(&profile->frames) +
	       set_footprint(&profile->label_sets) + set_footprint(&profile->chains) +
	       set_footprint(&profile->stacks) +
	       profile->counts.count * sizeof(struct stack_counts);
}

static bool has_outgrown_limits(const struct profile *profile)
{
	return profile_footprint(profile) > profile->max_bytes ||
	       profile->names.arena.bytes > profile->max_bytes / 8 ||
	       intern_count(&profile->names) + intern_count(&profile->frames) >
		       profile->max_bytes / 512;
}

uint32_t profile_intern(struct profile *profile, struct intern *set, const void *data, size_t size)
{
	if (profile->is_full)
		return intern_find(set, data, size);

	uint32_t count = intern_count(set), id = intern_add(set, data, size);

	profile->is_full = id == count && has_outgrown_limits(profile);
	return id;
}

static uint32_t or_empty(uint32_t id)
{
	return id == INTERN_NONE ? 0 : id;
}

uint32_t profile_add_name(struct profile *profile, const char *text)
{
	if (!text)
		return 0;

	AUTO_FREE char *clean = text_is_plain(text) ? NULL : text_clean(text);

	text = clean ? clean : text;
	return or_empty(profile_intern(profile, &profile->names, text, strlen(text)));
}

uint32_t profile_add_function(struct profile *profile, const struct function_identity *function)
{
	if (!function->name || !function_is_located(function))
		return profile_add_name(profile, function->name);

	size_t size;
	AUTO_FREE char *key = function_to_key(function, &size);

	return or_empty(profile_intern(profile, &profile->names, key, size));
}

uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count)
{
	struct label kept[LABELS_MAX];
	size_t size = 0;

	for (size_t i = 0; i < MIN(count, LABELS_MAX); i++)
		if (profile_keeps_label(profile, profile_name(profile, labels[i].key)))
			kept[size++] = labels[i];
	return size ? or_empty(profile_intern(profile, &profile->label_sets, kept,
					      size * sizeof(*kept)))
		    : 0;
}

uint32_t profile_extend_labels(struct profile *profile, uint32_t set, const char *key,
			       const char *value)
{
	struct label labels[LABELS_MAX];
	size_t count;
	const struct label *old = profile_labels(profile, set, &count);
	AUTO_FREE char *cut = alloc_printf("%.*s", LABEL_VALUE_MAX, value);
	struct label added = { profile_add_name(profile, key), profile_add_name(profile, cut) };

	if (count == LABELS_MAX || !added.key || !added.value)
		return set;
	for (size_t i = 0; i < count; i++) {
		if (old[i].key == added.key)
			return set;
		labels[i] = old[i];
	}
	labels[count] = added;
	return profile_add_labels(profile, labels, count + 1) ?: set;
}

const char *profile_label(const struct profile *profile, const struct stack *stack, const char *key)
{
	size_t count;
	const struct label *labels = profile_labels(profile, stack->labels, &count);

	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame *root = profile_frame(profile, stack->frames[i]);

		if (root->kind > FRAME_GROUP)
			break;
		if (root->kind != FRAME_GROUP &&
		    !strcmp(key, root->kind == FRAME_PROCESS ? LABEL_COMM : LABEL_THREAD))
			return profile_name(profile, root->function);
	}
	for (size_t i = 0; i < count; i++)
		if (!strcmp(profile_name(profile, labels[i].key), key))
			return profile_name(profile, labels[i].value);
	return NULL;
}

const char *profile_label_text(const struct profile *profile, const struct stack *stack,
			       const char *key, char number[LABEL_NUMBER_SIZE])
{
	if (!stack->pid || strcmp(key, LABEL_PID) != 0)
		return profile_label(profile, stack, key);
	snprintf(number, LABEL_NUMBER_SIZE, "%u", stack->pid);
	return number;
}

uint32_t profile_add_truncation(struct profile *profile)
{
	struct frame frame = { .function = intern_add_string(&profile->names, TRUNCATED_NAME),
			       .kind = FRAME_TRUNCATED };

	return intern_add(&profile->frames, &frame, sizeof(frame));
}

uint32_t profile_intern_frame(struct profile *profile, struct frame frame)
{
	const char *function = profile_name(profile, frame.function);

	if (!function[strspn(function, " ")]) {
		frame.function = profile_add_name(profile, "[unknown]");
		frame.is_unnamed = true;
	}

	uint32_t id = profile_intern(profile, &profile->frames, &frame, sizeof(frame));

	return id == INTERN_NONE ? profile_add_truncation(profile) : id;
}

uint32_t profile_add_frame(struct profile *profile, const struct frame_source *source)
{
	struct frame frame = {
		.function = profile_add_function(
			profile, &(struct function_identity){ .name = source->function,
							      .start = source->start }),
		.file = profile_add_name(profile, source->file),
		.number = source->number,
		.module = profile_add_name(profile, source->module),
		.build_id = profile_add_name(profile, source->build_id),
		.kind = source->kind,
		.role = source->role,
		.is_unnamed = source->is_unnamed,
	};
	return profile_intern_frame(profile, frame);
}

struct frame_source profile_frame_source(const struct profile *profile, uint32_t id)
{
	const struct frame *frame = profile_frame(profile, id);
	struct function_identity function = profile_function(profile, frame->function);

	return (struct frame_source){
		.kind = frame->kind,
		.role = frame->role,
		.function = function.name,
		.start = function.start,
		.is_unnamed = frame->is_unnamed,
		.file = profile_name(profile, frame->file),
		.number = frame->number,
		.module = profile_name(profile, frame->module),
		.build_id = profile_name(profile, frame->build_id),
	};
}
