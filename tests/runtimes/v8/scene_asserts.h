/* What the unit tests say of a scene's stack. */
#pragma once

#include <stdio.h>

#include "base/cleanup.h"
#include "scene.h"
#include "unit/unit.h"

#define GENERATED ((struct vm_options){ .with_lines = true, .without_source_maps = true })

/* From the root, each as "NAME@LINE". The caller frees it. */
static inline char *describe(struct scene *scene)
{
	struct resolved_sample sample = scene_resolve(scene);
	const struct profile *names = &scene->base.profile;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < sample.depth; i++) {
		const struct frame *frame = profile_frame(names, sample.frames[i]);

		if (frame_kind_is_code(frame->kind) || frame->kind == FRAME_INLINED)
			fprintf(out, ";%s@%u", profile_name(names, frame->function), frame->number);
	}
	fclose(out);
	return text;
}

static inline void assert_has(struct scene *scene, const char *part)
{
	AUTO_FREE char *stack = describe(scene);

	if (!strstr(stack, part))
		fail_msg("%s lacks %s", stack, part);
}
