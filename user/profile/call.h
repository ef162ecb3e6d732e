/* What is known of one call, as numbers in the profile that is being recorded. */
#pragma once

#include "profile/profile.h"

struct call {
	uint32_t frame;
	uint32_t tier; /* a name; 0 if it is unknown */
	uint32_t traits : 8;
	uint32_t pattern : 24; /* of a regular expression, as naming.h numbers them; or 0 */
};

/* What all the calls of one function share. */
struct named_function {
	struct call call; /* one with no line, if `has_frame` */
	uint32_t name;
	uint8_t role;
	bool is_unnamed;
	bool has_frame;
};

/* Gives 0 for a frame that only says where its code was. */
static inline uint32_t call_function(const struct profile *profile, struct call call)
{
	const struct frame *frame = profile_frame(profile, call.frame);

	return frame->is_unnamed && frame->kind != FRAME_JIT ? 0 : frame->function;
}
