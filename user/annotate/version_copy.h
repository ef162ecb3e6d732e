/* Copying a compiled version, with its code and lines, from a log or through a VM reader. */
#pragma once

#include "annotate/sources.h"
#include "symbolize/naming.h"
#include "symbolize/resolved_sample.h"

struct version_copier {
	struct profile *profile;
	struct naming *naming; /* for the functions that code calls */
	struct sources *sources;
};

/* A reader must know the function's code, or else a log must be sure of it. */
struct version *version_copy(const struct version_copier *copier,
			     const struct active_function *function);
