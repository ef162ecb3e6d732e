/* What each piece of code is called, and the frames that stand for it in the profile. */
#pragma once

#include "jit/details.h"
#include "sampler/sampler.h"
#include "vm/reader.h"

/* Zero it, then set the first five members. */
struct naming {
	struct profile *profile;
	struct sampler *sampler; /* names the kernel's addresses */
	enum name_style style;
	bool with_lines;     /* of JIT code. Native code gets its own later, in annotate/ */
	uint32_t generation; /* of the profile's names; never 0 */

	struct intern keys; /* of functions, which have many addresses each */
	ARRAY(struct named_function) functions;
	struct intern patterns;	    /* each has a NUL, and then the name that shows it */
	struct idmap kernel_frames; /* by address, a frame plus one */
};

/* Also for when the profile's names have been replaced: the naming can be used again afterwards. */
void naming_deinit(struct naming *naming);

/* Names the code at an address by a log or a symbol. */
struct call naming_pc(struct naming *naming, const struct cached_pc *pc);

/* The same, but it makes no frame. The result has zeros if the code has no name. */
struct named_function naming_function_at(struct naming *naming, const struct cached_pc *pc);

struct call naming_vm_frame(struct naming *naming, const struct vm *vm,
			    const struct vm_frame *frame);
uint32_t naming_kernel_frame(struct naming *naming, uint64_t address, uint64_t time);

static inline const char *naming_pattern(const struct naming *naming, struct call call)
{
	return intern_data(&naming->patterns, call.pattern - 1);
}

/* Gives a regular expression the name that shows its pattern, up to so many bytes of that. */
void naming_show_pattern(const struct naming *naming, struct call *call, size_t longest);

/* The lines of JIT code, mended or left out as its traits require. */
struct jit_lines naming_lines(const struct jit_code *code, unsigned traits);
