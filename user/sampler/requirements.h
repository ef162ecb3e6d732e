/* What the sampler needs of the machine, checked beforehand so that an error can name the cure. */
#pragma once

#include "base/error.h"

bool require_kernel(struct error *error);
bool require_btf(struct error *error);
bool require_privileges(struct error *error);
/* That /proc shows our own PID namespace, so that its pids are those that the kernel reports. */
bool require_proc(struct error *error);
bool require_frequency(unsigned frequency, struct error *error);
