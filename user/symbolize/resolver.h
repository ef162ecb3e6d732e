/* Turning samples into stacks of named frames, and counting them in a profile. */
#pragma once

#include "sampler/sampler.h"
#include "symbolize/annotator.h"
#include "symbolize/labeller.h"

struct resolver_options {
	unsigned max_depth;
	bool by_thread;
	enum name_style name_style;
	bool with_lines;
	bool with_history;
	bool with_versions;
	const regex_t *symbol; /* the functions whose versions are wanted; or NULL */
	const struct label_text *labels;
	size_t label_count;
};

struct resolver {
	struct code_listener listener; /* for the tracker */
	uint64_t started;	       /* code from before this was not compiled while we watched */
	struct resolver_options options;
	struct profile *profile;
	struct site_cache sites;
	struct annotator annotator;
	struct labeller labeller;
	struct sampler *sampler;    /* names the kernel's addresses */
	struct idmap kernel_frames; /* by address, a frame plus one */
	uint32_t *frames;
};

void resolver_init(struct resolver *resolver, const struct resolver_options *options,
		   struct sampler *sampler, struct profile *profile);
void resolver_deinit(struct resolver *resolver);

void resolver_add(struct resolver *resolver, const struct sample *sample, struct process *process);

/* Call this after emptying the profile, which must have no history and no versions. */
void resolver_restart(struct resolver *resolver);

/* Completes the profile. Nothing may be added afterwards. */
void resolver_finish(struct resolver *resolver);
