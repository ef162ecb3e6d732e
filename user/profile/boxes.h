/*
 * The frames of a finished profile as people see them.
 *
 * Frames that look alike, such as those of two builds of one library, share a box. Boxes are
 * numbered in the order of their first frames.
 */
#pragma once

#include "profile/shown_names.h"

struct box {
	const char *label; /* the function's shown name, and any line of the frame */
	uint32_t function; /* of its first frame */
	enum frame_kind kind;
	enum role role;
};

struct boxes {
	struct shown_names names;
	ARRAY(struct box) all;
	uint32_t *by_frame;
	struct intern keys; /* a box's kind, then its label */
};

void boxes_init(struct boxes *boxes, const struct profile *profile);
void boxes_deinit(struct boxes *boxes);

static inline uint32_t stack_box(const struct boxes *boxes, const struct stack *stack, size_t depth)
{
	return boxes->by_frame[stack->frames[depth]];
}
