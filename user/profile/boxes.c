#include "profile/boxes.h"

#include "base/cleanup.h"
#include "base/text.h"

static uint32_t add_box(struct boxes *boxes, const struct profile *profile,
			const struct frame *frame)
{
	const char *name = shown_name(&boxes->names, frame->function);
	const char *file = text_basename(profile_name(profile, frame->file));
	AUTO_FREE char *key =
		frame->number && frame_kind_is_code(frame->kind)
			? alloc_printf("%c%s (%s:%u)", '0' + frame->kind, name, file, frame->number)
			: alloc_printf("%c%s", '0' + frame->kind, name);
	uint32_t id = intern_add_string(&boxes->keys, key);

	if (id == boxes->all.count)
		*array_add(&boxes->all) = (struct box){
			.label = (const char *)intern_data(&boxes->keys, id) + 1,
			.function = frame->function,
			.kind = frame->kind,
		};
	boxes->all.items[id].role = boxes->all.items[id].role ?: frame->role;
	return id;
}

void boxes_init(struct boxes *boxes, const struct profile *profile)
{
	uint32_t frames = intern_count(&profile->frames);

	*boxes = (struct boxes){ .by_frame = alloc_zeroed(frames, sizeof(*boxes->by_frame)) };
	shown_names_init(&boxes->names, profile);
	for (uint32_t id = 0; id < frames; id++)
		boxes->by_frame[id] = add_box(boxes, profile, profile_frame(profile, id));
}

void boxes_deinit(struct boxes *boxes)
{
	shown_names_deinit(&boxes->names);
	array_free(&boxes->all);
	free(boxes->by_frame);
	intern_deinit(&boxes->keys);
}
