/* What a place is called, and the frames that stand for it in a profile. */
#pragma once

#include "jit/details.h"
#include "profile/profile.h"
#include "symbolize/process.h"

#define PLACE_FRAMES_MAX ELF_INLINES_MAX

/* Zero it, then set the first three members. */
struct naming {
	struct profile *profile;
	enum name_style style;
	bool with_lines;
	struct intern keys; /* of functions, which have many places each */
	ARRAY(struct named_function) functions;
};

struct place_name {
	uint32_t function; /* these two are names in the profile; 0 if unknown */
	uint32_t tier;
	uint32_t traits;
};

/* It can be used again afterwards. */
void naming_deinit(struct naming *naming);

struct place_name naming_name(struct naming *naming, const struct place *place);

/* With lines, inlined calls make several. Stores the innermost first, and returns how many. */
size_t naming_frames(struct naming *naming, const struct place *place,
		     uint32_t out[PLACE_FRAMES_MAX]);

/* The lines of JIT code, mended or withheld as its traits require. */
struct jit_lines naming_lines(const struct jit_code *code, unsigned traits);
