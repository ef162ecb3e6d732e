/* Turning a sample into a resolved one: unwinding it, expanding a VM's frames, and naming each. */
#pragma once

#include "symbolize/labeller.h"
#include "symbolize/literals.h"
#include "target/tracker.h"

struct resolver_options {
	unsigned max_depth;
	bool by_thread;
	bool with_states;
	enum name_style name_style;
	bool with_lines;
	const struct label_text *labels;
	size_t label_count;
	const char *service_key; /* as in struct labeller */
};

struct resolver {
	struct tracker_observer observer; /* to meet and forget processes by */
	struct resolver_options options;
	struct frame_cache frame_cache;
	uint64_t clearings; /* of the readers' caches, when the frame cache was begun */
	struct naming naming;
	struct literals literals;
	struct labeller labeller;

	/* The latest sample's. */
	struct physical_stack physical;
	ARRAY(uint32_t) frames;
	ARRAY(struct active_function) functions;
	ARRAY(struct vm_frame) vm_frames; /* of one physical frame */
};

/* The names go into the profile. The resolver must not move afterwards. */
void resolver_init(struct resolver *resolver, const struct resolver_options *options,
		   struct profile *profile, struct sampler *sampler);

/* The tracker must have been deinitialised. */
void resolver_deinit(struct resolver *resolver);

/* Call this just before the profile's names are replaced. */
void resolver_forget_names(struct resolver *resolver);

/* The sample has just left the ring. Reads from its process what may not last until its turn. */
void resolver_observe(struct resolver *resolver, const struct sample *sample,
		      struct process *process);

/* The result is valid until the next call, poll or event. */
struct resolved_sample resolver_resolve(struct resolver *resolver, const struct sample *sample,
					struct process *process);

/* The same for a suspended task's calls. `header` has no sections. */
struct resolved_sample resolver_resolve_task(struct resolver *resolver, const struct sample *header,
					     struct vm *vm, const struct vm_frame *calls,
					     size_t count, bool is_whole);
