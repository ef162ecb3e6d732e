/* What each piece of code is called, and the frames that stand for it in the name table. */
#pragma once

#include "jit/details.h"
#include "sampler/sampler.h"
#include "symbolize/resolved_sample.h"
#include "vm/reader.h"

/* Zero it, then set the first four members. */
struct naming {
	struct profile *names;	 /* the name table's entries */
	struct sampler *sampler; /* names the kernel's addresses */
	enum name_style style;
	bool with_lines; /* of JIT code. Native code gets its own later, in annotate/ */

	struct intern keys; /* of functions, which have many addresses each */
	ARRAY(struct named_function) functions;
	ARRAY(struct named_code) by_pc; /* numbered as the pc cache's entries are */
	uint64_t pc_generation;
	struct recent_vm_frame *recent; /* by hash */
	struct idmap kernel_frames;	/* by address, a frame plus one */
};

struct named_code {
	struct function_name name;
	uint32_t frame;
	bool is_known;
};

/* Also for when the name table has been emptied: the naming can be used again afterwards. */
void naming_deinit(struct naming *naming);

struct named_code naming_pc(struct naming *naming, const struct cached_pc *pc);
struct named_code naming_vm_frame(struct naming *naming, const struct process *process,
				  const struct vm_frame *frame);
/* `name` is a function's in the name table. `file` is NULL for a frame with no line. */
uint32_t naming_jit_frame(const struct naming *naming, uint32_t name, const char *file,
			  uint32_t line);
uint32_t naming_kernel_frame(struct naming *naming, uint64_t address, uint64_t time);

/* The lines of JIT code, mended or left out as its traits require. */
struct jit_lines naming_lines(const struct jit_code *code, unsigned traits);
