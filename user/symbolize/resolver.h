/* Turning samples into stacks of named frames, and counting them in a profile. */
#pragma once

#include "proc/kallsyms.h"
#include "sampler/sample.h"
#include "symbolize/site.h"

struct resolver_options {
	unsigned max_depth;
	bool by_thread;
	enum name_style name_style;
};

struct resolver {
	struct resolver_options options;
	struct profile *profile;
	struct site_cache sites;
	struct kallsyms kallsyms;
	bool loaded_kallsyms;
	uint32_t *frames;
};

void resolver_init(struct resolver *resolver, const struct resolver_options *options,
		   struct profile *profile);
void resolver_deinit(struct resolver *resolver);

void resolver_add(struct resolver *resolver, const struct sample *sample, struct process *process);
